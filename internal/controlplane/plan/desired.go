package plan

import (
	"fmt"
	"time"

	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

// Part is one of the programs that make up a control plane.
type Part string

// The parts. Their values also begin the names of their instances.
const (
	Etcd              Part = "etcd"
	Gateway           Part = "gateway"
	APIServer         Part = "apiserver"
	ControllerManager Part = "controller-manager"
	Scheduler         Part = "scheduler"
)

// KubernetesParts keep no data, so they change by replacement.
var KubernetesParts = []Part{APIServer, ControllerManager, Scheduler}

// InstanceName names the nth instance ever created of a part. Names are never used twice.
func InstanceName(part Part, n int) string { return fmt.Sprintf("%s-%d", part, n) }

// DefaultName is the plane that commands act on when they are given no name.
const DefaultName = "default"

// Ref names a plane. Only a hosted plane has a namespace.
type Ref struct{ Namespace, Name string }

// Command returns the garboard command that applies a verb to the plane, for use in advice.
func (r Ref) Command(verb string) string {
	switch {
	case r.Namespace != "":
		return fmt.Sprintf("garboard %s %s --hosted -n %s", verb, r.Name, r.Namespace)
	case r.Name == DefaultName:
		return "garboard " + verb
	}
	return "garboard " + verb + " " + r.Name
}

// Desired is the control plane that is wanted.
type Desired struct {
	Ref     Ref
	Parts   map[Part]Target
	Release kubeversion.Release
	Paused  bool
	// Sleeping means that no instance is to run.
	Sleeping bool
	// RoomPatience is how long the platform gets to make room for a member.
	RoomPatience time.Duration
	// OneMachine means that all instances share a CPU, and that a process which is gone has certainly ended.
	OneMachine bool
	// Recover is the user's consent to rebuild etcd from a survivor if quorum is lost.
	Recover bool
	// PendingQuota is a lower quota that the spec asks for. It takes effect once the data is seen to fit.
	PendingQuota int64
}

// Target is how many instances of a part are wanted, and in which configuration.
type Target struct {
	Replicas int
	Revision string
	// Overlap is how long a new instance must have been ready before an old one stops.
	Overlap time.Duration
	// Proven means that a roll to Revision has completed.
	Proven bool
	// MustLead means that the roll completes only after a new instance has held the part's Lease for a while.
	MustLead bool
	// CanRollBack means that an earlier revision is known to work.
	CanRollBack bool
	// Failure is why the spec's own revision was given up. Revision is then the earlier one.
	Failure string
}
