package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Key names one of a plane's long-lived keys.
// +kubebuilder:validation:Enum=ca;etcd-ca;front-proxy-ca;service-account;encryption
type Key string

// The keys.
const (
	// KeyCA is the cluster's CA, which kubeconfigs, nodes and pods trust.
	KeyCA Key = "ca"
	// KeyEtcdCA is the CA of etcd's members and clients.
	KeyEtcdCA Key = "etcd-ca"
	// KeyFrontProxyCA is the CA by which aggregated API servers know the API servers.
	KeyFrontProxyCA Key = "front-proxy-ca"
	// KeyServiceAccount signs service account tokens.
	KeyServiceAccount Key = "service-account"
	// KeyEncryption encrypts Secrets in etcd.
	KeyEncryption Key = "encryption"
)

// Keys says where a plane's keys come from, and which are rotated.
type Keys struct {
	// CASecret names a Secret beside a hosted plane with your own CA in tls.crt and tls.key.
	// When its certificate changes, the CA is rotated.
	// +kubebuilder:validation:MaxLength=253
	CASecret string `json:"caSecret,omitempty"`
	// Rotate lists the keys that requests.rotateKeys replaces. The default is all.
	// +listType=set
	// +kubebuilder:validation:MaxItems=5
	Rotate []Key `json:"rotate,omitempty"`
}

// RotationPhase is how far a rotation of keys has come.
type RotationPhase string

// The phases, in their order.
const (
	// RotationTrusting means that every instance is being made to trust the new keys.
	RotationTrusting RotationPhase = "Trusting"
	// RotationSwitching means that the instances are beginning to sign and encrypt with the new keys.
	RotationSwitching RotationPhase = "Switching"
	// RotationAwaitingFinish means that the new keys are in use, and that the old ones are still trusted.
	RotationAwaitingFinish RotationPhase = "AwaitingFinish"
	// RotationRetiring means that the instances are being made to refuse the old keys.
	RotationRetiring RotationPhase = "Retiring"
)

// KeysStatus describes a plane's keys.
type KeysStatus struct {
	// Phase is empty while no rotation is under way.
	Phase RotationPhase `json:"phase,omitempty"`
	// Rotating lists the keys of which more than one is trusted.
	Rotating []Key `json:"rotating,omitempty"`
	// Dependents would stop working if the old keys were retired. They are looked for every 5 minutes.
	Dependents []KeyDependents `json:"dependents,omitempty"`
	// OwnCA is true if the cluster's CA is yours, so that Garboard never generates its successor.
	OwnCA bool `json:"ownCA,omitempty"`
	// CAExpires is the earliest expiry of the three signing CAs.
	CAExpires metav1.Time `json:"caExpires"`
}

// KeyDependents are objects of one kind that depend on an old key for one reason.
type KeyDependents struct {
	Kind string `json:"kind"`
	// Names has the first 100 of them, and Count how many there are.
	Names []string `json:"names,omitempty"`
	Count int32    `json:"count"`
	// Problem says what they depend on, and Remedy what to do.
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}
