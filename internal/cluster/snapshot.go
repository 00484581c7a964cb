// Package cluster is a typed view of a cluster, for judgements that do no I/O, and the reader that fills it.
package cluster

import (
	"slices"
	"time"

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
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
)

// Snapshot is what is known of a cluster. An object that it lacks may still exist: each Set says what
// it holds in full. It indexes itself as it is read, so only one goroutine may use it at a time.
type Snapshot struct {
	// Now is the time by the cluster's clock.
	Now time.Time

	Nodes              Set[*corev1.Node]
	Namespaces         Set[*corev1.Namespace]
	Pods               Set[*corev1.Pod]
	Services           Set[*corev1.Service]
	Deployments        Set[*appsv1.Deployment]
	Events             Set[*corev1.Event]
	Claims             Set[*corev1.PersistentVolumeClaim]
	Volumes            Set[*corev1.PersistentVolume]
	Attachments        Set[*storagev1.VolumeAttachment]
	Budgets            Set[*policyv1.PodDisruptionBudget]
	ReplicaSets        Set[*appsv1.ReplicaSet]
	StatefulSets       Set[*appsv1.StatefulSet]
	DaemonSets         Set[*appsv1.DaemonSet]
	Jobs               Set[*batchv1.Job]
	CronJobs           Set[*batchv1.CronJob]
	Leases             Set[*coordinationv1.Lease]
	EndpointSlices     Set[*discoveryv1.EndpointSlice]
	ValidatingWebhooks Set[*admissionv1.ValidatingWebhookConfiguration]
	MutatingWebhooks   Set[*admissionv1.MutatingWebhookConfiguration]
	QuorumGuards       Set[*v1alpha1.QuorumGuard]
	Pools              Set[*IPPool]
	Reservations       Set[*IPReservation]
	SlicePools         Set[*NodeSlicePool]
	NetworkDefinitions Set[*NetworkDefinition]
	ClusterVersions    Set[*ClusterVersion]
	ConfigPools        Set[*MachineConfigPool]
	OpenShiftMachines  Set[*Machine]
	ClusterAPIMachines Set[*Machine]

	Definitions      Set[*CustomResourceDefinition]
	APIServices      Set[*APIService]
	SigningRequests  Set[*certificatesv1.CertificateSigningRequest]
	StorageClasses   Set[*storagev1.StorageClass]
	Quotas           Set[*corev1.ResourceQuota]
	ControlPlanes    Set[*v1alpha1.ControlPlane]
	WorkloadClusters Set[*WorkloadCluster]
	ClusterAPIPlanes Set[*provider.GarboardControlPlane]

	Certificates     Set[*Certificate]
	PostgresClusters Set[*PostgresCluster]
	LonghornReplicas Set[*LonghornReplica]
	CephClusters     Set[*CephCluster]
	VirtualMachines  Set[*VirtualMachine]

	podsByNode   index[*corev1.Pod]
	eventsByName index[*corev1.Event]
}

// Add puts an object in, in place of any of its name.
func (s *Snapshot) Add(kind *Kind, object metav1.Object) { kind.in(s).put(object) }

// Remove takes an object out.
func (s *Snapshot) Remove(kind *Kind, object metav1.Object) { kind.in(s).remove(object) }

// Coverage says how much of a kind the snapshot holds.
func (s *Snapshot) Coverage(kind *Kind) *Coverage { return kind.in(s).coverage() }

// PodsOn returns the known pods of a node, in order of namespace and name.
func (s *Snapshot) PodsOn(node string) []*corev1.Pod {
	return s.podsByNode.lookUp(&s.Pods, node, func(pod *corev1.Pod) string { return pod.Spec.NodeName })
}

// LastEvent returns an object's latest event for a reason, or nil.
func (s *Snapshot) LastEvent(object metav1.Object, reason string) (last *corev1.Event) {
	for _, event := range s.EventsOf(object) {
		if event.Reason == reason && (last == nil || EventTime(event).After(EventTime(last))) {
			last = event
		}
	}
	return last
}

// EventsOf returns the known events of an object, and not those of an earlier one of its name.
func (s *Snapshot) EventsOf(object metav1.Object) []*corev1.Event {
	named := s.eventsByName.lookUp(&s.Events, Key(object), func(event *corev1.Event) string {
		return event.InvolvedObject.Namespace + "/" + event.InvolvedObject.Name
	})
	return slices.DeleteFunc(slices.Clone(named), func(event *corev1.Event) bool {
		return !SameUID(event.InvolvedObject.UID, object.GetUID())
	})
}

// SameUID gives the benefit of the doubt to a file from which UIDs were cut.
func SameUID(a, b types.UID) bool { return a == b || a == "" || b == "" }

// Count is how many objects of a kind it holds.
func (s *Snapshot) Count(kind *Kind) int { return kind.in(s).count() }

// Holds says whether it has an object of a name.
func (s *Snapshot) Holds(kind *Kind, namespace, name string) bool {
	return kind.in(s).holds(namespace, name)
}

// EventTime is when an event last happened. Reporters differ in the field that they fill.
func EventTime(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case !event.LastTimestamp.IsZero():
		return event.LastTimestamp.Time
	case !event.EventTime.IsZero():
		return event.EventTime.Time
	}
	return event.CreationTimestamp.Time
}
