package cluster

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/plaintext"
)

// Owner returns an object's controller, or else its first owner, or nil.
func Owner(object metav1.Object) *metav1.OwnerReference {
	controller := metav1.GetControllerOfNoCopy(object)
	if controller != nil || len(object.GetOwnerReferences()) == 0 {
		return controller
	}
	return &object.GetOwnerReferences()[0]
}

// OwnerRef names an owner of an object in a namespace.
func OwnerRef(namespace string, owner *metav1.OwnerReference) v1alpha1.ObjectRef {
	group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
	ref := v1alpha1.ObjectRef{Group: group, Kind: owner.Kind, Namespace: namespace, Name: owner.Name}
	if ref.Group == "" && ref.Kind == Node.Kind {
		ref.Namespace = ""
	}
	return ref
}

// Controller returns an object's controller if that is of this kind, or else nil.
func (k *Kind) Controller(object metav1.Object) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner != nil && owner.Kind == k.Kind && OwnerRef("", owner).Group == k.Group {
		return owner
	}
	return nil
}

// Custom says whether an object is a custom resource. Kubernetes' own groups have no dot, or end in ".k8s.io".
func Custom(object v1alpha1.ObjectRef) bool {
	return strings.Contains(object.Group, ".") && !strings.HasSuffix(object.Group, ".k8s.io")
}

// OperatorOf returns the custom resource that owns a pod or its Deployment, StatefulSet or DaemonSet.
func (s *Snapshot) OperatorOf(pod *corev1.Pod) (_ v1alpha1.ObjectRef, found bool) {
	workload := s.WorkloadOf(pod).Ref
	var above *metav1.OwnerReference
	if d := s.Deployments.Get(pod.Namespace, workload.Name); d != nil && Deployment.Is(workload) {
		above = Owner(d)
	}
	if set := s.StatefulSets.Get(pod.Namespace, workload.Name); set != nil && StatefulSet.Is(workload) {
		above = Owner(set)
	}
	if set := s.DaemonSets.Get(pod.Namespace, workload.Name); set != nil && DaemonSet.Is(workload) {
		above = Owner(set)
	}
	if above != nil {
		workload = OwnerRef(pod.Namespace, above)
	}
	return workload, Custom(workload)
}

// Workload is what makes a pod.
type Workload struct {
	// Ref is what a person would edit: the Deployment, and not its ReplicaSet. For a bare pod it is the pod.
	Ref v1alpha1.ObjectRef
	// Template is nil, and Replicas 0, where they are not known.
	Template *corev1.PodTemplateSpec
	Replicas int32
}

// WorkloadOf follows a pod's owners as far as they are known.
func (s *Snapshot) WorkloadOf(pod *corev1.Pod) Workload {
	owner := Owner(pod)
	if owner == nil {
		return Workload{Ref: Pod.Ref(pod)}
	}
	w := Workload{Ref: OwnerRef(pod.Namespace, owner)}
	// A Deployment names its ReplicaSets after itself and their template's hash.
	name, hashed := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if hashed && owner.Kind == ReplicaSet.Kind {
		w.Ref = Deployment.Named(pod.Namespace, name)
	}
	isOwner := func(kind *Kind, object metav1.Object) bool {
		return owner.Kind == kind.Kind && SameUID(object.GetUID(), owner.UID)
	}
	if set := s.ReplicaSets.Get(pod.Namespace, owner.Name); set != nil && isOwner(ReplicaSet, set) {
		w.Template, w.Replicas = &set.Spec.Template, ptr.Deref(set.Spec.Replicas, 1)
		if above := metav1.GetControllerOfNoCopy(set); above != nil {
			w.Ref = OwnerRef(pod.Namespace, above)
		}
	}
	if set := s.StatefulSets.Get(pod.Namespace, owner.Name); set != nil && isOwner(StatefulSet, set) {
		w.Template, w.Replicas = &set.Spec.Template, ptr.Deref(set.Spec.Replicas, 1)
	}
	if job := s.Jobs.Get(pod.Namespace, owner.Name); job != nil && isOwner(Job, job) {
		w.Template = &job.Spec.Template
	}
	return w
}

// Resource is how kubectl takes an object's kind. A custom kind has its group, since many share a name.
func Resource(object v1alpha1.ObjectRef) string {
	if Custom(object) {
		return strings.ToLower(object.Kind) + "." + object.Group
	}
	return strings.ToLower(object.Kind)
}

// Describe is the kubectl command that describes an object, in backquotes.
func Describe(object v1alpha1.ObjectRef) string {
	return plaintext.Kubectl(object.Namespace, "describe", Resource(object), object.Name)
}
