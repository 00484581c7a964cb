package reconciler

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/plaintext"
)

// announceStep makes an Event of a step that was taken.
func (r *reconciler) announceStep(
	ctx context.Context, plane *v1alpha1.ControlPlane, t *tracked, step plan.Step, err error,
) {
	if !step.Acts() || err != nil || step == t.announced {
		return
	}
	t.announced = step
	log.FromContext(ctx).Info("step", "taken", step.String())
	// Events that differ only in their note are counted as one, so the action has the instance's name.
	r.events.Eventf(plane, nil, corev1.EventTypeNormal, string(step.Reason), step.Task(), "%s",
		plaintext.Note(step.String()))
}

// announceTrouble makes an Event of each new kind of degradation, and of each new warning.
func (r *reconciler) announceTrouble(
	ctx context.Context, plane *v1alpha1.ControlPlane, before v1alpha1.ControlPlaneStatus,
) {
	was := meta.FindStatusCondition(before.Conditions, v1alpha1.Degraded)
	is := meta.FindStatusCondition(plane.Status.Conditions, v1alpha1.Degraded)
	if is != nil && is.Status == metav1.ConditionTrue && (was == nil || was.Reason != is.Reason) {
		r.warn(ctx, plane, is.Reason, is.Message)
	}
	for _, warning := range plane.Status.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			r.warn(ctx, plane, "ActionNeeded", warning)
		}
	}
}

func (r *reconciler) warn(ctx context.Context, plane *v1alpha1.ControlPlane, reason, message string) {
	log.FromContext(ctx).Info("warning", "reason", reason, "message", message)
	r.events.Eventf(plane, nil, corev1.EventTypeWarning, reason, "observe", "%s", plaintext.Note(message))
}
