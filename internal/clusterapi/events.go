package clusterapi

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/condition"
	"github.com/garboard/garboard/internal/plaintext"
)

func (p *pass) announce(eventType, reason, message string) {
	p.events.Eventf(p.outer, nil, eventType, reason, "sync", "%s", plaintext.Note(message))
}

// writeStatus also reports new trouble as an Event, or else a new reason for Available.
// The steps of a change are Events of the ControlPlane.
func (p *pass) writeStatus(ctx context.Context, status provider.Status) error {
	before := p.outer.Status.DeepCopy()
	if equality.Semantic.DeepEqual(status, *before) {
		return nil
	}
	if err := condition.WriteStatus(ctx, p.client, p.outer, status); err != nil {
		return err
	}
	for _, c := range status.Conditions {
		switch old := meta.FindStatusCondition(before.Conditions, c.Type); {
		case old != nil && old.Reason == c.Reason:
		case c.Type == v1alpha1.Available && !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.Degraded):
			p.announce(corev1.EventTypeNormal, c.Reason, cmp.Or(c.Message, "the plane serves at its endpoint"))
		case c.Type == v1alpha1.Degraded && meta.IsStatusConditionTrue(status.Conditions, c.Type):
			p.announce(corev1.EventTypeWarning, c.Reason, c.Message)
		}
	}
	return nil
}
