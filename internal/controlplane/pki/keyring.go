package pki

// KeyStatus says what a generation of keys is used for.
type KeyStatus string

// The statuses, in the order in which a generation passes through them.
const (
	// Staged keys are stored, and only a restore that has not switched yet uses them.
	Staged KeyStatus = "staged"
	// Active keys sign and are trusted. Exactly one generation is active.
	Active KeyStatus = "active"
	// Retired keys are neither trusted nor used.
	Retired KeyStatus = "retired"
)

// Generation identifies one Bundle of a plane. The keys themselves are stored apart from the state.
type Generation struct {
	Number int       `json:"number"`
	Status KeyStatus `json:"status"`
}

// Keyring lists a plane's generations of keys, the oldest first. Because it is part of the state,
// one write changes both the keys in use and the data that they belong to.
type Keyring []Generation

// NewKeyring returns the keyring of a new plane.
func NewKeyring() Keyring { return Keyring{{Number: 1, Status: Active}} }

// Active returns the number of the active generation, or zero if there is none.
func (k Keyring) Active() int {
	for _, generation := range k {
		if generation.Status == Active {
			return generation.Number
		}
	}
	return 0
}

// Stage adds a generation, and returns its number.
func (k *Keyring) Stage() int {
	number := (*k)[len(*k)-1].Number + 1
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
