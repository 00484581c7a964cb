// Package objects builds a hosted plane's Kubernetes objects from its state. It has no client.
package objects

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// The labels.
const (
	// LabelPlane is on every object that the operator creates for a plane, and holds the plane's name.
	LabelPlane    = "garboard.dev/control-plane"
	LabelPart     = "garboard.dev/part"
	LabelInstance = "garboard.dev/instance"
	// LabelRevision tells the old instances of a Kubernetes part from the new.
	LabelRevision = "garboard.dev/revision"
	// LabelVoter puts a member under the voters' PodDisruptionBudget.
	LabelVoter = "garboard.dev/voter"
	// LabelServing puts an API server into the Service, and under its PodDisruptionBudget.
	LabelServing = "garboard.dev/serving"
	// LabelSetAside marks a PersistentVolumeClaim or Secret that is kept only for the user.
	LabelSetAside = "garboard.dev/set-aside"
)

// The annotations.
const (
	AnnotationRevision = "garboard.dev/revision"
	// AnnotationHosts lists the names in an API server's certificate.
	AnnotationHosts = "garboard.dev/hosts"
	// AnnotationTerm is the life of the certificates with which a pod was created.
	AnnotationTerm = "garboard.dev/certificates"
	// AnnotationSucceeds names the instance for whose relocation a pod is tied to some nodes.
	AnnotationSucceeds = "garboard.dev/succeeds"

	// A member reads these at each start of its container, so they can change under a running pod.
	annotationClusterID = "garboard.dev/cluster-id"
	annotationJoin      = "garboard.dev/join"
	annotationSeed      = "garboard.dev/seed"
)

// The suffixes of the objects that are not an instance's.
const (
	SuffixAPI        = "api"
	SuffixEtcd       = "etcd"
	SuffixTunnel     = "tunnel"
	SuffixKeys       = "keys"
	SuffixOwnCA      = "own-ca"
	SuffixState      = "state"
	SuffixRestore    = "restore"
	SuffixBackups    = "backups"
	SuffixKubeconfig = "kubeconfig"
)

// KubeconfigKey holds the admin's kubeconfig in its Secret.
const KubeconfigKey = "kubeconfig"

// Names gives the names of one plane's objects.
type Names plan.Ref

// Of returns the name of the object with a suffix.
func (n Names) Of(suffix string) string { return n.Name + "-" + suffix }

// Key is Of with the namespace.
func (n Names) Key(suffix string) types.NamespacedName {
	return types.NamespacedName{Namespace: n.Namespace, Name: n.Of(suffix)}
}

// Selector matches the pods of a part.
func (n Names) Selector(part plan.Part) labels.Set {
	return labels.Set{LabelPlane: n.Name, LabelPart: string(part)}
}

// Unowned is the metadata of an object that outlives its ControlPlane.
func (n Names) Unowned(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: n.Namespace, Name: n.Of(suffix),
		Labels: labels.Set{LabelPlane: n.Name, "app.kubernetes.io/managed-by": "garboard"},
	}
}

// Builder builds the objects of a plane as its state is now.
type Builder struct {
	Layout
	Owner metav1.OwnerReference
	Plane *state.Plane
	// IgnoreServingLabel selects all API servers. Those of an earlier release have yet to get LabelServing.
	IgnoreServingLabel bool
}

// OwnerReference makes a ControlPlane the controller of an object.
func OwnerReference(plane *v1alpha1.ControlPlane) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: spec.Kind,
		Name: plane.Name, UID: plane.UID, Controller: new(true),
	}
}

// Owned is the metadata of an object that is deleted with its ControlPlane.
func (b Builder) Owned(suffix string) metav1.ObjectMeta {
	meta := b.Unowned(suffix)
	meta.OwnerReferences = []metav1.OwnerReference{b.Owner}
	return meta
}

// Digest identifies a value that has been read from JSON, or built from such.
func Digest[T any](value T) string {
	encoded, _ := json.Marshal(value)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:6])
}
