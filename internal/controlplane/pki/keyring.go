package pki

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/garboard/garboard/api/v1alpha1"
)

// KeyStatus says what a generation of keys is used for.
type KeyStatus string

// The statuses, in the order in which a generation passes through them.
const (
	// Staged keys may have been stored. Only a restore that has not switched yet uses them.
	Staged KeyStatus = "staged"
	// Active keys are those that instances start with. Exactly one generation is active.
	Active KeyStatus = "active"
	// Retired keys are of no more use.
	Retired KeyStatus = "retired"
)

// Generation identifies one Bundle of a plane. The keys themselves are stored apart from the state.
type Generation struct {
	Number int       `json:"number"`
	Status KeyStatus `json:"status"`
	// Unchanged has the keys that are as they were in an earlier generation, with its number.
	Unchanged map[Key]int `json:"unchanged,omitempty"`
}

// VersionOf is the number of the generation in which a key last changed.
func (g Generation) VersionOf(key Key) int { return cmp.Or(g.Unchanged[key], g.Number) }

// Placeholders returns Keys that have each key's version in place of its content. So a configuration
// that is rendered with them changes exactly when one of its keys does.
func (g Generation) Placeholders() *Keys {
	version := func(key Key) []byte { return fmt.Append(nil, key, " ", g.VersionOf(key)) }
	keys := &Keys{
		ServiceAccount: version(v1alpha1.KeyServiceAccount),
		Encryption:     []SecretKey{{Secret: version(v1alpha1.KeyEncryption)}},
	}
	keys.TokenVerifiers = keys.ServiceAccount
	for _, key := range authorityKeys {
		*keys.authority(key) = Authority{Pair: Pair{Cert: version(key)}, Trusted: version(key), Roots: version(key)}
	}
	return keys
}

// Keyring lists a plane's generations of keys, the oldest first. Because it is part of the state,
// one write changes both the keys in use and the data that they belong to.
type Keyring []Generation

// NewKeyring returns the keyring of a new plane.
func NewKeyring() Keyring { return Keyring{{Number: 1, Status: Active}} }

// Active returns the number of the active generation, or zero if there is none.
func (k Keyring) Active() int { return k.ActiveGeneration().Number }

// ActiveGeneration returns the active generation, which is empty if there is none.
func (k Keyring) ActiveGeneration() Generation {
	for _, generation := range k {
		if generation.Status == Active {
			return generation
		}
	}
	return Generation{}
}

// Last returns the highest number that a generation has had.
func (k Keyring) Last() int { return k[len(k)-1].Number }

// Stage adds a generation, and returns its number.
func (k *Keyring) Stage() int {
	number := k.Last() + 1
	*k = append(*k, Generation{Number: number, Status: Staged})
	return number
}

// Activate makes a generation the active one, and retires all others.
func (k Keyring) Activate(number int) {
	for at := range k {
		k[at].Status = Retired
		if k[at].Number == number {
			k[at].Status = Active
		}
	}
}

// Advance activates the last generation, in which only some keys differ from the active one's.
func (k Keyring) Advance(changed []Key) {
	from, to := k.ActiveGeneration(), &k[len(k)-1]
	to.Unchanged = map[Key]int{}
	for _, key := range AllKeys {
		if !slices.Contains(changed, key) {
			to.Unchanged[key] = from.VersionOf(key)
		}
	}
	k.Activate(to.Number)
}

// ForgetRetired drops the generations whose keys have been deleted. The last stays, so that no number is used twice.
func (k *Keyring) ForgetRetired() {
	last := k.Last()
	*k = slices.DeleteFunc(*k, func(g Generation) bool { return g.Status == Retired && g.Number != last })
}
