package hosted

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/utils/ptr"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/reconciler"
)

// freshnessCheck finds out whether a status can still be believed. The operator writes nothing for a
// plane at rest, so a status has no time of its own. It is as fresh as the operator's Lease.
type freshnessCheck struct {
	cluster *cluster
	// pods is nil if they cannot be listed.
	pods map[kube.ObjectKey]*corev1.Pod
	// stopped has, by the namespace of its Lease, why an operator counts as stopped. It is empty for one that acts.
	stopped map[string]string
}

func (c *cluster) newFreshnessCheck(ctx context.Context, pods ...kube.ListOption) freshnessCheck {
	check := freshnessCheck{cluster: c, stopped: map[string]string{}}
	var list corev1.PodList
	if c.client.List(ctx, &list, pods...) == nil {
		check.pods = map[kube.ObjectKey]*corev1.Pod{}
		for _, p := range list.Items {
			check.pods[kube.ObjectKeyFromObject(&p)] = &p
		}
	}
	return check
}

// apply corrects a document's status in memory.
func (f freshnessCheck) apply(ctx context.Context, document *v1alpha1.ControlPlane) {
	now, stopped := f.cluster.now(), f.whyStopped(ctx, document.Status.Operator)
	if stopped != "" {
		engine.SetCondition(document, v1alpha1.Progressing, metav1.ConditionFalse, engine.ReasonNoOperator,
			stopped, now)
		engine.SetCondition(document, v1alpha1.Degraded, metav1.ConditionTrue, engine.ReasonNoOperator, stopped, now)
	}
	wasAvailable := meta.IsStatusConditionTrue(document.Status.Conditions, v1alpha1.Available)
	if f.pods == nil {
		if stopped != "" {
			engine.SetCondition(document, v1alpha1.Available, metav1.ConditionUnknown, engine.ReasonNoOperator,
				stopped, now)
		}
		return
	}
	if stopped != "" {
		f.refreshInstances(document)
	}
	if reason, message := f.outage(document, stopped != ""); wasAvailable && reason != "" {
		engine.SetCondition(document, v1alpha1.Available, metav1.ConditionFalse, reason, message, now)
	}
}

// whyStopped is empty if the operator acts, or if that cannot be told.
func (f freshnessCheck) whyStopped(ctx context.Context, operator *v1alpha1.OperatorStatus) string {
	if operator == nil || operator.LeaseNamespace == "" {
		return ""
	}
	why, known := f.stopped[operator.LeaseNamespace]
	if known {
		return why
	}
	var lease coordinationv1.Lease
	key := kube.ObjectKey{Namespace: operator.LeaseNamespace, Name: reconciler.LeaseName}
	switch err := f.cluster.client.Get(ctx, key, &lease); {
	case apierrors.IsNotFound(err):
		why = "no operator is acting, so nothing is repaired, and this status may be old; " +
			"`garboard install` installs one"
	case err == nil:
		why = judgeLease(lease, f.cluster.now())
	}
	f.stopped[operator.LeaseNamespace] = why
	return why
}

func judgeLease(lease coordinationv1.Lease, now time.Time) string {
	renewed := ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime(lease.CreationTimestamp)).Time
	age, life := now.Sub(renewed), time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second
	if ptr.Deref(lease.Spec.HolderIdentity, "") != "" && age <= life {
		return ""
	}
	return fmt.Sprintf("no operator is acting, so nothing is repaired; this status is %s old, from %s; "+
		"check the Deployment garboard-operator in the namespace %s",
		duration.HumanDuration(max(age, 0)), renewed.UTC().Format(time.RFC3339), lease.Namespace)
}

func (f freshnessCheck) isReady(document *v1alpha1.ControlPlane, instance string) bool {
	found := f.pods[objects.Names{Namespace: document.Namespace, Name: document.Name}.Key(instance)]
	return found != nil && pod.IsReady(found)
}

func (f freshnessCheck) refreshInstances(document *v1alpha1.ControlPlane) {
	refresh := func(i *v1alpha1.InstanceStatus) {
		if i.Ready && !f.isReady(document, i.Name) {
			i.Ready, i.Message = false, "its pod is gone or not ready"
		}
	}
	status := &document.Status
	for at := range status.Members {
		refresh(&status.Members[at].InstanceStatus)
	}
	for _, all := range [][]v1alpha1.InstanceStatus{status.APIServers, status.ControllerManagers, status.Schedulers} {
		for at := range all {
			refresh(&all[at])
		}
	}
}

// outage says why the pods show that the plane does not serve. A member that is drained still votes,
// so voters are counted only when no operator can say better.
func (f freshnessCheck) outage(document *v1alpha1.ControlPlane, countVoters bool) (reason, message string) {
	voters, ready := 0, 0
	for _, m := range document.Status.Members {
		if m.Role == v1alpha1.Learner {
			continue
		}
		if voters++; f.isReady(document, m.Name) {
			ready++
		}
	}
	serving := slices.ContainsFunc(document.Status.APIServers, func(i v1alpha1.InstanceStatus) bool {
		return f.isReady(document, i.Name)
	})
	switch {
	case ready == 0 || countVoters && ready < plan.Majority(voters):
		return string(plan.NoLeader), fmt.Sprintf("%d of etcd's %d voters have a ready pod", ready, voters)
	case !serving:
		return engine.ReasonNoAPIServer, "no API server has a ready pod"
	}
	return "", ""
}
