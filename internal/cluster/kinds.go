package cluster

import (
	"path"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
)

// Kind is one that a Snapshot can hold.
type Kind struct {
	schema.GroupVersionKind
	Resource string
	// New returns an empty object to decode into.
	New func() metav1.Object
	in  func(*Snapshot) holder
}

// Kinds lists them all.
var Kinds []*Kind

// The kinds.
var (
	Node = define("v1", "Node", "nodes",
		func(s *Snapshot) *Set[*corev1.Node] { return &s.Nodes })
	Namespace = define("v1", "Namespace", "namespaces",
		func(s *Snapshot) *Set[*corev1.Namespace] { return &s.Namespaces })
	Pod = define("v1", "Pod", "pods",
		func(s *Snapshot) *Set[*corev1.Pod] { return &s.Pods })
	Service = define("v1", "Service", "services",
		func(s *Snapshot) *Set[*corev1.Service] { return &s.Services })
	Deployment = define("apps/v1", "Deployment", "deployments",
		func(s *Snapshot) *Set[*appsv1.Deployment] { return &s.Deployments })
	Event = define("v1", "Event", "events",
		func(s *Snapshot) *Set[*corev1.Event] { return &s.Events })
	Claim = define("v1", "PersistentVolumeClaim", "persistentvolumeclaims",
		func(s *Snapshot) *Set[*corev1.PersistentVolumeClaim] { return &s.Claims })
	Volume = define("v1", "PersistentVolume", "persistentvolumes",
		func(s *Snapshot) *Set[*corev1.PersistentVolume] { return &s.Volumes })
	Attachment = define("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments",
		func(s *Snapshot) *Set[*storagev1.VolumeAttachment] { return &s.Attachments })
	Budget = define("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets",
		func(s *Snapshot) *Set[*policyv1.PodDisruptionBudget] { return &s.Budgets })
	ReplicaSet = define("apps/v1", "ReplicaSet", "replicasets",
		func(s *Snapshot) *Set[*appsv1.ReplicaSet] { return &s.ReplicaSets })
	StatefulSet = define("apps/v1", "StatefulSet", "statefulsets",
		func(s *Snapshot) *Set[*appsv1.StatefulSet] { return &s.StatefulSets })
	DaemonSet = define("apps/v1", "DaemonSet", "daemonsets",
		func(s *Snapshot) *Set[*appsv1.DaemonSet] { return &s.DaemonSets })
	Job = define("batch/v1", "Job", "jobs",
		func(s *Snapshot) *Set[*batchv1.Job] { return &s.Jobs })
	CronJob = define("batch/v1", "CronJob", "cronjobs",
		func(s *Snapshot) *Set[*batchv1.CronJob] { return &s.CronJobs })
	Lease = define("coordination.k8s.io/v1", "Lease", "leases",
		func(s *Snapshot) *Set[*coordinationv1.Lease] { return &s.Leases })
	EndpointSlice = define("discovery.k8s.io/v1", "EndpointSlice", "endpointslices",
		func(s *Snapshot) *Set[*discoveryv1.EndpointSlice] { return &s.EndpointSlices })
	ValidatingWebhook = define(admission, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations",
		func(s *Snapshot) *Set[*admissionv1.ValidatingWebhookConfiguration] { return &s.ValidatingWebhooks })
	MutatingWebhook = define(admission, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations",
		func(s *Snapshot) *Set[*admissionv1.MutatingWebhookConfiguration] { return &s.MutatingWebhooks })
	QuorumGuard = define("garboard.dev/v1alpha1", "QuorumGuard", "quorumguards",
		func(s *Snapshot) *Set[*v1alpha1.QuorumGuard] { return &s.QuorumGuards })

	Pool = define(whereabouts, "IPPool", "ippools",
		func(s *Snapshot) *Set[*IPPool] { return &s.Pools })
	Reservation = define(whereabouts, "OverlappingRangeIPReservation", "overlappingrangeipreservations",
		func(s *Snapshot) *Set[*IPReservation] { return &s.Reservations })
	SlicePool = define(whereabouts, "NodeSlicePool", "nodeslicepools",
		func(s *Snapshot) *Set[*NodeSlicePool] { return &s.SlicePools })
	NetworkAttachment = define("k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition", "network-attachment-definitions",
		func(s *Snapshot) *Set[*NetworkDefinition] { return &s.NetworkDefinitions })

	OpenShiftVersion = define("config.openshift.io/v1", "ClusterVersion", "clusterversions",
		func(s *Snapshot) *Set[*ClusterVersion] { return &s.ClusterVersions })
	ConfigPool = define("machineconfiguration.openshift.io/v1", "MachineConfigPool", "machineconfigpools",
		func(s *Snapshot) *Set[*MachineConfigPool] { return &s.ConfigPools })
	OpenShiftMachine = define("machine.openshift.io/v1beta1", "Machine", "machines",
		func(s *Snapshot) *Set[*Machine] { return &s.OpenShiftMachines })
	ClusterAPIMachine = define("cluster.x-k8s.io/v1beta1", "Machine", "machines",
		func(s *Snapshot) *Set[*Machine] { return &s.ClusterAPIMachines })

	Definition = define("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions",
		func(s *Snapshot) *Set[*CustomResourceDefinition] { return &s.Definitions })
	AggregatedAPI = define("apiregistration.k8s.io/v1", "APIService", "apiservices",
		func(s *Snapshot) *Set[*APIService] { return &s.APIServices })
	SigningRequest = define("certificates.k8s.io/v1", "CertificateSigningRequest", "certificatesigningrequests",
		func(s *Snapshot) *Set[*certificatesv1.CertificateSigningRequest] { return &s.SigningRequests })
	StorageClass = define("storage.k8s.io/v1", "StorageClass", "storageclasses",
		func(s *Snapshot) *Set[*storagev1.StorageClass] { return &s.StorageClasses })
	Quota = define("v1", "ResourceQuota", "resourcequotas",
		func(s *Snapshot) *Set[*corev1.ResourceQuota] { return &s.Quotas })
	ControlPlane = define("garboard.dev/v1alpha1", "ControlPlane", "controlplanes",
		func(s *Snapshot) *Set[*v1alpha1.ControlPlane] { return &s.ControlPlanes })
	ClusterAPIPlane = define(provider.GroupVersion.String(), provider.Kind, "garboardcontrolplanes",
		func(s *Snapshot) *Set[*provider.GarboardControlPlane] { return &s.ClusterAPIPlanes })

	ManagedCertificate = define("cert-manager.io/v1", "Certificate", "certificates",
		func(s *Snapshot) *Set[*Certificate] { return &s.Certificates })
	CloudNativePG = define("postgresql.cnpg.io/v1", "Cluster", "clusters",
		func(s *Snapshot) *Set[*PostgresCluster] { return &s.PostgresClusters })
	Longhorn = define("longhorn.io/v1beta2", "Replica", "replicas",
		func(s *Snapshot) *Set[*LonghornReplica] { return &s.LonghornReplicas })
	Rook = define("ceph.rook.io/v1", "CephCluster", "cephclusters",
		func(s *Snapshot) *Set[*CephCluster] { return &s.CephClusters })
	KubeVirt = define("kubevirt.io/v1", "VirtualMachineInstance", "virtualmachineinstances",
		func(s *Snapshot) *Set[*VirtualMachine] { return &s.VirtualMachines })
	ClusterAPICluster = define("cluster.x-k8s.io/v1beta2", "Cluster", "clusters",
		func(s *Snapshot) *Set[*WorkloadCluster] { return &s.WorkloadClusters })
)

// InReadingOrder has each kind before those that it refers to. An object that is missing from a later read has
// then been deleted, and is not about to be created. Leases come last, since their age is judged in seconds.
func InReadingOrder() [][]*Kind {
	ordered := []*Kind{Pool, Reservation, Pod, Job, Lease}
	rest := slices.DeleteFunc(slices.Clone(Kinds), func(kind *Kind) bool { return slices.Contains(ordered, kind) })
	return [][]*Kind{{Pool, Reservation}, {Pod}, {Job}, rest, {Lease}}
}

// Namespaced says whether its objects are in namespaces.
func (k *Kind) Namespaced() bool {
	switch k {
	case Node, Namespace, Volume, Attachment, ValidatingWebhook, MutatingWebhook, OpenShiftVersion, ConfigPool,
		Definition, AggregatedAPI, SigningRequest, StorageClass:
		return false
	}
	return true
}

const (
	admission   = "admissionregistration.k8s.io/v1"
	whereabouts = "whereabouts.cni.cncf.io/v1alpha1"
)

func define[O any, T interface {
	*O
	metav1.Object
}](apiVersion, name, resource string, set func(*Snapshot) *Set[T]) *Kind {
	kind := &Kind{
		GroupVersionKind: schema.FromAPIVersionAndKind(apiVersion, name), Resource: resource,
		New: func() metav1.Object { return T(new(O)) }, in: func(s *Snapshot) holder { return set(s) },
	}
	Kinds = append(Kinds, kind)
	return kind
}

// KindOf returns nil for a kind that a Snapshot does not hold.
func KindOf(apiVersion, name string) *Kind {
	wanted := schema.FromAPIVersionAndKind(apiVersion, name).GroupKind()
	// Old clusters served the workloads there.
	if wanted.Group == "extensions" {
		wanted.Group = appsv1.GroupName
	}
	for _, kind := range Kinds {
		if kind.GroupKind() == wanted {
			return kind
		}
	}
	return nil
}

// Ref names an object of the kind.
func (k *Kind) Ref(object metav1.Object) v1alpha1.ObjectRef {
	return k.Named(object.GetNamespace(), object.GetName())
}

// Is says whether a reference is to an object of the kind.
func (k *Kind) Is(object v1alpha1.ObjectRef) bool {
	return object.Group == k.Group && object.Kind == k.Kind
}

// Named is Ref for an object that is not at hand.
func (k *Kind) Named(namespace, name string) v1alpha1.ObjectRef {
	return v1alpha1.ObjectRef{Group: k.Group, Kind: k.Kind, Namespace: namespace, Name: name}
}

// Path is where the API serves the kind.
func (k *Kind) Path(namespace string) string {
	root := path.Join("/apis", k.Group, k.Version)
	if k.Group == "" {
		root = path.Join("/api", k.Version)
	}
	if namespace != "" {
		root = path.Join(root, "namespaces", namespace)
	}
	return path.Join(root, k.Resource)
}
