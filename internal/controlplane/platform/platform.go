// Package platform declares what the engine needs of the place where a plane runs and is stored.
// The packages below it implement that with processes, with pods, and in a simulator.
package platform

import (
	"context"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// Layout says where instances run. It does no I/O.
type Layout interface {
	// Site returns an instance's addresses and paths. For an instance without a name it returns
	// what all instances of the part share.
	Site(plane *state.Plane, i state.Instance) component.Site
	// Fingerprint identifies what the platform adds to a part, such as images and sidecars.
	Fingerprint(s v1alpha1.ControlPlaneSpec, part plan.Part) string
	// OneMachine says whether all instances run on the engine's own machine.
	OneMachine() bool
	// OwnImage is Garboard's, which the agents on the workers run by default.
	OwnImage() string
}

// Platform runs the instances of one plane. It decides nothing about them, and every method is safe
// to repeat. A method may return plan.NotYet. One goroutine at a time calls it.
type Platform interface {
	Layout
	// Inspect reports each instance's process and data, by name. It begins each pass.
	Inspect(ctx context.Context, plane *state.Plane) (map[string]Run, error)
	// Busy says whether an instance is using or waiting for the CPU or a disk just now, where that can be seen.
	Busy(i state.Instance) bool
	// Admit says why the platform cannot run a spec. It may return a Notice.
	Admit(plane *state.Plane, wanted v1alpha1.ControlPlaneSpec) error
	// Expose gives the plane its address, and records that in the state. Its failure never blocks repair.
	Expose(ctx context.Context, plane *state.Plane) error
	// Capacity says how many more members could be placed, and what limits that.
	Capacity(plane *state.Plane) (freeSlots int, reason string)
	// Place chooses an instance's ports, before it is created and before each start. The engine stores them.
	Place(plane *state.Plane, i *state.Instance) error

	// Start starts an instance. A gateway that is running hands its socket over to the new one.
	Start(ctx context.Context, plane *state.Plane, i state.Instance, launch Launch) error
	Stop(ctx context.Context, i state.Instance, mode StopMode) error
	// Remove removes what a stopped instance has left.
	Remove(ctx context.Context, plane *state.Plane, i state.Instance, data DataPolicy) error

	// SyncMembers makes the members reachable and protects the voters, as the state lists them.
	// It comes before each change of etcd's membership.
	SyncMembers(ctx context.Context, plane *state.Plane) error
	// Sync maintains Services, budgets, backend lists and the kubeconfig. It ends each pass.
	Sync(ctx context.Context, plane *state.Plane, upkeep Upkeep) ([]Notice, error)
	// Backups returns a function that opens the place for the plane's backups. The function may be
	// called from another goroutine.
	Backups(plane *state.Plane) func(context.Context) (backup.Store, error)
}

// Store keeps a plane's state and keys. Whoever drives the engine loads the state from it.
type Store interface {
	// Save writes the state if it has changed. It returns plan.NotYet if someone else has written
	// it since it was loaded. Before it replaces format 1, it keeps a copy of that.
	Save(ctx context.Context, plane *state.Plane) error
	// Keys reads one generation of keys. It never creates them: new keys would lock out every client.
	Keys(ctx context.Context, generation int) (pki.Bundle, error)
	// StageKeys stores a generation under a name of its own.
	StageKeys(ctx context.Context, generation int, keys pki.Bundle) error
	// SettleKeys moves the active generation to where users expect it, and deletes retired staged ones.
	SettleKeys(ctx context.Context, keyring pki.Keyring) error
	// OwnCA returns the CA that the user has supplied, or nil.
	OwnCA(ctx context.Context, s v1alpha1.ControlPlaneSpec) (*pki.OwnCA, error)
	// SetAside keeps a state under a name, with as much of its active keys as is left.
	SetAside(ctx context.Context, name string, plane *state.Plane) error
	// RestoreRequest returns what `garboard restore` has left for a token, or nil.
	RestoreRequest(ctx context.Context, token string) (*state.RestoreRequest, error)
	DeleteRestoreRequest(ctx context.Context, token string) error
}

// Run is what a platform sees of one instance.
type Run struct {
	// ID identifies the process or the pod. It is empty if there is none.
	ID string
	// Hostname is set if the instance has one of its own.
	Hostname string
	// Phase is never Retired, because only the engine knows what it has asked for.
	Phase plan.Phase
	// Since is when the phase began, if the platform knows.
	Since time.Time
	// Revision and Term are those that it was started with.
	Revision string
	Term     pki.Term
	Place    plan.Place
	// Probe is where the engine asks it how it is. Without a host, Ready alone decides.
	Probe control.Address
	// Ready is false while the platform does not count it as healthy.
	Ready bool
	// Withheld means that the platform still keeps clients from an API server, as the state has asked.
	Withheld bool
	// Protected means that a PodDisruptionBudget counts it as a healthy voter.
	Protected bool
	// Supervised means that the platform itself restarts it when it exits or hangs.
	Supervised bool
	// Suspended means that a signal such as SIGSTOP has stopped the process.
	Suspended bool

	// Exits counts how often it has exited. The count starts again when Series changes.
	Exits    int
	Series   string
	LastExit Exit

	// Problem is the platform's own word on why it does not run.
	Problem string
	// Blocked means that the platform cannot start it, through no fault of its data.
	Blocked bool
	// Pending means that it waits for a node, a volume or an image, and is still within the progress deadline.
	Pending bool
	// Misplaced is set if it should be replaced by an instance elsewhere, or on a larger volume.
	Misplaced *plan.Relocation
	// NodeDown means that its node is not ready. An answer to a probe overrules that, and NodeLost.
	NodeDown bool
	// NodeLost means that its node has been down for long.
	NodeLost bool
	// StuckOnNode means that it can neither run nor end where it is tied to.
	StuckOnNode bool
	Cordoned    bool

	// DataLost means that a member has no database where it should have one.
	DataLost bool
	// VolumeOutdated means that a member waits for a volume that was asked for with an earlier spec.
	VolumeOutdated bool
}

// Exit is how a process ended.
type Exit struct {
	// Reason is one line, in the program's own words where it gave any.
	Reason string
	// Crashed means that it ended by a fault of its own, and not on a signal from outside.
	Crashed  bool
	DiskFull bool
}

// Launch is how to start an instance.
type Launch struct {
	component.Rendered
	Spec     v1alpha1.ControlPlaneSpec
	Revision string
	Term     pki.Term
}

// StopMode says how an instance is stopped.
type StopMode int

// The modes.
const (
	// Graceful lets it finish its requests.
	Graceful StopMode = iota
	// Evict is Graceful, unless a PodDisruptionBudget forbids it.
	Evict
	// Kill does not wait.
	Kill
)

// DataPolicy says what becomes of a removed member's data.
type DataPolicy int

// The policies.
const (
	Keep DataPolicy = iota
	Delete
)

// Upkeep is what Sync needs from the engine.
type Upkeep struct {
	// Render returns an instance's files, with new certificates.
	Render func(state.Instance) (component.Rendered, error)
	// KubeconfigRevision changes whenever the admin's kubeconfig is to be issued again, by Kubeconfig.
	KubeconfigRevision string
	Kubeconfig         func() ([]byte, error)
	// ReadyGateways have just answered.
	ReadyGateways []string
	// Lifted are the parts whose PodDisruptionBudget is to allow every eviction.
	Lifted []plan.Part
	// Room is for a platform that can grow, or ask for that.
	Room plan.Room
	// AtRest means that the plane is as specified, so that objects of other releases may be removed.
	AtRest bool
}

// Notice is something about the platform that belongs in the plane's status.
type Notice struct {
	Effect  Effect
	Reason  string
	Message string
}

func (n Notice) Error() string { return n.Message }

// The reasons that both a platform and the engine give.
const (
	ReasonNoEndpoint  = "NoEndpoint"
	ReasonInvalidSpec = "InvalidSpec"
)

// Effect says where a Notice shows.
type Effect int

// The effects.
const (
	// Warns adds to the status's warnings, and changes no condition.
	Warns Effect = iota
	// Degrades makes the plane Degraded.
	Degrades
	// Unreachable makes the plane not Available, until the platform has caught up.
	Unreachable
	// Delays keeps the plane Progressing, although the planner has nothing to do.
	Delays
	// Halts makes the plane Degraded, and ends the wait for a change once the planner has nothing to do.
	Halts
)

// PeerAddress is the address by which etcd knows a member for life.
func PeerAddress(layout Layout, plane *state.Plane, member state.Instance) control.Address {
	site := layout.Site(plane, member)
	return control.Address{Host: site.Hosts[0], Port: site.Port}
}
