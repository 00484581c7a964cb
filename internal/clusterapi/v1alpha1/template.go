package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// GarboardControlPlaneTemplate is the control plane of a ClusterClass.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:metadata:labels={"garboard.dev/installed=operator","cluster.x-k8s.io/v1beta2=v1alpha1","clusterctl.cluster.x-k8s.io="}
// +kubebuilder:resource:categories={cluster-api,garboard}
type GarboardControlPlaneTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec TemplateSpec `json:"spec"`
}

// GarboardControlPlaneTemplateList is a list of GarboardControlPlaneTemplates.
//
// +kubebuilder:object:root=true
type GarboardControlPlaneTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []GarboardControlPlaneTemplate `json:"items"`
}

// TemplateSpec holds the template.
type TemplateSpec struct {
	// +required
	Template Template `json:"template"`
}

// Template is a GarboardControlPlane, apart from the version and the replicas, which a Cluster's topology sets.
type Template struct {
	Metadata clusterv1.ObjectMeta `json:"metadata,omitzero"`
	// +required
	Spec Settings `json:"spec"`
}
