package pod

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// syncPlaceholders asks the host for the nodes that etcd lacks. A placeholder then keeps its node from
// being scaled down, until the member for that node is created.
func (p *Platform) syncPlaceholders(ctx context.Context, b objects.Builder, room plan.Room) error {
	for n := 1; n <= component.Of(plan.Etcd).Replicas; n++ {
		name := objects.PlaceholderName(n)
		var err error
		switch found := p.pods[name]; {
		case found == nil && n <= room.Slots && room.Lacking:
			err = client.IgnoreAlreadyExists(p.Client.Create(ctx, b.PlaceholderPod(name)))
		case found != nil && (n > room.Slots || isUseless(b, found, name)):
			err = p.deletePod(ctx, name, client.GracePeriodSeconds(0))
		}
		if err != nil {
			return fmt.Errorf("cannot ask for a node with the pod %s: %w", p.Of(name), err)
		}
	}
	return nil
}

// isUseless is true of a placeholder that has ended, is outdated, or keeps a member from returning to its node.
func isUseless(b objects.Builder, placeholder *corev1.Pod, name string) bool {
	ended := placeholder.Status.Phase == corev1.PodFailed || placeholder.Status.Phase == corev1.PodSucceeded
	revision := b.PlaceholderPod(name).Annotations[objects.AnnotationRevision]
	inTheWay := slices.ContainsFunc(b.Plane.Of(plan.Etcd), func(member state.Instance) bool {
		return member.Node != "" && member.Node == placeholder.Spec.NodeName
	})
	return ended || inTheWay || placeholder.Annotations[objects.AnnotationRevision] != revision
}
