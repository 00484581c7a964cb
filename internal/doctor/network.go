package doctor

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// sandboxFailure is the kubelet's reason for a pod that has no sandbox yet, if it has given one.
func (e *exam) sandboxFailure(pod *corev1.Pod) string {
	if !cluster.WithoutSandbox(pod) || failing(pod) {
		return ""
	}
	if event := cmp.Or(e.LastEvent(pod, "FailedCreatePodSandBox"), e.LastEvent(pod, "NetworkNotReady")); event != nil {
		return event.Message
	}
	return ""
}

// persists says whether a pod has waited, or failed to get its sandbox, for longer than a start takes.
func (e *exam) persists(pod *corev1.Pod) bool {
	var tries int32
	for _, event := range e.EventsOf(pod) {
		if event.Reason == "FailedCreatePodSandBox" || event.Reason == "NetworkNotReady" {
			tries += max(event.Count, 1)
		}
	}
	scheduled := cmp.Or(cluster.PodCondition(pod, corev1.PodScheduled).LastTransitionTime, pod.CreationTimestamp)
	lost := cluster.PodCondition(pod, corev1.PodReadyToStartContainers).LastTransitionTime
	return tries > 3 || e.age(cmp.Or(lost, scheduled)) > passing
}

func networkPlugin(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil && strings.Contains(v.HostPath.Path, "/cni")
	})
}

// nodesWithoutSandboxes are those on which no pod of the pod network has had a sandbox for a while, with no volume
// to explain it. That is the only sign where events have expired, or were not collected.
func (e *exam) nodesWithoutSandboxes() (nodes []string) {
	waits := func(pod *corev1.Pod) bool {
		sandbox := cluster.PodCondition(pod, corev1.PodReadyToStartContainers)
		return sandbox.Status == corev1.ConditionFalse && e.persists(pod) && !failing(pod) && !e.awaitsVolume(pod)
	}
	for _, pods := range groupBy(where(e.unexplained(e.pods), waits), nodeOf) {
		networked := where(e.PodsOn(nodeOf(pods[0])), func(pod *corev1.Pod) bool {
			return !pod.Spec.HostNetwork && !cluster.Finished(pod) && pod.DeletionTimestamp == nil
		})
		// One workload alone may just as well lack a ConfigMap.
		workloads := groupBy(networked, func(pod *corev1.Pod) *workload { return e.of[pod] })
		if len(workloads) > 1 && every(networked, waits) {
			nodes = append(nodes, nodeOf(pods[0]))
		}
	}
	return nodes
}

func (e *exam) podNetworkDown() {
	if why := e.lacks(cluster.Event); why != "" {
		e.skip("only the conditions of nodes and pods were looked at: " + why)
	}
	var nodes []*corev1.Node
	broken := map[string]bool{}
	for _, node := range e.Nodes.All() {
		if _, down := networkNotReady(node); down && e.lostNodes[node.Name] == nil {
			nodes, broken[node.Name] = append(nodes, node), true
		}
	}
	for _, name := range e.nodesWithoutSandboxes() {
		broken[name] = true
	}
	waiting := where(e.unexplained(e.pods), func(pod *corev1.Pod) bool {
		if pod.Spec.HostNetwork {
			return false
		}
		if scheduled, stuck := cluster.Unschedulable(pod); stuck {
			return len(nodes) > 0 && nodesAway.MatchString(scheduled.Message)
		}
		if broken[pod.Spec.NodeName] {
			return true
		}
		return strings.Contains(strings.ToLower(e.sandboxFailure(pod)), "network") && e.persists(pod)
	})
	if len(nodes)+len(waiting) == 0 {
		return
	}
	for _, pod := range waiting {
		broken[pod.Spec.NodeName] = true
	}
	delete(broken, "")
	plugins := where(e.unexplained(e.pods), func(pod *corev1.Pod) bool {
		return broken[pod.Spec.NodeName] && networkPlugin(pod)
	})
	var subject ref
	remedy := "Install a network plugin, or look at its configuration in /etc/cni/net.d and its log on the node."
	switch {
	case len(plugins) > 0:
		subject = e.of[plugins[0]].ref
		remedy = "Fix the network plugin first: " + e.inspectCommand(plugins[0]) + "."
	case len(nodes) > 0:
		subject = cluster.Node.Ref(nodes[0])
	default:
		subject = cluster.Node.Named("", waiting[0].Spec.NodeName)
	}
	summary := "The pod network fails on " + count(len(broken), "node")
	if len(waiting) > 0 {
		summary += ", and " + are(len(waiting), "pod") + " waiting for it"
	}
	f := e.report(Critical, subject, summary, remedy)
	if len(nodes) == len(broken) && every(nodes, e.expectedAway) && !slices.ContainsFunc(plugins, failing) {
		f.Severity, f.Remedy = Info, "Wait."
		f.Summary = "The pod network has yet to start on " + count(len(nodes), "node") +
			" that joined or came back a moment ago"
	}
	e.citeTrouble(f, plugins)
	for at, node := range nodes {
		if condition, _ := networkNotReady(node); at < fewLines {
			e.cite(f, cluster.Node.Ref(node), cmp.Or(condition.Message, condition.Reason))
		}
		f.affects(cluster.Node.Ref(node))
	}
	e.citePods(f, where(waiting, cluster.WithoutSandbox), func(pod *corev1.Pod) string {
		since := cluster.PodCondition(pod, corev1.PodReadyToStartContainers).LastTransitionTime
		return cmp.Or(e.sandboxFailure(pod), "it has had no sandbox"+e.lasted(since))
	})
	e.explain(f, slices.Concat(plugins, waiting)...)
	f.then("no pod network on " + count(len(broken), "node"))
	f.then(count(len(waiting), "pod") + " cannot start")
}
