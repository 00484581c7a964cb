// Package state defines all that is stored about a control plane, on any platform, and how earlier
// formats are read. What runs is not in it: that is observed. The package does no I/O.
package state

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// Plane is one control plane's stored state.
type Plane struct {
	FormatVersion int `json:"formatVersion"`
	// UID tells the plane from every other, including one that was restored from its backup.
	UID string `json:"uid"`
	// Spec is the last spec that was accepted, with its defaults.
	Spec v1alpha1.ControlPlaneSpec `json:"spec"`
	// Quota is etcd's quota in force. It follows the spec down only when the data fits.
	Quota    int64       `json:"quota"`
	Endpoint Endpoint    `json:"endpoint,omitzero"`
	Keyring  pki.Keyring `json:"keyring"`
	Rotation Rotation    `json:"rotation,omitzero"`
	Ledger   Ledger      `json:"ledger,omitzero"`
	Former   FormerNames `json:"former,omitzero"`
	// UsesTunnel means that new API servers send their connections to the cluster through the tunnel.
	UsesTunnel bool `json:"usesTunnel,omitempty"`

	// ClusterID is recorded once etcd has formed. From then on no member may found a cluster, until
	// the user asks for a restore or a recovery.
	ClusterID string `json:"clusterID,omitempty"`
	// Created counts the instances that each part has ever had, so that no name is used twice.
	Created   map[plan.Part]int `json:"created"`
	Instances []Instance        `json:"instances,omitempty"`
	// Revisions holds the spec of each revision in use, so that an old instance restarts as it was.
	Revisions map[string]v1alpha1.ControlPlaneSpec `json:"revisions"`
	Rollouts  map[plan.Part]Rollout                `json:"rollouts"`
	// Dispute is kept until it is settled, so that no later engine takes the members to agree.
	Dispute plan.Dispute `json:"dispute,omitzero"`
	// Replacing says which voter was removed as faulty and why, until etcd has all its voters again.
	Replacing string `json:"replacing,omitempty"`
	// CancelledRelocation is the last relocation that was given up. No other begins for a while.
	CancelledRelocation CancelledRelocation `json:"cancelledRelocation,omitzero"`
	// Published identifies the objects that were last written into the cluster.
	Published string `json:"published,omitempty"`
	// DoneRequests has the tokens of the requests that are complete.
	DoneRequests v1alpha1.Requests `json:"doneRequests,omitzero"`

	// Restore is set from the start of a restore until it switches or is cancelled.
	Restore *Restore `json:"restore,omitempty"`
	// NeedsRestore means that the plane was created for a restore that has not switched. It never starts empty.
	NeedsRestore bool `json:"needsRestore,omitempty"`
	// LastRestore is how the last token of spec.requests.restore ended.
	LastRestore RestoreResult `json:"lastRestore,omitzero"`

	// Exactly one of Local and Hosted is set.
	Local  *Local  `json:"local,omitempty"`
	Hosted *Hosted `json:"hosted,omitempty"`
}

// CancelledRelocation says when and why an instance was left where it is.
type CancelledRelocation struct {
	At  time.Time `json:"at"`
	Why string    `json:"why"`
}

// Rollout is what is known about the revisions of one Kubernetes part.
type Rollout struct {
	// Proven is the last revision whose roll completed, at ProvenAt.
	Proven   string    `json:"proven,omitempty"`
	ProvenAt time.Time `json:"provenAt,omitzero"`
	// Previous was proven before that. It is kept for a while, in case Proven begins to crash.
	Previous string `json:"previous,omitempty"`
	// Failed is the spec's revision if it has been rolled back, and Failure says why.
	Failed  string `json:"failed,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// New returns the state of a plane that has nothing yet.
func New(s v1alpha1.ControlPlaneSpec) *Plane {
	plane := &Plane{
		FormatVersion: FormatVersion,
		UID:           NewUID(),
		Spec:          s,
		Quota:         component.Quota(s),
		Keyring:       pki.NewKeyring(),
		Created:       map[plan.Part]int{},
		Revisions:     map[string]v1alpha1.ControlPlaneSpec{},
		Rollouts:      map[plan.Part]Rollout{},
	}
	plane.Rotation.Begin(s.Requests)
	return plane
}

// NewUID returns a random identifier.
func NewUID() string { return strings.ToLower(rand.Text()) }

// Find returns the instance of a name, or nil.
func (p *Plane) Find(name string) *Instance {
	for at := range p.Instances {
		if p.Instances[at].Name == name {
			return &p.Instances[at]
		}
	}
	return nil
}

// Where returns copies of the instances that match.
func (p *Plane) Where(match func(Instance) bool) []Instance {
	return slices.DeleteFunc(slices.Clone(p.Instances), func(i Instance) bool { return !match(i) })
}

// Of returns copies of a part's instances.
func (p *Plane) Of(part plan.Part) []Instance {
	return p.Where(func(i Instance) bool { return i.Part == part })
}

// Forget removes an instance's record.
func (p *Plane) Forget(name string) {
	p.Instances = slices.DeleteFunc(p.Instances, func(i Instance) bool { return i.Name == name })
}

// NextInstance counts and names a new instance. The caller places it and adds it to Instances.
func (p *Plane) NextInstance(part plan.Part) Instance {
	p.Created[part]++
	return Instance{Name: plan.InstanceName(part, p.Created[part]), Part: part}
}

// SpecInForce is the spec from which new instances are made. It has the quota, the names and
// the egress selector in force.
func (p *Plane) SpecInForce() v1alpha1.ControlPlaneSpec {
	s := p.deferNewIssuer(p.WithFormerNames())
	if p.UsesTunnel && s.Tunnel.Enabled {
		s = component.ThroughTunnel(s)
	}
	s.Etcd.Quota = resource.NewQuantity(p.Quota, resource.BinarySI)
	return s
}

// SpecOf returns the spec that an instance starts with. A Kubernetes part keeps its own for life.
func (p *Plane) SpecOf(i Instance) v1alpha1.ControlPlaneSpec {
	switch {
	case p.isStaged(i):
		return p.Restore.Spec
	case i.Revision != "":
		return p.Revisions[i.Revision]
	}
	return p.SpecInForce()
}

// KeyGenerationOf returns the generation of the keys that an instance starts with.
func (p *Plane) KeyGenerationOf(i Instance) int {
	if p.isStaged(i) {
		return p.Restore.KeyGeneration
	}
	return p.Keyring.Active()
}

func (p *Plane) isStaged(i Instance) bool {
	return p.Restore != nil && i.Name != "" && p.Restore.Member == i.Name
}

// AbandonCluster gives up the etcd cluster, and makes one member the founder of the next.
// The planner then ends all the others, and keeps their data.
func (p *Plane) AbandonCluster(founder *Instance) {
	p.ClusterID, p.Replacing = "", ""
	for at := range p.Instances {
		if i := &p.Instances[at]; i.Part == plan.Etcd && i.Role != plan.Staged {
			i.Role, i.MemberID, i.Promoting, i.Removal, i.Relocating = plan.Removed, 0, false, nil, nil
		}
	}
	founder.Role = plan.Candidate
}
