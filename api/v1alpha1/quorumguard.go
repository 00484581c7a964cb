package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// QuorumGuard makes drains respect a quorum of static pods, which they would otherwise skip.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:labels="garboard.dev/installed=operator"
// +kubebuilder:resource:categories=garboard
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.ready`
// +kubebuilder:printcolumn:name=Needed,type=integer,JSONPath=`.status.minAvailable`
// +kubebuilder:printcolumn:name=Available,type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name=Degraded,type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Degraded")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="a name has up to 63 characters"
type QuorumGuard struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +kubebuilder:default={}
	Spec   QuorumGuardSpec   `json:"spec,omitzero"`
	Status QuorumGuardStatus `json:"status,omitzero"`
}

// QuorumGuardList is a list of QuorumGuards.
//
// +kubebuilder:object:root=true
type QuorumGuardList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []QuorumGuard `json:"items"`
}

// QuorumGuardSpec says which static pods form the quorum. Left empty in kube-system, it fits kubeadm's etcd.
type QuorumGuardSpec struct {
	// Selector picks the members among the mirror pods of this namespace. The default is component=etcd.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Members is the size of the quorum. By default Garboard counts the members, and lowers that count only
	// when all that are left report a smaller membership.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=99
	Members int32 `json:"members,omitempty"`
	// MemberURL is where a member answers on its node's loopback. With no path it is asked as etcd;
	// with one, any 2xx answer means ready.
	// +kubebuilder:default="http://127.0.0.1:2381"
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^http://(127[.]0[.]0[.]1|localhost|.::1.):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2})(/[-A-Za-z0-9/._?=&]*)?$')",message="give a plain HTTP address on loopback, such as http://127.0.0.1:2381"
	MemberURL string `json:"memberURL,omitempty"`
	// Port is where each guard answers its kubelet, on the node's address.
	// QuorumGuards that share nodes need different ones.
	// +kubebuilder:default=2391
	// +kubebuilder:validation:Minimum=1024
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// ImagePullSecrets are Secrets in this namespace for pulling Garboard's image.
	// +listType=atomic
	ImagePullSecrets []string `json:"imagePullSecrets,omitempty"`
}

// QuorumGuardStatus is the quorum as it was last observed.
type QuorumGuardStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Members is the size of the quorum.
	Members int32 `json:"members,omitempty"`
	// MinAvailable is the budget's. It is 0 for one member, which has no budget.
	// +optional
	MinAvailable int32 `json:"minAvailable"`
	// Ready is how many members have a ready guard, such as 2/3.
	Ready  string        `json:"ready,omitempty"`
	Guards []GuardStatus `json:"guards,omitempty"`
	// Inventory lists the kinds of object that the operator has made for it.
	Inventory []metav1.GroupKind `json:"inventory,omitempty"`
}

// GuardStatus describes the guard of one node.
type GuardStatus struct {
	Node string `json:"node"`
	// Member is the mirror pod, unless that is missing.
	Member string `json:"member,omitempty"`
	Ready  bool   `json:"ready"`
	// Message says what is wrong.
	Message string `json:"message,omitempty"`
}
