package engine

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// Outcome is how a change stands, for one who waits for it.
type Outcome int

// The outcomes.
const (
	Changing Outcome = iota
	Complete
	// Failing means that the controller meets an error, which may pass.
	Failing
	// Halted means that the change goes no further until someone removes the cause.
	Halted
)

// passingReasons are those of errors that may end by themselves.
var passingReasons = []string{
	ReasonStepFailed, ReasonCannotObserve, ReasonNoEndpoint, ReasonNoSupervisor, ReasonNoOperator,
}

// OutcomeOf reads the outcome, and the words for it, from a plane's status.
func OutcomeOf(plane v1alpha1.ControlPlane) (Outcome, string) {
	progress := meta.FindStatusCondition(plane.Status.Conditions, v1alpha1.Progressing)
	switch {
	case progress != nil && progress.Reason == ReasonNoOperator:
		return Failing, progress.Message
	case progress == nil || plane.Status.ObservedGeneration != plane.Generation:
		return Changing, "waiting for the supervisor or operator to notice the change"
	case progress.Status == metav1.ConditionTrue:
		return Changing, progress.Message
	case progress.Reason == string(plan.AsSpecified) || progress.Reason == string(plan.Sleeping):
		return Complete, progress.Message
	case slices.Contains(passingReasons, progress.Reason):
		return Failing, progress.Message
	}
	return Halted, progress.Message
}

// Sleeps says whether a plane takes no requests because its spec says so.
func Sleeps(status v1alpha1.ControlPlaneStatus) bool {
	available := meta.FindStatusCondition(status.Conditions, v1alpha1.Available)
	return available != nil && available.Reason == string(plan.Sleeping)
}
