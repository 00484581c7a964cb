package v1alpha1

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ControlPlane is one Kubernetes control plane: etcd, API servers, controller-managers and schedulers.
// A field that is fixed can still be corrected while the status has the reason InvalidSpec.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:metadata:labels="garboard.dev/installed=operator"
// +kubebuilder:resource:categories=garboard
// +kubebuilder:printcolumn:name=Policy,type=string,JSONPath=`.status.availabilityPolicy`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Voters,type=string,JSONPath=`.status.voters`
// +kubebuilder:printcolumn:name=Available,type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name=Degraded,type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].status`
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.status.conditions[?(@.type=="Progressing")].reason`
// +kubebuilder:printcolumn:name=Endpoint,type=string,JSONPath=`.status.endpoint`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Progressing")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,34}[a-z0-9])?$')",message="a name has up to 36 lower-case letters, digits and inner hyphens, and begins with a letter"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?spec.networking.serviceCIDR.hasValue() || self.?spec.networking.serviceCIDR.orValue(oldSelf.spec.networking.serviceCIDR) == oldSelf.spec.networking.serviceCIDR || !oldSelf.?status.conditions.hasValue() || oldSelf.status.conditions.exists(c, c.reason == 'InvalidSpec')",fieldPath=".spec.networking.serviceCIDR",message="it is fixed at creation"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?spec.networking.podCIDR.hasValue() || self.?spec.networking.podCIDR.orValue(oldSelf.spec.networking.podCIDR) == oldSelf.spec.networking.podCIDR || !oldSelf.?status.conditions.hasValue() || oldSelf.status.conditions.exists(c, c.reason == 'InvalidSpec')",fieldPath=".spec.networking.podCIDR",message="it is fixed at creation"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?spec.networking.dnsDomain.hasValue() || self.?spec.networking.dnsDomain.orValue(oldSelf.spec.networking.dnsDomain) == oldSelf.spec.networking.dnsDomain || !oldSelf.?status.conditions.hasValue() || oldSelf.status.conditions.exists(c, c.reason == 'InvalidSpec')",fieldPath=".spec.networking.dnsDomain",message="it is fixed at creation"
type ControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +kubebuilder:default={}
	Spec ControlPlaneSpec `json:"spec,omitzero"`
	// +kubebuilder:default={}
	Status ControlPlaneStatus `json:"status,omitzero"`
}

// ControlPlaneList is a list of ControlPlanes.
//
// +kubebuilder:object:root=true
type ControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []ControlPlane `json:"items"`
}

// AvailabilityPolicy says how many copies of each part run.
//
// +kubebuilder:validation:Enum=SingleReplica;HighlyAvailable
type AvailabilityPolicy string

const (
	// SingleReplica is one of each part.
	SingleReplica AvailabilityPolicy = "SingleReplica"
	// HighlyAvailable is three voters, three API servers, two controller-managers and two schedulers.
	HighlyAvailable AvailabilityPolicy = "HighlyAvailable"
)

// ControlPlaneSpec is the control plane that is wanted.
type ControlPlaneSpec struct {
	// Version of Kubernetes, such as 1.37.2.
	// +kubebuilder:validation:Pattern=`^v?1\.[0-9]+\.[0-9]+$`
	Version string `json:"version,omitempty"`
	// EmulatedVersion, such as 1.36, has the programs behave as that minor version, so that they can
	// be rolled back to it.
	// +kubebuilder:validation:Pattern=`^v?1\.[0-9]+$`
	EmulatedVersion string `json:"emulatedVersion,omitempty"`
	// AllowUntestedVersion accepts a minor version that is newer than this release of Garboard knows.
	AllowUntestedVersion bool `json:"allowUntestedVersion,omitempty"`
	// AvailabilityPolicy can be changed while the plane serves. Left out, it stays as it is, at first SingleReplica.
	AvailabilityPolicy AvailabilityPolicy `json:"availabilityPolicy,omitempty"`
	// Paused makes Garboard ignore changes to the spec. It still restarts instances that stop.
	Paused bool `json:"paused,omitempty"`
	// Sleeping stops every process or pod. The plane keeps its data, its keys and its address.
	Sleeping bool `json:"sleeping,omitempty"`

	// ImageRegistry replaces registry.k8s.io in the names of the Kubernetes images.
	ImageRegistry string `json:"imageRegistry,omitempty"`
	// DeletionPolicy says what becomes of a hosted plane's volumes and keys when it is deleted. The default is Retain.
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
	// ProgressDeadline is how long a hosted plane waits for its host. By default it waits 5 minutes
	// for a new node, and 10 minutes for a pod to be scheduled and to get its volume and its image.
	ProgressDeadline *Duration `json:"progressDeadline,omitempty"`
	// Kubelet is part of a KubeletConfiguration. It is merged into the one that joining nodes get.
	// +kubebuilder:pruning:PreserveUnknownFields
	Kubelet *runtime.RawExtension `json:"kubelet,omitempty"`
	// RestoreFrom names the backup that a new plane starts from. A plane that has data ignores it.
	RestoreFrom *RestoreFrom `json:"restoreFrom,omitempty"`

	Addons            Addons        `json:"addons,omitzero"`
	Backup            Backup        `json:"backup,omitzero"`
	Keys              Keys          `json:"keys,omitzero"`
	Etcd              Etcd          `json:"etcd,omitzero"`
	Storage           Storage       `json:"storage,omitzero"`
	Metrics           Metrics       `json:"metrics,omitzero"`
	Pods              Pods          `json:"pods,omitzero"`
	Endpoint          Endpoint      `json:"endpoint,omitzero"`
	Tunnel            Tunnel        `json:"tunnel,omitzero"`
	NetworkPolicy     NetworkPolicy `json:"networkPolicy,omitzero"`
	Networking        Networking    `json:"networking,omitzero"`
	APIServer         APIServer     `json:"apiServer,omitzero"`
	ControllerManager Component     `json:"controllerManager,omitzero"`
	Scheduler         Component     `json:"scheduler,omitzero"`
	Requests          Requests      `json:"requests,omitzero"`
}

// Duration is a length of time, such as 500ms or 1m30s. Its pattern keeps out what the operator could not read.
//
// +kubebuilder:validation:Type=string
// +kubebuilder:validation:Pattern=`^([0-9]{1,5}([.][0-9]{1,3})?(ms|s|m|h)){1,3}$`
type Duration struct {
	metav1.Duration `json:",inline"`
}

// Or returns the duration, or a default if it is not set.
func (d *Duration) Or(fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration.Duration
}

// Metrics says whether Prometheus may scrape the plane's programs.
type Metrics struct {
	// Enabled makes the operator or the supervisor serve the metrics of every instance, with no authentication.
	Enabled bool `json:"enabled,omitempty"`
}

// Networking is fixed at creation.
type Networking struct {
	// ServiceCIDR is the range of ClusterIP addresses, or one range of each family with a comma between.
	// +kubebuilder:validation:MaxLength=253
	ServiceCIDR string `json:"serviceCIDR,omitempty"`
	// PodCIDR is the range from which each node gets its own, in the same form.
	// +kubebuilder:validation:MaxLength=253
	PodCIDR string `json:"podCIDR,omitempty"`
	// DNSDomain is the suffix of Service names.
	// +kubebuilder:validation:MaxLength=253
	DNSDomain string `json:"dnsDomain,omitempty"`
}

// Etcd configures the members.
type Etcd struct {
	// Quota is the size of database at which etcd refuses writes. The default is 2Gi.
	Quota *resource.Quantity `json:"quota,omitempty"`
	// HeartbeatInterval is the time between the leader's heartbeats. The default is a tenth of the election timeout.
	HeartbeatInterval *Duration `json:"heartbeatInterval,omitempty"`
	// ElectionTimeout is how long the members wait for a heartbeat before they elect another leader.
	// The default is ten heartbeats. With neither field, it is 1s in a hosted plane and 500ms in a local one.
	ElectionTimeout *Duration `json:"electionTimeout,omitempty"`
}

// Component configures one Kubernetes program.
type Component struct {
	// ExtraArgs are flags in the form --name=value. Those that Garboard owns are refused.
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MaxLength=8192
	// +kubebuilder:validation:items:Pattern=`^--[a-z]`
	ExtraArgs []string `json:"extraArgs,omitempty"`
	// Files are put in the program's working folder, so that a flag can give just a file's name.
	Files []File `json:"files,omitempty"`
	// Sidecars are more containers for a hosted plane's pods. They start before the program, and stop after it.
	Sidecars []corev1.Container `json:"sidecars,omitempty"`
	// Volumes are more volumes for those pods.
	Volumes []corev1.Volume `json:"volumes,omitempty"`
	// VolumeMounts mount some of those volumes in the program's container.
	VolumeMounts []corev1.VolumeMount `json:"volumeMounts,omitempty"`
	// Env is the environment of the program's container.
	Env []corev1.EnvVar `json:"env,omitempty"`
}

// File is a text file for a Kubernetes program to read.
type File struct {
	// +required
	Name string `json:"name"`
	// +required
	Content string `json:"content"`
}

// APIServer configures kube-apiserver.
type APIServer struct {
	Component `json:",inline"`
	// Authentication is an AuthenticationConfiguration, for OIDC. Garboard owns its anonymous section.
	// +kubebuilder:pruning:PreserveUnknownFields
	Authentication *runtime.RawExtension `json:"authentication,omitempty"`
	// AuditPolicy is an audit.k8s.io Policy. Setting it turns the audit log on.
	// +kubebuilder:pruning:PreserveUnknownFields
	AuditPolicy *runtime.RawExtension `json:"auditPolicy,omitempty"`
	// ShutdownDelay is the time that a load balancer in front of a hosted plane needs to notice a new
	// API server, or one that is stopping. The default is 5s.
	ShutdownDelay *Duration `json:"shutdownDelay,omitempty"`
	// PublicIssuerDiscovery lets anyone read the public keys that verify service account tokens.
	PublicIssuerDiscovery bool `json:"publicIssuerDiscovery,omitempty"`
}

// Requests are one-shot actions. A new token asks for the action, and status echoes it when that is done.
type Requests struct {
	// Restart replaces every etcd member's and Kubernetes program's process.
	Restart string `json:"restart,omitempty"`
	// RotateCertificates gives every process, and the admin's kubeconfig, new certificates.
	RotateCertificates string `json:"rotateCertificates,omitempty"`
	// RotateKeys replaces the keys in spec.keys.rotate. The old ones are still trusted afterwards.
	RotateKeys string `json:"rotateKeys,omitempty"`
	// FinishRotation retires the old keys, unless something depends on them. It is tried once for each token.
	FinishRotation string `json:"finishRotation,omitempty"`
	// ForceFinishRotation retires them in any case, apart from an encryption key that a Secret still needs.
	ForceFinishRotation string `json:"forceFinishRotation,omitempty"`
	// Recover rebuilds etcd from the survivor that is furthest ahead. While there is a quorum it does nothing.
	Recover string `json:"recover,omitempty"`
	// Restore is set by garboard restore, and does nothing without the request that the command leaves.
	Restore string `json:"restore,omitempty"`
}

// Addons are the workloads that Garboard keeps on a cluster's nodes.
type Addons struct {
	KubeProxy KubeProxy `json:"kubeProxy,omitzero"`
	CoreDNS   Addon     `json:"coreDNS,omitzero"`
}

// Addon is one such workload.
type Addon struct {
	// Disabled removes it, or leaves it out.
	Disabled bool `json:"disabled,omitempty"`
}

// KubeProxy configures kube-proxy.
type KubeProxy struct {
	Addon `json:",inline"`
	// ExtraArgs are flags in the form --name=value.
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MaxLength=8192
	// +kubebuilder:validation:items:Pattern=`^--[a-z]`
	ExtraArgs []string `json:"extraArgs,omitempty"`
}
