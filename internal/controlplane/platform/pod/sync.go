package pod

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// ReasonCannotPrune is that of a plane with objects of another release that cannot be removed.
const ReasonCannotPrune = "CannotPrune"

// SyncMembers maintains the members' Services and the PodDisruptionBudgets.
func (p *Platform) SyncMembers(ctx context.Context, plane *state.Plane) error {
	b := p.builder(plane)
	if err := p.keep(ctx, plane, b.MemberServices()...); err != nil {
		return err
	}
	return p.syncProtection(ctx, b)
}

// Sync brings all but the pods' specs in line with the state. It writes nothing that is right already.
func (p *Platform) Sync(ctx context.Context, plane *state.Plane, upkeep platform.Upkeep) ([]platform.Notice, error) {
	b := p.builder(plane)
	notices := slices.Concat(p.endpointNotices(plane), p.syncRoutes(ctx, b), p.backupNotices(ctx, plane),
		p.overlapNotices(plane))
	if plane.Hosted.Owner != p.owner.UID {
		notices = append(notices, p.adoptionNotice())
	}
	err := p.syncObjects(ctx, b, upkeep)
	// A member can still use a node that someone adds by hand.
	if unasked := p.syncPlaceholders(ctx, b, upkeep.Room); unasked != nil {
		notices = append(notices, platform.Notice{Effect: platform.Warns, Message: unasked.Error()})
	}
	expansions, unexpanded := p.expandClaims(ctx, plane)
	notices, err = append(notices, expansions...), errors.Join(err, unexpanded)
	if err == nil && upkeep.AtRest {
		if left := p.prune(ctx, b); left != nil {
			notices = append(notices, platform.Notice{
				Effect: platform.Degrades, Reason: ReasonCannotPrune, Message: left.Error(),
			})
		}
	}
	return notices, err
}

func (p *Platform) syncObjects(ctx context.Context, b objects.Builder, upkeep platform.Upkeep) error {
	failures := []error{
		p.syncProtection(ctx, b, upkeep.Lifted...), p.keep(ctx, b.Plane, b.StaticObjects()...), p.liftPolicies(ctx, b),
	}
	kubeconfig := func() (map[string][]byte, error) {
		content, err := upkeep.Kubeconfig()
		return map[string][]byte{objects.KubeconfigKey: content}, err
	}
	if b.Plane.URL() != "" {
		revision := objects.Digest(upkeep.KubeconfigRevision)
		failures = append(failures, p.keepSecret(ctx, b.Owned(objects.SuffixKubeconfig), revision, kubeconfig))
	}
	for _, i := range b.Plane.Instances {
		if p.pods[i.Name] == nil {
			continue
		}
		// A pod needs its files again when its node reboots.
		failures = append(failures, p.keepSecret(ctx, b.Owned(i.Name), "", func() (map[string][]byte, error) {
			rendered, err := upkeep.Render(i)
			return rendered.Files, err
		}))
	}
	return errors.Join(failures...)
}

// syncProtection raises a budget before a voter comes under it. Which API servers get clients does not wait for that.
func (p *Platform) syncProtection(ctx context.Context, b objects.Builder, lifted ...plan.Part) error {
	for _, budget := range b.Budgets(lifted...) {
		if err := p.keep(ctx, b.Plane, budget); err != nil {
			return errors.Join(err, p.syncPodMeta(ctx, b, b.Plane.Of(plan.APIServer)))
		}
	}
	return p.syncPodMeta(ctx, b, b.Plane.Instances)
}

func (p *Platform) syncPodMeta(ctx context.Context, b objects.Builder, instances []state.Instance) error {
	for _, i := range instances {
		pod := p.pods[i.Name]
		if pod == nil {
			continue
		}
		wanted, updated := b.PodMeta(i), &corev1.Pod{ObjectMeta: *pod.ObjectMeta.DeepCopy()}
		updated.Labels = labels.Merge(pod.Labels, wanted.Labels)
		updated.Annotations = labels.Merge(pod.Annotations, wanted.Annotations)
		if len(pod.OwnerReferences) == 0 {
			updated.OwnerReferences = wanted.OwnerReferences
		}
		if equality.Semantic.DeepEqual(updated.ObjectMeta, pod.ObjectMeta) {
			continue
		}
		err := p.Client.Patch(ctx, updated, client.MergeFrom(&corev1.Pod{ObjectMeta: pod.ObjectMeta}))
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		// The cache may take a moment to show it.
		p.pods[i.Name] = updated
	}
	return nil
}
