// Package v1alpha1 holds the kinds of the garboard.dev API group.
//
// +groupName=garboard.dev
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "garboard.dev", Version: "v1alpha1"}

// AddToScheme lets a Kubernetes client read and write these kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &ControlPlane{}, &ControlPlaneList{}, &QuorumGuard{}, &QuorumGuardList{},
		&NodeDrain{}, &NodeDrainList{}, &ReapPolicy{}, &ReapPolicyList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
