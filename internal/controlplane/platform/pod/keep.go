package pod

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// keep applies each object that is missing, has changed, or has been changed by someone else.
// While the plane is paused, it applies only those that are missing.
func (p *Platform) keep(ctx context.Context, plane *state.Plane, all ...client.Object) error {
	for _, object := range all {
		due, err := p.isDue(ctx, plane, object)
		if due {
			err = p.apply(ctx, object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isDue stamps an object with its revision, and says whether it has to be applied.
func (p *Platform) isDue(ctx context.Context, plane *state.Plane, object client.Object) (bool, error) {
	// The revision shows a field that has been dropped, which a comparison of the wanted fields would miss.
	revision := labels.Set{objects.AnnotationRevision: objects.Digest(object)}
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), revision))
	wanted, err := p.fields(object)
	if err != nil {
		return false, err
	}
	existing, err := p.blankLike(object)
	if err != nil {
		return false, err
	}
	if err := p.get(ctx, client.ObjectKeyFromObject(object), existing); err != nil {
		return client.IgnoreNotFound(err) == nil, client.IgnoreNotFound(err)
	}
	found, err := p.fields(existing)
	if err != nil {
		return false, err
	}
	return !plane.Spec.Paused && !equality.Semantic.DeepDerivative(wanted.Object, found.Object), nil
}

func (p *Platform) blankLike(object client.Object) (client.Object, error) {
	if untyped, isUntyped := object.(*unstructured.Unstructured); isUntyped {
		return untyped.NewEmptyInstance().(client.Object), nil
	}
	kind, err := p.Client.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	blank, err := p.Client.Scheme().New(kind)
	if err != nil {
		return nil, err
	}
	return blank.(client.Object), nil
}

func (p *Platform) fields(object client.Object) (*unstructured.Unstructured, error) {
	kind, err := p.Client.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	delete(content, "status")
	fields := &unstructured.Unstructured{Object: content}
	fields.SetGroupVersionKind(kind)
	return fields, nil
}

func (p *Platform) apply(ctx context.Context, object client.Object) error {
	fields, err := p.fields(object)
	if err != nil {
		return err
	}
	configuration := client.ApplyConfigurationFromUnstructured(fields)
	if err := p.Client.Apply(ctx, configuration, client.FieldOwner(FieldManager), client.ForceOwnership); err != nil {
		return fmt.Errorf("cannot write the %s %s: %w", fields.GetKind(), object.GetName(), err)
	}
	return nil
}

// keepSecret is for content that is new each time that it is generated. With no revision, any content will do.
func (p *Platform) keepSecret(
	ctx context.Context, meta metav1.ObjectMeta, revision string, generate func() (map[string][]byte, error),
) error {
	secret, found := &corev1.Secret{ObjectMeta: meta}, SecretMetadata()
	if err := p.get(ctx, client.ObjectKeyFromObject(secret), found); client.IgnoreNotFound(err) != nil {
		return err
	}
	owner := metav1.GetControllerOf(found)
	current := revision == "" || found.Annotations[objects.AnnotationRevision] == revision
	if owner != nil && owner.UID == p.owner.UID && current {
		return nil
	}
	data, err := generate()
	if err != nil {
		return err
	}
	secret.Annotations, secret.Data = map[string]string{objects.AnnotationRevision: revision}, data
	return p.apply(ctx, secret)
}
