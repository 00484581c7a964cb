package publish

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

// Lease reads a Lease from the API server at a URL.
func (a *API) Lease(ctx context.Context, server string, name types.NamespacedName) (*coordinationv1.Lease, error) {
	client, err := coordinationclient.NewForConfig(a.config(server, time.Second))
	if err != nil {
		return nil, err
	}
	return client.Leases(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
}

// ReleaseLease clears the holder of a Lease, as a leader does that resigns. It fails if the Lease
// has changed since it was read.
func (a *API) ReleaseLease(ctx context.Context, server string, lease *coordinationv1.Lease) error {
	client, err := coordinationclient.NewForConfig(a.config(server, time.Second))
	if err != nil {
		return err
	}
	released := lease.DeepCopy()
	released.Spec.HolderIdentity = new("")
	_, err = client.Leases(lease.Namespace).Update(ctx, released, metav1.UpdateOptions{FieldManager: manager})
	return err
}
