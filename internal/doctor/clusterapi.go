package doctor

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/plaintext"
)

func (e *exam) hasClusterAPI() bool {
	return len(e.ClusterAPIPlanes.All()) > 0 || slices.ContainsFunc(e.WorkloadClusters.All(), wantsGarboard)
}

func wantsGarboard(c *cluster.WorkloadCluster) bool {
	return c.Spec.ControlPlaneRef.Kind == provider.Kind
}

func (e *exam) clusterNotReady() {
	e.explainClusterAPIPlanes()
	e.explainWorkloadClusters()
}

// explainWorkloadClusters finds the causes that no GarboardControlPlane can report, such as its own absence.
func (e *exam) explainWorkloadClusters() {
	for _, c := range e.WorkloadClusters.All() {
		own, name := cluster.ClusterAPICluster.Ref(c), c.Spec.ControlPlaneRef.Name
		if !wantsGarboard(c) || c.DeletionTimestamp != nil || e.findingAbout(own) != nil {
			continue
		}
		topology := c.Status.Conditions.Find(clusterv1.ClusterTopologyReconciledCondition)
		switch {
		case topology.Reason == clusterv1.ClusterTopologyReconciledFailedReason:
			f := e.report(Warning, own, "Cluster API cannot apply the topology of "+own.String(),
				"Correct the Cluster's spec.topology, or its ClusterClass.")
			e.cite(f, own, topology.Message)
		case e.ClusterAPIPlanes.Absent(c.Namespace, name) && e.age(c.CreationTimestamp) > passing:
			f := e.report(Critical, own, "The GarboardControlPlane "+name+" of "+own.String()+" does not exist",
				"Create it again. If the plane has run before, it starts with the data that was kept.")
			e.cite(f, own, "its spec.controlPlaneRef names it")
		}
	}
}

// explainClusterAPIPlanes adds a Cluster to the finding about its plane. It has a finding of its own only if the
// plane is not the cause.
func (e *exam) explainClusterAPIPlanes() {
	for _, outer := range e.ClusterAPIPlanes.All() {
		severity, trouble := e.troubleOf(outer)
		if trouble == "" || outer.DeletionTimestamp != nil {
			continue
		}
		own, name := cluster.ClusterAPIPlane.Ref(outer), outer.Labels[clusterv1.ClusterNameLabel]
		waiter := own
		if name != "" {
			waiter = cluster.ClusterAPICluster.Named(outer.Namespace, name)
		}
		plane := e.ControlPlanes.Get(outer.Namespace, outer.Status.Plane.Name)
		if plane != nil && sleeps(plane) {
			continue
		}
		f := cmp.Or(e.findingAbout(cluster.ControlPlane.Named(outer.Namespace, outer.Status.Plane.Name)),
			e.operatorFinding)
		if f == nil {
			f = e.report(severity, waiter, "The control plane of "+waiter.String()+" "+plaintext.Clip(trouble, 300),
				"See its conditions with `"+
					plaintext.Command("kubectl", "describe", "garboardcontrolplane", "-n", outer.Namespace, outer.Name)+
					"`. The manual's page on Cluster API says what each reason needs.")
		} else {
			f.then(waiter.String() + " waits for its control plane")
			f.affects(waiter)
		}
		e.cite(f, own, "it "+trouble)
	}
}

// troubleOf completes a sentence about a GarboardControlPlane. It is empty for one that is well.
func (e *exam) troubleOf(outer *provider.GarboardControlPlane) (Severity, string) {
	available := meta.FindStatusCondition(outer.Status.Conditions, v1alpha1.Available)
	degraded := meta.FindStatusCondition(outer.Status.Conditions, v1alpha1.Degraded)
	isDegraded := degraded != nil && degraded.Status == metav1.ConditionTrue
	switch {
	case len(outer.Status.Conditions) == 0 && e.age(outer.CreationTimestamp) > passing:
		return Critical, "has no status, so the operator may lack the component cluster-api"
	case available == nil:
		return Info, ""
	case available.Status == metav1.ConditionTrue && isDegraded:
		return Warning, "is degraded: " + degraded.Message
	case available.Status == metav1.ConditionTrue:
		return Info, ""
	case !outer.Status.Initialization.ControlPlaneInitialized && !isDegraded && e.age(outer.CreationTimestamp) < slow:
		return Info, "is starting: " + available.Message
	}
	return Critical, "is not available: " + available.Message
}
