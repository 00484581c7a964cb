package doctor

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
)

var (
	nodeCounts = regexp.MustCompile(`^0/\d+ nodes are available: |(^|, )\d+ `)
	nodesAway  = regexp.MustCompile(`node\.kubernetes\.io/(unreachable|not-ready)|node\(s\) were not ready`)
)

// obstacles is the scheduler's reason without its counts, which differ from one try to the next.
func obstacles(pod *corev1.Pod) string {
	scheduled, _ := cluster.Unschedulable(pod)
	reason := nodeCounts.ReplaceAllString(classify.SchedulerReason(scheduled.Message), "|")
	parts := strings.Split(nodeCounts.ReplaceAllString(strings.TrimPrefix(reason, "|"), "|"), "|")
	slices.Sort(parts)
	return strings.Join(parts, "|")
}

// pendingForTaint lists the unexplained pods for which the scheduler names a taint.
func (e *exam) pendingForTaint(taint string) []*corev1.Pod {
	return where(e.unexplained(e.pods), func(pod *corev1.Pod) bool {
		scheduled, stuck := cluster.Unschedulable(pod)
		return stuck && strings.Contains(scheduled.Message, taint)
	})
}

// nodeOutageBehind is the finding about nodes that explains why a pod is Pending, or nil.
func (e *exam) nodeOutageBehind(pod *corev1.Pod) *Finding {
	for _, f := range e.findings {
		if f.Check != "pod-network-down" && e.lostNodes[f.Subject.Name] != f {
			continue
		}
		// A node that went after the pod began to wait is not why it does.
		since := cluster.NodeReadiness(e.Nodes.Get("", f.Subject.Name)).LastTransitionTime
		if pod.CreationTimestamp.Add(passing).Before(since.Time) {
			continue
		}
		if f.Severity != Info || e.age(pod.CreationTimestamp) < maintenance {
			return f
		}
	}
	return nil
}

// withoutScheduler reports the pods that name a scheduler which has never looked at them.
func (e *exam) withoutScheduler() {
	ignored := where(e.neverScheduled(), func(pod *corev1.Pod) bool {
		return !usesDefaultScheduler(pod) && e.age(pod.CreationTimestamp) >= passing
	})
	for _, pods := range groupBy(ignored, func(pod *corev1.Pod) string { return pod.Spec.SchedulerName }) {
		name := pods[0].Spec.SchedulerName
		f := e.report(Warning, e.of[pods[0]].ref, are(len(pods), "pod")+" Pending, because no scheduler "+name+" runs",
			"Start that scheduler, or remove schedulerName from the pod template.")
		e.citePods(f, pods, func(*corev1.Pod) string { return "its schedulerName is " + name })
		e.explainWorkloads(f, pods...)
	}
}

func (e *exam) unschedulable() {
	e.withoutScheduler()
	pending := where(e.unexplained(e.pods), func(pod *corev1.Pod) bool {
		_, stuck := cluster.Unschedulable(pod)
		return stuck
	})
	for _, pods := range groupBy(pending, obstacles) {
		first := slices.MinFunc(pods, func(a, b *corev1.Pod) int {
			return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		})
		scheduled, _ := cluster.Unschedulable(first)
		reason := classify.SchedulerReason(scheduled.Message)
		if cause := e.nodeOutageBehind(first); cause != nil && nodesAway.MatchString(reason) {
			e.explain(cause, pods...)
			cause.then(count(len(pods), "pod") + " cannot be scheduled")
			continue
		}
		if e.age(first.CreationTimestamp) < passing {
			continue
		}
		summary := are(len(pods), "pod") + " Pending" + e.lasted(first.CreationTimestamp) + ": " + reason
		remedy := "Add or free a node that fits, or loosen what the pods ask for: " +
			cluster.Describe(cluster.Pod.Ref(first)) + "."
		f := e.report(Warning, e.of[first].ref, summary, remedy)
		serving := every(pods, func(pod *corev1.Pod) bool { return e.of[pod].ready() > 0 })
		onePerNode := strings.Contains(reason, "anti-affinity") || strings.Contains(reason, "free ports")
		switch {
		case strings.Contains(reason, "were unschedulable") && e.age(first.CreationTimestamp) < maintenance && serving:
			f.Severity, f.Remedy = Info, "Wait until the cordoned nodes are back."
		case e.singleNode() && serving && onePerNode:
			f.Severity, f.Remedy = Info, "One node has room for one replica. Scale it down, or add a node."
		case e.LastEvent(first, "TriggeredScaleUp") != nil && e.age(first.CreationTimestamp) < slow:
			f.Severity, f.Remedy = Info, "Wait: the autoscaler is adding a node."
		}
		e.cite(f, cluster.Pod.Ref(first), reason)
		for _, pod := range pods {
			f.affects(e.of[pod].ref)
		}
		e.explain(f, pods...)
		f.then(count(len(pods), "pod") + " Pending")
	}
}
