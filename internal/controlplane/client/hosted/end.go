package hosted

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	kube "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/garboard/garboard/internal/controlplane/reconciler"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/owned"
)

// endLimit is longer than any pod's grace period.
const endLimit = 2 * time.Minute

// Down deletes the object and keeps the data, whatever the deletion policy.
func (p *Plane) Down(ctx context.Context) error {
	if _, err := p.Status(ctx); err != nil {
		return err
	}
	return p.deleteDocument(ctx)
}

// Delete deletes the object, the volume claims and the keys.
func (p *Plane) Delete(ctx context.Context) error {
	// What a plane has left can be deleted after the operator has been.
	plane, err := p.document(ctx)
	if err != nil && !errors.As(err, &notInstalledError{}) {
		return err
	}
	claims, err := p.claims(ctx)
	if err != nil {
		return err
	}
	stored, unreadable := p.ReadState(ctx)
	if errors.As(unreadable, &state.NewerFormatError{}) {
		return unreadable
	}
	if stored == nil && unreadable == nil && plane == nil && len(claims) == 0 {
		return p.missing(ctx)
	}
	if err := p.deleteDocument(ctx); err != nil && !errors.As(err, &notInstalledError{}) {
		return err
	}
	return p.Erase(ctx)
}

// deleteDocument keeps the data, lets no finalizer wait for an operator, and waits for the pods to go.
func (p *Plane) deleteDocument(ctx context.Context) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		plane, err := p.document(ctx)
		if plane == nil {
			return err
		}
		if err := refuseIfOwned(plane, "delete its Cluster, or set its spec.sleeping"); err != nil {
			return err
		}
		before := plane.DeepCopy()
		metav1.SetMetaDataAnnotation(&plane.ObjectMeta, reconciler.AnnotationKeepData, "true")
		controllerutil.RemoveFinalizer(plane, reconciler.Finalizer)
		patch := kube.MergeFromWithOptions(before, kube.MergeFromWithOptimisticLock{})
		if err := p.Client.Patch(ctx, plane, patch); err != nil {
			return err
		}
		return owned.Delete(ctx, p.Client, plane, kube.PropagationPolicy(metav1.DeletePropagationBackground))
	})
	if err != nil {
		return err
	}
	var pods corev1.PodList
	const pause = 250 * time.Millisecond
	err = wait.PollUntilContextTimeout(ctx, pause, endLimit, true, func(ctx context.Context) (bool, error) {
		err := p.Client.List(ctx, &pods, p.Everything()...)
		return len(pods.Items) == 0, err
	})
	if err != nil && len(pods.Items) > 0 {
		return fmt.Errorf("the plane is deleted and its data kept, but the pod %s has not ended yet: %w",
			pods.Items[0].Name, err)
	}
	return err
}
