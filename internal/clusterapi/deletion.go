package clusterapi

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/owned"
)

// finalize carries out the deletion policy. With Retain, the garbage collector deletes the ControlPlane.
func (p *pass) finalize(ctx context.Context) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(p.outer, finalizer) {
		return reconcile.Result{}, nil
	}
	if p.erasesData() {
		if gone, err := p.deletePlane(ctx); !gone {
			return reconcile.Result{}, err
		}
		if err := p.erase(ctx); err != nil {
			return reconcile.Result{}, err
		}
	}
	before := p.outer.DeepCopy()
	controllerutil.RemoveFinalizer(p.outer, finalizer)
	err := p.client.Patch(ctx, p.outer, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

// erasesData is false for an object that is only moved, and for one whose dependents are to be left behind.
func (p *pass) erasesData() bool {
	return p.outer.Spec.DeletionPolicy == v1alpha1.Delete && p.outer.Status.Plane.UID != "" &&
		!metav1.HasAnnotation(p.outer.ObjectMeta, annotationDeleteForMove) &&
		!controllerutil.ContainsFinalizer(p.outer, metav1.FinalizerOrphanDependents)
}

// deletePlane says whether the ControlPlane is gone. Until then its controller would put its Secrets back.
func (p *pass) deletePlane(ctx context.Context) (gone bool, _ error) {
	plane := &v1alpha1.ControlPlane{}
	err := p.client.Get(ctx, client.ObjectKey{Namespace: p.outer.Namespace, Name: p.outer.Status.Plane.Name}, plane)
	switch {
	case err != nil:
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	case plane.UID != p.outer.Status.Plane.UID:
		return true, nil
	case plane.DeletionTimestamp != nil:
		return false, nil
	}
	return false, owned.Delete(ctx, p.client, plane)
}

// erase keeps data that the ControlPlane did not own.
func (p *pass) erase(ctx context.Context) error {
	host := p.host(p.outer.Status.Plane.Name)
	owns, err := host.OwnedBy(ctx, &v1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{UID: p.outer.Status.Plane.UID}})
	if !owns || err != nil {
		return err
	}
	return host.Erase(ctx)
}
