package clusterapi

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/owned"
)

// finalize carries out the deletion policy. With Retain, the garbage collector deletes the ControlPlane.
func (p *pass) finalize(ctx context.Context) error {
	if !controllerutil.ContainsFinalizer(p.outer, finalizer) {
		return nil
	}
	if p.outer.Spec.DeletionPolicy == v1alpha1.Delete && p.outer.Status.Plane.UID != "" {
		if done, err := p.erase(ctx); !done || err != nil {
			return err
		}
	}
	before := p.outer.DeepCopy()
	controllerutil.RemoveFinalizer(p.outer, finalizer)
	err := p.client.Patch(ctx, p.outer, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	return client.IgnoreNotFound(err)
}

// reasonToKeep says why the data stays although the policy is Delete. It is empty if the data may go.
func (p *pass) reasonToKeep() string {
	switch {
	case metav1.HasAnnotation(p.outer.ObjectMeta, annotationDeleteForMove):
		return "the Cluster is being moved"
	case controllerutil.ContainsFinalizer(p.outer, metav1.FinalizerOrphanDependents):
		return "the deletion orphans its dependents"
	case p.cluster == nil || p.cluster.DeletionTimestamp == nil:
		// A Cluster that is deleted in the usual way waits for its control plane.
		return "only the GarboardControlPlane was deleted, and not by its Cluster"
	}
	return ""
}

// erase deletes the ControlPlane, and then its data. It is not done while the ControlPlane exists, because that
// one's controller would put its Secrets back.
func (p *pass) erase(ctx context.Context) (done bool, _ error) {
	keep := func(why string) (bool, error) {
		p.announce(corev1.EventTypeWarning, reasonDataKept, fmt.Sprintf(
			"%s, so the volumes and keys are kept; `%s` deletes them",
			why, plan.Ref(p.host(p.outer.Status.Plane.Name).Names).Command("delete")))
		return true, nil
	}
	if why := p.reasonToKeep(); why != "" {
		return keep(why)
	}
	var taken problem
	switch err := p.findPlane(ctx); {
	case errors.As(err, &taken):
		return keep("the ControlPlane does not belong to this GarboardControlPlane")
	case err != nil:
		return false, err
	case p.plane != nil:
		return false, owned.Delete(ctx, p.client, p.plane)
	}
	host := p.host(provider.PlaneName(p.cluster.Name))
	plane := &v1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{UID: p.outer.Status.Plane.UID}}
	switch owns, err := host.OwnedBy(ctx, plane); {
	case err != nil:
		return false, err
	case !owns:
		return keep("the data is that of an earlier ControlPlane, and its adoption was not allowed")
	}
	return true, host.Erase(ctx)
}
