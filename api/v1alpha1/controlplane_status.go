package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The conditions of a ControlPlane.
const (
	// Available means that the endpoint serves reads and writes.
	Available = "Available"
	// Progressing means that a change or a repair is under way.
	Progressing = "Progressing"
	// Degraded means that a part has failed, or that a change cannot go on.
	Degraded = "Degraded"
)

// These conditions follow from the three above. GitOps tools such as Flux read them.
const (
	// Ready means that the plane is as specified. That includes a plane that sleeps as specified.
	Ready = "Ready"
	// Reconciling means that Garboard is working towards the spec.
	Reconciling = "Reconciling"
	// Stalled means that a change has halted, and goes no further until someone removes the cause.
	Stalled = "Stalled"
)

// ControlPlaneStatus is the control plane as it was last observed.
type ControlPlaneStatus struct {
	// ObservedGeneration is -1 until the operator has seen the plane, so that GitOps tools wait for it.
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Warnings name what should be changed, although the plane works.
	Warnings []string `json:"warnings,omitempty"`
	// Endpoint is the URL of the Kubernetes API.
	Endpoint string `json:"endpoint,omitempty"`
	// Version is the Kubernetes version that has been rolled out.
	Version string `json:"version,omitempty"`
	// EmulatedVersion is the minor version as which that runs, if it is not its own.
	EmulatedVersion string `json:"emulatedVersion,omitempty"`
	// HighestVersion is the highest minor version as which an API server has ever been ready.
	// The plane cannot go below it.
	HighestVersion string `json:"highestVersion,omitempty"`
	// CertificatesExpire is when the first certificate of a running instance does.
	// Each is renewed with a third of its life left.
	CertificatesExpire *metav1.Time `json:"certificatesExpire,omitempty"`
	// LastBackup is the last good one of those that Garboard takes by itself.
	LastBackup *BackupStatus `json:"lastBackup,omitempty"`
	// ContinuousBackup is set while spec.backup.continuous is in force.
	ContinuousBackup *ContinuousBackupStatus `json:"continuousBackup,omitempty"`
	// Keys describes the keys and their rotation.
	Keys *KeysStatus `json:"keys,omitempty"`
	// LastRecovery says from which member etcd was last rebuilt, and what may be missing.
	LastRecovery string `json:"lastRecovery,omitempty"`
	// AvailabilityPolicy is the one that is being worked towards.
	AvailabilityPolicy AvailabilityPolicy `json:"availabilityPolicy,omitempty"`
	// Voters is how many of etcd's voters are ready, such as 2/3.
	Voters string `json:"voters,omitempty"`
	// Tunnel is set for a plane that has agents on its workers.
	Tunnel *TunnelStatus `json:"tunnel,omitempty"`

	Members            []MemberStatus   `json:"members,omitempty"`
	APIServers         []InstanceStatus `json:"apiServers,omitempty"`
	ControllerManagers []InstanceStatus `json:"controllerManagers,omitempty"`
	Schedulers         []InstanceStatus `json:"schedulers,omitempty"`
	Gateways           []InstanceStatus `json:"gateways,omitempty"`
	// Supervisor is the process that looks after a local plane.
	Supervisor *InstanceStatus `json:"supervisor,omitempty"`
	// Operator says how to tell whether the status of a hosted plane is still being kept up to date.
	Operator *OperatorStatus `json:"operator,omitempty"`

	// Inventory lists the kinds of object that the operator has made for a hosted plane.
	Inventory []metav1.GroupKind `json:"inventory,omitempty"`
	// Requests echoes the tokens of the actions that are done.
	Requests Requests `json:"requests,omitzero"`
}

// OperatorStatus describes the operator that wrote a status.
type OperatorStatus struct {
	// LeaseNamespace holds the Lease garboard-operator, which the operator renews while it acts.
	// It is empty if the operator runs without leader election.
	LeaseNamespace string `json:"leaseNamespace,omitempty"`
}

// InstanceStatus describes one running copy of a part.
type InstanceStatus struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Ready   bool   `json:"ready"`
	// PID is the process of a local instance.
	PID int `json:"pid,omitempty"`
	// Node is where a hosted instance's pod runs.
	Node string `json:"node,omitempty"`
	// Zone is that node's topology.kubernetes.io/zone.
	Zone string `json:"zone,omitempty"`
	// Address is where the instance listens.
	Address string `json:"address,omitempty"`
	// Message says why the instance is not ready.
	Message string `json:"message,omitempty"`
}

// MemberRole is an etcd member's part in raft.
type MemberRole string

// The roles. A member that has yet to join counts as a learner.
const (
	Leader   MemberRole = "leader"
	Follower MemberRole = "follower"
	Learner  MemberRole = "learner"
)

// MemberStatus describes one etcd member.
type MemberStatus struct {
	InstanceStatus `json:",inline"`
	Role           MemberRole `json:"role"`
	// Revision is how far a survivor is. It is given only while quorum is lost.
	Revision int64 `json:"revision,omitempty"`
}
