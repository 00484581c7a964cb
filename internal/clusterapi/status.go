package clusterapi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/condition"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// The reasons of conditions and Events, besides those that come from the ControlPlane.
const (
	reasonWaitingForCluster  = "WaitingForCluster"
	reasonWaitingForEndpoint = "WaitingForEndpoint"
	reasonWrongEndpoint      = "WrongEndpoint"
	reasonNameTaken          = "NameTaken"
	reasonUnusableSecret     = "UnusableSecret"
	reasonInvalidSpec        = engine.ReasonInvalidSpec
	reasonDataKept           = "DataKept"
	reasonCannotSync         = "CannotSync"
)

// problem is an error with the reason that a condition gives for it.
type problem struct{ reason, message string }

func (p problem) Error() string { return p.message }

func (p problem) as(status metav1.ConditionStatus) metav1.Condition {
	return metav1.Condition{Status: status, Reason: p.reason, Message: p.message}
}

func problemOf(err error) problem {
	if known, ok := errors.AsType[problem](err); ok {
		return known
	}
	if apierrors.IsInvalid(err) {
		return problem{reasonInvalidSpec, err.Error()}
	}
	return problem{reasonCannotSync, err.Error()}
}

func isSettled(plane *v1alpha1.ControlPlane) bool {
	outcome, _ := engine.OutcomeOf(*plane)
	return outcome == engine.Complete
}

// conditionOf returns a condition of a plane. One that is not set yet is False, with the reason Starting.
func conditionOf(plane *v1alpha1.ControlPlane, name string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(plane.Status.Conditions, name), metav1.Condition{
		Status: metav1.ConditionFalse, Reason: string(plan.Starting), Message: "the plane is starting",
	})
}

// report fills a status from the ControlPlane's. failure is why the last sync did not finish, or nil.
func (p *pass) report(status *provider.Status, failure error) {
	status.ObservedGeneration, status.ExternalManagedControlPlane = p.outer.Generation, true
	plane := cmp.Or(p.plane, &v1alpha1.ControlPlane{})
	available, degraded := p.availability(), conditionOf(plane, v1alpha1.Degraded)
	if failure != nil && p.cluster != nil {
		degraded = problemOf(failure).as(metav1.ConditionTrue)
	}
	if failure != nil && (p.plane == nil || !status.Initialization.ControlPlaneInitialized) {
		available = problemOf(failure).as(metav1.ConditionFalse)
	}
	if available.Status == metav1.ConditionTrue {
		status.Initialization.ControlPlaneInitialized = true
	}
	p.set(status, v1alpha1.Available, available)
	p.set(status, v1alpha1.Degraded, degraded)
	reportChange(p.conditions(status), plane, failure)
	if p.plane != nil {
		status.Plane = provider.PlaneRef{Name: plane.Name, UID: plane.UID}
		status.Selector = p.host(plane.Name).Selector(plan.APIServer).String()
	}
	countReplicas(status, plane, spec.NormalVersion(p.outer.Spec.Version))
}

// reportWhilePaused still updates the condition Available, so that a pause hides no outage.
func (p *pass) reportWhilePaused(ctx context.Context, status *provider.Status) {
	if p.cluster != nil && status.Initialization.ControlPlaneInitialized && p.findPlane(ctx) == nil && p.plane != nil {
		p.set(status, v1alpha1.Available, p.availability())
	}
}

func (p *pass) conditions(status *provider.Status) condition.Setter {
	return condition.Setter{Conditions: &status.Conditions, Generation: p.outer.Generation}
}

func (p *pass) set(status *provider.Status, name string, c metav1.Condition) {
	p.conditions(status).Set(name, c.Status == metav1.ConditionTrue, c.Reason, c.Message)
}

// availability says whether the plane serves at the Cluster's endpoint.
func (p *pass) availability() metav1.Condition {
	plane := cmp.Or(p.plane, &v1alpha1.ControlPlane{})
	available, degraded := conditionOf(plane, v1alpha1.Available), conditionOf(plane, v1alpha1.Degraded)
	if available.Status != metav1.ConditionTrue {
		if degraded.Status == metav1.ConditionTrue && degraded.Message != available.Message {
			// Only Available reaches the Cluster, so it also carries the cause.
			available.Message += "; also, " + degraded.Message
		}
		portIsTheClusters := plane.Spec.Endpoint.NodePort != p.outer.Spec.Endpoint.NodePort
		if available.Reason == engine.ReasonNoEndpoint && portIsTheClusters {
			available.Message += "; the node port is that of the Cluster's spec.controlPlaneEndpoint"
		}
		return available
	}
	if cause, unreachable := p.checkEndpoint(); unreachable {
		return cause.as(metav1.ConditionFalse)
	}
	// Cluster API would show any message as a remark on the Cluster.
	available.Message = ""
	return available
}

// reportChange sets the three conditions that a Cluster sums up. A change that has halted still counts as a rollout.
func reportChange(conditions condition.Setter, plane *v1alpha1.ControlPlane, failure error) {
	_, message := engine.OutcomeOf(*plane)
	underWay := clusterv1.RollingOutCondition
	switch reason := plan.Reason(conditionOf(plane, v1alpha1.Progressing).Reason); {
	case failure != nil:
		message = failure.Error()
	case isSettled(plane):
		underWay = ""
	case reason == plan.ScalingUp || reason == plan.Starting:
		underWay = clusterv1.ScalingUpCondition
	case reason == plan.ScalingDown:
		underWay = clusterv1.ScalingDownCondition
	}
	for _, name := range []string{
		clusterv1.RollingOutCondition, clusterv1.ScalingUpCondition, clusterv1.ScalingDownCondition,
	} {
		if name == underWay {
			conditions.Set(name, true, name, message)
		} else {
			conditions.Set(name, false, "Not"+name, "")
		}
	}
}

// countReplicas reports a version only once an API server is ready with it. The old one stays until all parts have
// left it, because Cluster API upgrades the workers as soon as it is gone.
func countReplicas(status *provider.Status, plane *v1alpha1.ControlPlane, wantedVersion string) {
	status.Replicas, status.ReadyReplicas, status.UpToDateReplicas = int32(len(plane.Status.APIServers)), 0, 0
	ready := map[string]int32{}
	if plane.Status.Version != "" {
		ready[plane.Status.Version] = 0
	}
	for _, server := range plane.Status.APIServers {
		if server.Version == wantedVersion {
			status.UpToDateReplicas++
		}
		if server.Ready {
			status.ReadyReplicas++
			ready[server.Version]++
		}
	}
	status.AvailableReplicas = 0
	if isAvailable(plane) {
		status.AvailableReplicas = status.ReadyReplicas
	}
	if len(ready) == 0 || !status.Initialization.ControlPlaneInitialized {
		return
	}
	status.Versions = nil
	for _, running := range slices.SortedFunc(maps.Keys(ready), kubeversion.Compare) {
		status.Versions = append(status.Versions,
			clusterv1.StatusVersion{Version: "v" + running, Replicas: ready[running]})
	}
	status.Version = status.Versions[0].Version
}

func (p *pass) reportPause(status *provider.Status) {
	conditions := p.conditions(status)
	if p.isPaused() {
		conditions.Set(clusterv1.PausedCondition, true, clusterv1.PausedReason,
			"changes are not applied to the plane, which still serves and heals")
	} else {
		conditions.Set(clusterv1.PausedCondition, false, clusterv1.NotPausedReason, "")
	}
}
