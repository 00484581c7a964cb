package pod

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/owned"
)

func (p *Platform) kindOf(object client.Object) metav1.GroupKind {
	// The operator creates only kinds that its scheme has.
	kind, _ := p.Client.GroupVersionKindFor(object)
	return metav1.GroupKind{Group: kind.Group, Kind: kind.Kind}
}

// wantedObjects has at least the name of all that the plane is to own.
func wantedObjects(b objects.Builder) []client.Object {
	all := append(b.StaticObjects(), b.APIService(), &corev1.Secret{ObjectMeta: b.Owned(objects.SuffixKubeconfig)})
	for _, budget := range b.Budgets() {
		all = append(all, budget)
	}
	for _, route := range b.Routes() {
		all = append(all, untypedRoute(b, route))
	}
	for _, i := range b.Plane.Instances {
		all = append(all, &corev1.Pod{ObjectMeta: b.Owned(i.Name)}, &corev1.Secret{ObjectMeta: b.Owned(i.Name)})
	}
	return all
}

// recordKinds lists each kind in the state before an object of it is created, so that any release can find it again.
func (p *Platform) recordKinds(b objects.Builder) {
	inventory := &b.Plane.Hosted.Inventory
	for _, object := range wantedObjects(b) {
		if kind := p.kindOf(object); !slices.Contains(*inventory, kind) {
			*inventory = append(*inventory, kind)
		}
	}
}

// prune removes what the plane owns and no longer wants. Any of that may be another release's way of
// protecting it, so it is called for a plane that is as specified, and waits for the budgets to be in force.
func (p *Platform) prune(ctx context.Context, b objects.Builder) error {
	wanted := map[string][]string{}
	for _, object := range wantedObjects(b) {
		kind := p.kindOf(object)
		wanted[kind.String()] = append(wanted[kind.String()], object.GetName())
	}
	inventory := &b.Plane.Hosted.Inventory
	if p.pruned == objects.Digest(wanted) && len(*inventory) == len(wanted) || !p.budgetsInForce(ctx, b) {
		return nil
	}
	var failures error
	var remaining []metav1.GroupKind
	for _, kind := range *inventory {
		err := p.pruneKind(ctx, kind, wanted[kind.String()])
		if err != nil {
			err = fmt.Errorf("cannot remove the %s objects that are no longer wanted: %w", kind.String(), err)
		}
		if err != nil || len(wanted[kind.String()]) > 0 {
			remaining = append(remaining, kind)
		}
		failures = errors.Join(failures, err)
	}
	*inventory = remaining
	if failures == nil {
		p.pruned = objects.Digest(wanted)
	}
	return failures
}

// liftPolicies removes NetworkPolicies that have been switched off.
// They may be what keeps the plane from coming to rest.
func (p *Platform) liftPolicies(ctx context.Context, b objects.Builder) error {
	inventory := &b.Plane.Hosted.Inventory
	at := slices.Index(*inventory, objects.KindNetworkPolicy)
	if at < 0 || b.Plane.Spec.NetworkPolicy.Enabled {
		return nil
	}
	if err := p.pruneKind(ctx, objects.KindNetworkPolicy, nil); err != nil {
		return fmt.Errorf("cannot remove the NetworkPolicies: %w", err)
	}
	*inventory = slices.Delete(slices.Clone(*inventory), at, at+1)
	return nil
}

func (p *Platform) pruneKind(ctx context.Context, kind metav1.GroupKind, wanted []string) error {
	if kind.Kind == "PersistentVolumeClaim" {
		return nil
	}
	ours := owned.Objects{Client: p.Client, Live: p.Live, Owner: p.owner.UID, Among: p.Everything()}
	return ours.Prune(ctx, kind, wanted)
}

func (p *Platform) budgetsInForce(ctx context.Context, b objects.Builder) bool {
	for _, wanted := range b.Budgets() {
		var found policyv1.PodDisruptionBudget
		if p.get(ctx, client.ObjectKeyFromObject(wanted), &found) != nil {
			return false
		}
		status := found.Status
		if status.ObservedGeneration != found.Generation || status.CurrentHealthy < wanted.Spec.MinAvailable.IntVal {
			return false
		}
	}
	return true
}
