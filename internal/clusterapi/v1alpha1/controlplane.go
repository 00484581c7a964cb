package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	garboard "github.com/garboard/garboard/api/v1alpha1"
)

// GarboardControlPlane is the control plane of a Cluster. It owns a ControlPlane, which does the work.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:metadata:labels={"garboard.dev/installed=operator","cluster.x-k8s.io/v1beta2=v1alpha1","clusterctl.cluster.x-k8s.io="}
// +kubebuilder:resource:categories={cluster-api,garboard}
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.metadata.labels['cluster\.x-k8s\.io/cluster-name']`
// +kubebuilder:printcolumn:name=Plane,type=string,JSONPath=`.status.plane.name`
// +kubebuilder:printcolumn:name=Available,type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=`.spec.replicas`
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=`.status.readyReplicas`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Available")].message`
// +kubebuilder:validation:XValidation:rule="self.?spec.version.hasValue()",fieldPath=".spec.version",reason=FieldValueRequired,message="Cluster API needs the version of Kubernetes, such as v1.37.2"
type GarboardControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   Spec   `json:"spec,omitzero"`
	Status Status `json:"status,omitzero"`
}

// GarboardControlPlaneList is a list of GarboardControlPlanes.
//
// +kubebuilder:object:root=true
type GarboardControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []GarboardControlPlane `json:"items"`
}

// Spec is the control plane that is wanted.
type Spec struct {
	Settings `json:",inline"`
	// Replicas is 1 for a SingleReplica plane, or 3 for a HighlyAvailable one.
	// +kubebuilder:validation:Enum=1;3
	// +kubebuilder:default=1
	Replicas int32 `json:"replicas,omitempty"`
	// ControlPlaneEndpoint is filled in with the plane's address once it serves. The Cluster then takes it for good.
	ControlPlaneEndpoint clusterv1.APIEndpoint `json:"controlPlaneEndpoint,omitzero"`
}

// Settings are the fields that a template has too: those of a ControlPlane's spec, and two more.
//
// +kubebuilder:validation:XValidation:rule="!has(self.emulatedVersion)",fieldPath=".emulatedVersion",message="Cluster API's version checks do not know emulation, so leave it out"
// +kubebuilder:validation:XValidation:rule="!has(self.availabilityPolicy)",fieldPath=".availabilityPolicy",message="set replicas to 1 or 3 instead"
type Settings struct {
	garboard.ControlPlaneSpec `json:",inline"`
	// EndpointFromInfrastructure leaves it to the infrastructure provider to give the Cluster its endpoint.
	EndpointFromInfrastructure bool    `json:"endpointFromInfrastructure,omitempty"`
	Rollout                    Rollout `json:"rollout,omitzero"`
}

// Rollout asks for a restart at a time.
type Rollout struct {
	// After is the time at which every etcd member and Kubernetes program is restarted, once.
	After metav1.Time `json:"after,omitzero"`
}

// Status has the fields of Cluster API's contract. A replica is an API server.
type Status struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions     []metav1.Condition `json:"conditions,omitempty"`
	Initialization Initialization     `json:"initialization,omitzero"`
	// Plane is the ControlPlane. Its own status has the details.
	Plane PlaneRef `json:"plane,omitzero"`
	// ExternalManagedControlPlane tells Cluster API that the control plane has no Nodes.
	ExternalManagedControlPlane bool `json:"externalManagedControlPlane,omitempty"`
	// Versions are those that run, the oldest first. Version is that oldest one.
	Versions []clusterv1.StatusVersion `json:"versions,omitempty"`
	Version  string                    `json:"version,omitempty"`
	// Selector matches the pods of the API servers.
	Selector          string `json:"selector,omitempty"`
	Replicas          int32  `json:"replicas"`
	ReadyReplicas     int32  `json:"readyReplicas"`
	AvailableReplicas int32  `json:"availableReplicas"`
	UpToDateReplicas  int32  `json:"upToDateReplicas"`
}

// Initialization says whether workers can join.
type Initialization struct {
	// ControlPlaneInitialized becomes true when the plane first serves at the Cluster's endpoint, and stays so.
	ControlPlaneInitialized bool `json:"controlPlaneInitialized,omitempty"`
}

// PlaneRef identifies a ControlPlane in the same namespace.
type PlaneRef struct {
	Name string    `json:"name,omitempty"`
	UID  types.UID `json:"uid,omitempty"`
}
