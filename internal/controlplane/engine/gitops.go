package engine

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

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
