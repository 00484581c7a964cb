package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// DeletionPolicy says what becomes of a hosted plane's volumes and keys when it is deleted.
//
// +kubebuilder:validation:Enum=Retain;Delete
type DeletionPolicy string

const (
	// Retain keeps them, and a plane of the same name adopts them.
	Retain DeletionPolicy = "Retain"
	// Delete removes them.
	Delete DeletionPolicy = "Delete"
)

// Storage describes the PersistentVolumeClaim of each etcd member of a hosted plane.
type Storage struct {
	// ClassName is the StorageClass of new members, if not the cluster's default.
	ClassName *string `json:"className,omitempty"`
	// Size is 8Gi by default. If it is raised, the claims are expanded, or else the members are replaced.
	Size *resource.Quantity `json:"size,omitempty"`
}

// Pods applies to all the pods of a hosted plane. A change rolls them.
type Pods struct {
	NodeSelector      map[string]string             `json:"nodeSelector,omitempty"`
	Tolerations       []corev1.Toleration           `json:"tolerations,omitempty"`
	ImagePullSecrets  []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
	PriorityClassName string                        `json:"priorityClassName,omitempty"`
	// Labels and Annotations are added to each pod. Keys that begin with garboard.dev/ are refused.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Affinity is added to Garboard's own rules, which keep the instances of a part apart.
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// TopologySpreadConstraints spread the pods. One with no labelSelector counts the pods of the same part.
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
	// Resources replaces the default requests of a container: etcd, apiserver, controller-manager,
	// scheduler, gateway and tunnel (each API server's sidecars), or backups (the pod that writes to the backup
	// volume).
	// +kubebuilder:validation:MaxProperties=7
	// +kubebuilder:validation:XValidation:rule="self.all(part, part in ['etcd', 'apiserver', 'controller-manager', 'scheduler', 'gateway', 'tunnel', 'backups'])",message="the keys are etcd, apiserver, controller-manager, scheduler, gateway, tunnel and backups"
	Resources map[string]corev1.ResourceRequirements `json:"resources,omitempty"`
}
