package engine

import (
	"slices"
	"time"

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

// summarize sets Ready, Reconciling and Stalled, once the conditions that they follow from are there.
func summarize(document *v1alpha1.ControlPlane, now time.Time) {
	conditions := document.Status.Conditions
	progress := meta.FindStatusCondition(conditions, v1alpha1.Progressing)
	if progress == nil || meta.FindStatusCondition(conditions, v1alpha1.Degraded) == nil {
		return
	}
	outcome, _ := OutcomeOf(*document)
	serves, paused := meta.IsStatusConditionTrue(conditions, v1alpha1.Available), progress.Reason == string(plan.Paused)
	sleeps := progress.Reason == string(plan.Sleeping)
	reason, message := progress.Reason, progress.Message
	set := func(name string, holds bool) {
		setCondition(document, metav1.Condition{Type: name, Status: statusOf(holds), Reason: reason, Message: message},
			now)
	}
	set(v1alpha1.Ready, sleeps || serves && (outcome == Complete || paused))
	set(v1alpha1.Reconciling, outcome == Changing || outcome == Failing)
	set(v1alpha1.Stalled, outcome == Halted && !paused)
}

func statusOf(holds bool) metav1.ConditionStatus {
	if holds {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// OwnConditions returns Available, Progressing and Degraded. The others only repeat those.
func OwnConditions(status v1alpha1.ControlPlaneStatus) []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(status.Conditions), func(c metav1.Condition) bool {
		return c.Type == v1alpha1.Ready || c.Type == v1alpha1.Reconciling || c.Type == v1alpha1.Stalled
	})
}

// Sleeps says whether a plane takes no requests because its spec says so.
func Sleeps(status v1alpha1.ControlPlaneStatus) bool {
	available := meta.FindStatusCondition(status.Conditions, v1alpha1.Available)
	return available != nil && available.Reason == string(plan.Sleeping)
}
