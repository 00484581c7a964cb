// Package owned deletes the objects that the operator has created and no longer wants, including those of kinds that
// only a newer release knows.
package owned

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Objects are those of one owner.
type Objects struct {
	Client client.Client
	// Live is not a cache, which would have to watch every kind.
	Live  client.Reader
	Owner types.UID
	Among []client.ListOption
}

// Prune deletes those of a kind that are not wanted. It needs to know nothing of the kind but its name.
func (o Objects) Prune(ctx context.Context, kind metav1.GroupKind, wanted []string) error {
	mapping, err := o.Client.RESTMapper().RESTMapping(schema.GroupKind(kind))
	if meta.IsNoMatchError(err) {
		return nil
	} else if err != nil {
		return err
	}
	var found metav1.PartialObjectMetadataList
	found.SetGroupVersionKind(mapping.GroupVersionKind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := o.Live.List(ctx, &found, o.Among...); err != nil {
		return err
	}
	for _, object := range found.Items {
		owner := metav1.GetControllerOf(&object)
		if owner == nil || owner.UID != o.Owner || slices.Contains(wanted, object.Name) {
			continue
		}
		object.SetGroupVersionKind(mapping.GroupVersionKind)
		background := client.PropagationPolicy(metav1.DeletePropagationBackground)
		if err := Delete(ctx, o.Client, &object, background); err != nil {
			return err
		}
	}
	return nil
}

// Delete spares a later object of the same name.
func Delete(ctx context.Context, writer client.Writer, object client.Object, options ...client.DeleteOption) error {
	err := writer.Delete(ctx, object, append(options, client.Preconditions{UID: new(object.GetUID())})...)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
