package doctor

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// pressure is a resource that a kubelet evicts pods for.
type pressure struct {
	condition               corev1.NodeConditionType
	taint, resource, remedy string
}

var pressures = []pressure{
	{
		corev1.NodeDiskPressure, corev1.TaintNodeDiskPressure, "disk space",
		"Free or add disk space or inodes for the kubelet and the container runtime: see `df -h` and `df -i` there.",
	},
	{
		corev1.NodeMemoryPressure, corev1.TaintNodeMemoryPressure, "memory",
		"Give the node's largest pods memory requests and limits that match their use, or add memory.",
	},
	{
		corev1.NodePIDPressure, corev1.TaintNodePIDPressure, "process IDs",
		"Find the pod that leaks processes, and set podPidsLimit in the kubelet's configuration.",
	},
}

func (e *exam) nodePressure() {
	for _, p := range pressures {
		pressed := where(e.Nodes.All(), func(node *corev1.Node) bool {
			return cluster.NodeCondition(node, p.condition).Status == corev1.ConditionTrue &&
				e.lostNodes[node.Name] == nil
		})
		if len(pressed) > 0 {
			e.reportPressure(p, pressed)
		}
	}
}

func (e *exam) reportPressure(p pressure, nodes []*corev1.Node) {
	summary := "The kubelet on " + nodeNames(nodes) + " is short of " + p.resource + ", so it evicts and refuses pods"
	f := e.report(Warning, cluster.Node.Ref(nodes[0]), summary, p.remedy)
	e.citeNodes(f, nodes, func(node *corev1.Node) string {
		condition := cluster.NodeCondition(node, p.condition)
		return string(p.condition) + " has been True" + e.lasted(condition.LastTransitionTime)
	})
	var evicted []*corev1.Pod
	for _, node := range nodes {
		evicted = append(evicted, where(e.PodsOn(node.Name), func(pod *corev1.Pod) bool {
			return pod.Status.Reason == "Evicted"
		})...)
		if !cluster.NodeReady(node) {
			e.lostNodes[node.Name] = f
			f.atLeast(Critical)
			e.explain(f, e.strandedOn(node)...)
		}
	}
	e.citePods(f, evicted[:min(len(evicted), 1)], func(pod *corev1.Pod) string { return pod.Status.Message })
	e.explain(f, evicted...)
	kept := e.pendingForTaint(p.taint)
	e.citePods(f, kept[:min(len(kept), 1)], e.trouble)
	f.atLeast(e.severityFor(e.explainWorkloads(f, kept...)))
}
