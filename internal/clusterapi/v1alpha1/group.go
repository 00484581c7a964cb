// Package v1alpha1 holds Garboard's kinds in Cluster API's group of control plane providers.
//
// Their CRDs have clusterctl's label however they are installed. Without it, clusterctl would move a Cluster
// without its control plane, and would not see the annotation that refuses the move.
//
// +groupName=controlplane.cluster.x-k8s.io
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is that of a GarboardControlPlane.
const Kind = "GarboardControlPlane"

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "controlplane.cluster.x-k8s.io", Version: "v1alpha1"}

// AddToScheme lets a Kubernetes client read and write these kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &GarboardControlPlane{}, &GarboardControlPlaneList{},
		&GarboardControlPlaneTemplate{}, &GarboardControlPlaneTemplateList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
