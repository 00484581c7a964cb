package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ReapPolicy looks for what finished work has left behind, and removes it if its mode says so.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="garboard.dev/installed=operator"
// +kubebuilder:resource:scope=Cluster,categories=garboard
// +kubebuilder:printcolumn:name=Mode,type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name=Leftovers,type=integer,JSONPath=`.status.leftovers`
// +kubebuilder:printcolumn:name=Removed,type=integer,JSONPath=`.status.removed`
// +kubebuilder:printcolumn:name=Degraded,type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Clean")].message`
type ReapPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +kubebuilder:default={}
	Spec   ReapPolicySpec   `json:"spec,omitzero"`
	Status ReapPolicyStatus `json:"status,omitzero"`
}

// ReapPolicyList is a list of ReapPolicies.
//
// +kubebuilder:object:root=true
type ReapPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ReapPolicy `json:"items"`
}

// ReapMode says whether a policy removes anything.
//
// +kubebuilder:validation:Enum=Report;Apply
type ReapMode string

// The modes.
const (
	Report ReapMode = "Report"
	Apply  ReapMode = "Apply"
)

// ReapTarget is a family of leftovers.
//
// +kubebuilder:validation:Enum=Jobs;Addresses
type ReapTarget string

// The targets.
const (
	Jobs      ReapTarget = "Jobs"
	Addresses ReapTarget = "Addresses"
)

// ReapPolicySpec says what to reap, and after how long.
type ReapPolicySpec struct {
	// +kubebuilder:default=Report
	Mode ReapMode `json:"mode,omitempty"`
	// MinAge is how long something must have been left over.
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(ms|s|m|h)){1,3})$`
	MinAge *metav1.Duration `json:"minAge,omitempty"`
	// Interval is the pause between runs. A large cluster gets a longer one.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(s|m|h)){1,3}$`
	Interval *metav1.Duration `json:"interval,omitempty"`
	// MaxRemovals caps each run. 0 is no cap.
	// +kubebuilder:default=1000
	// +kubebuilder:validation:Minimum=0
	MaxRemovals *int32 `json:"maxRemovals,omitempty"`

	ReapFilter `json:",inline"`
}

// ReapFilter narrows what is reaped. An address belongs to its pod's namespace, not to its pool's.
type ReapFilter struct {
	// Only picks a family. The default is both.
	Only ReapTarget `json:"only,omitempty"`
	// Namespaces are all, if none is given.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	Namespaces []string `json:"namespaces,omitempty"`
	// +listType=set
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	ExcludeNamespaces []string `json:"excludeNamespaces,omitempty"`
	// Selector picks Jobs and pods by label, as in team=a,tier!=db. It picks no address of a pod that has gone.
	Selector string `json:"selector,omitempty"`
}

// ReapPolicyStatus is the result of the last run.
type ReapPolicyStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions are Clean and Degraded.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Leftovers is how many are still there.
	// +optional
	Leftovers int32 `json:"leftovers"`
	// Removed is how many this policy has removed in all.
	// +optional
	Removed int64 `json:"removed"`
	// Examples are the first few leftovers, and what is only reported.
	Examples []string `json:"examples,omitempty"`
	// Pools are the fullest.
	Pools []PoolUse `json:"pools,omitempty"`
	// Skipped says what could not be looked at.
	Skipped []string `json:"skipped,omitempty"`
}

// PoolUse is that of one whereabouts IPPool.
type PoolUse struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Range     string `json:"range"`
	Used      int64  `json:"used"`
	Leaked    int64  `json:"leaked"`
	// Capacity is at most 2^53.
	Capacity int64 `json:"capacity"`
	// CapacityKnown is false where no NetworkAttachmentDefinition shows the range's start, end and
	// exclusions, so that it may be less.
	CapacityKnown bool `json:"capacityKnown"`
}
