// Package pod runs a control plane's instances as pods in a Kubernetes cluster, and keeps its state in Secrets.
package pod

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
)

// FieldManager names the operator in managedFields, apart from the command line.
const FieldManager = "garboard-operator"

// Host reaches one plane's objects in the cluster that runs it.
type Host struct {
	objects.Names
	// Client may read from a cache of the objects that have LabelPlane. Live reads from the API server.
	Client client.Client
	Live   client.Reader
}

// Everything selects the plane's objects.
func (h Host) Everything() []client.ListOption {
	return []client.ListOption{client.InNamespace(h.Namespace), client.MatchingLabels{objects.LabelPlane: h.Name}}
}

// foreignError is that of an object that has one of the plane's names and is not the plane's.
type foreignError struct{ error }

// get believes the cache only that an object exists. It refuses one that is not the plane's.
func (h Host) get(ctx context.Context, key client.ObjectKey, object client.Object) error {
	err := h.Client.Get(ctx, key, object)
	if apierrors.IsNotFound(err) {
		err = h.Live.Get(ctx, key, object)
	}
	if err == nil && object.GetLabels()[objects.LabelPlane] != h.Name {
		return foreignError{fmt.Errorf("an object named %s exists, and has no label %s=%s",
			key.Name, objects.LabelPlane, h.Name)}
	}
	return err
}

// SecretMetadata is how Secrets are watched and looked up, so that the cache holds no key.
func SecretMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
}

// SecretMetadataList is how Secrets are listed.
func SecretMetadataList() *metav1.PartialObjectMetadataList {
	return &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
}
