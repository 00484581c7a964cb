package doctor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// electionTime is how long after a Lease has expired another candidate has surely taken it.
const electionTime = time.Minute

var (
	controllerManagerLease = cluster.Lease.Named(metav1.NamespaceSystem, cluster.ControllerManager)
	lockedOutWords         = regexp.MustCompile(`Unauthorized|must be logged in|certificate has expired`)
)

// leaderless is a controller-manager or a scheduler that does no work.
type leaderless struct {
	component string
	// lease is nil if only the undone work shows it.
	lease *coordinationv1.Lease
	pods  []*corev1.Pod
}

func renewed(lease *coordinationv1.Lease) metav1.Time {
	return metav1.Time(ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime(lease.CreationTimestamp)))
}

// lapsed says whether nobody has taken a Lease that expired a while ago.
func (e *exam) lapsed(lease *coordinationv1.Lease) bool {
	life := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return e.leasesReadAt().Sub(renewed(lease).Time) > life+electionTime
}

// leasesReadAt is earlier than the time of a dump if its files were saved one by one. The nodes' Leases then show it.
func (e *exam) leasesReadAt() time.Time {
	var renewals []time.Time
	for _, lease := range e.Leases.In(corev1.NamespaceNodeLease) {
		renewals = append(renewals, renewed(lease).Time)
	}
	if !e.TimeGuessed || len(renewals) == 0 {
		return e.Now
	}
	return slices.MinFunc([]time.Time{e.Now, slices.MaxFunc(renewals, time.Time.Compare)}, time.Time.Compare)
}

// leaseOf returns a component's Lease, or nil. OpenShift keeps the scheduler's in a namespace of its own.
func (e *exam) leaseOf(component string) *coordinationv1.Lease {
	return cmp.Or(e.Leases.Get("openshift-"+component, component), e.Leases.Get(metav1.NamespaceSystem, component))
}

func (e *exam) componentPods(component string) []*corev1.Pod {
	return where(e.pods, func(pod *corev1.Pod) bool {
		return cluster.Component(pod) == component && !cluster.Finished(pod)
	})
}

// neverScheduled are the pods that no scheduler has looked at.
func (e *exam) neverScheduled() []*corev1.Pod {
	return where(e.unexplained(e.pods), func(pod *corev1.Pod) bool {
		untouched := pod.Spec.NodeName == "" && cluster.PodCondition(pod, corev1.PodScheduled).Status == ""
		return untouched && pod.Status.Phase == corev1.PodPending && len(pod.Spec.SchedulingGates) == 0
	})
}

func usesDefaultScheduler(pod *corev1.Pod) bool {
	return cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName
}

// undoneWork says whether a component has left something new untouched for long.
func (e *exam) undoneWork(component string) bool {
	if component == cluster.Scheduler {
		return slices.ContainsFunc(e.neverScheduled(), func(pod *corev1.Pod) bool {
			return usesDefaultScheduler(pod) && e.age(pod.CreationTimestamp) > passing
		})
	}
	return slices.ContainsFunc(e.Deployments.All(), func(d *appsv1.Deployment) bool {
		return d.Generation > 0 && d.Status.ObservedGeneration == 0 && e.age(d.CreationTimestamp) > passing
	})
}

func (e *exam) noLeader() {
	var out []leaderless
	for _, component := range []string{cluster.ControllerManager, cluster.Scheduler} {
		part := leaderless{component, e.leaseOf(component), e.componentPods(component)}
		electionOff := slices.ContainsFunc(part.pods, func(pod *corev1.Pod) bool {
			return strings.Contains(words(pod.Spec.Containers[0]), "--leader-elect=false")
		})
		if electionOff {
			part.lease = nil
		}
		if part.lease == nil && !e.Leases.Full(metav1.NamespaceSystem) {
			e.skip("the source lacks the Leases of kube-system")
		}
		if part.lease != nil && e.lapsed(part.lease) || part.lease == nil && e.undoneWork(component) {
			out = append(out, part)
		}
	}
	if len(out) > 0 {
		e.reportLeaderless(out)
	}
}

func (e *exam) reportLeaderless(out []leaderless) {
	var pods []*corev1.Pod
	for _, part := range out {
		pods = append(pods, part.pods...)
	}
	// Nobody can renew a Lease while etcd takes no writes.
	f := cmp.Or(e.findingOfCheck("etcd-no-space"), e.sharedCause(pods))
	if f == nil {
		f = e.newLeaderFinding(out, pods)
	}
	f.atLeast(Critical)
	for _, part := range out {
		lease := cluster.Lease.Named(metav1.NamespaceSystem, part.component)
		if part.lease != nil {
			e.cite(f, cluster.Lease.Ref(part.lease),
				"it was last renewed at "+renewed(part.lease).UTC().Format(time.RFC3339))
		}
		f.affects(lease)
		f.leadsTo(1, part.component+" has no leader")
		if part.component == cluster.Scheduler {
			waiting := where(e.neverScheduled(), usesDefaultScheduler)
			e.citePods(f, waiting, func(*corev1.Pod) string { return "no scheduler has looked at it" })
			e.explainWorkloads(f, waiting...)
		} else {
			e.takeUnseenSpecs(f)
		}
	}
}

func (e *exam) newLeaderFinding(out []leaderless, pods []*corev1.Pod) *Finding {
	first, subject := out[0], cluster.Lease.Named(metav1.NamespaceSystem, out[0].component)
	var since metav1.Time
	if first.lease != nil {
		subject, since = cluster.Lease.Ref(first.lease), renewed(first.lease)
	}
	summary := "The " + first.component + " has had no leader" + e.lasted(since)
	if len(out) > 1 {
		summary = fmt.Sprintf("The %s and the %s have had no leader%s", first.component, out[1].component,
			e.lasted(since))
	}
	f := e.report(Critical, subject, summary,
		"Check that "+first.component+" runs on a control plane node, and read its log.")
	unready := e.unexplained(pods)
	lockedOut := where(e.complaintsOf(lockedOutWords), func(c complaint) bool { return slices.Contains(pods, c.pod) })
	anniversary := first.lease != nil && onAnniversary(since.Time, append(e.births(), first.lease.CreationTimestamp)...)
	switch {
	case anniversary || len(lockedOut) > 0:
		f.Summary += ", probably because the client certificates have expired"
		f.Remedy = "Check with `kubeadm certs check-expiration`. " + renewControlPlane
		if anniversary {
			e.cite(f, subject, "its renewals stopped a whole number of years after the cluster was created")
		}
	case len(unready) > 0:
		f.Subject = new(cluster.Pod.Ref(unready[0]))
		f.Summary += ": " + e.trouble(unready[0])
		f.Remedy = "Fix the error in the log of " + unready[0].Name + ": " + e.inspectCommand(unready[0]) + "."
	case len(pods) > 0:
		f.Summary += ", although the pods are ready"
		f.Remedy = "Read why it cannot renew the Lease, in " + kubectl(pods[0].Namespace, "logs", pods[0].Name) +
			". Its kubeconfig may have expired, or name an API server that is gone."
	}
	e.citePods(f, unready, e.trouble)
	e.citeLog(f, pods)
	e.explain(f, pods...)
	return f
}

// takeUnseenSpecs adds the workloads whose last change no controller has acted on.
func (e *exam) takeUnseenSpecs(f *Finding) {
	var unseen []string
	take := func(kind *cluster.Kind, workload metav1.Object, observed int64) {
		if workload.GetGeneration() > observed {
			f.affects(kind.Ref(workload))
			unseen = append(unseen, kind.Ref(workload).String())
		}
	}
	for _, d := range e.Deployments.All() {
		take(cluster.Deployment, d, d.Status.ObservedGeneration)
	}
	for _, set := range e.StatefulSets.All() {
		take(cluster.StatefulSet, set, set.Status.ObservedGeneration)
	}
	for _, set := range e.DaemonSets.All() {
		take(cluster.DaemonSet, set, set.Status.ObservedGeneration)
	}
	if len(unseen) > 0 {
		f.Evidence = append(f.Evidence, "No controller has seen the spec of "+plaintext.Some(unseen))
	}
	for _, namespace := range e.Namespaces.All() {
		if namespace.DeletionTimestamp != nil && len(namespace.Status.Conditions) == 0 {
			f.affects(cluster.Namespace.Ref(namespace))
		}
	}
}
