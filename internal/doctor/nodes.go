package doctor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// manyNodes that fail in one way have one cause.
const manyNodes = 4

var networkWords = regexp.MustCompile(`(?i)NetworkPluginNotReady|NetworkReady=false|\bcni\b`)

func networkNotReady(node *corev1.Node) (corev1.NodeCondition, bool) {
	readiness := cluster.NodeReadiness(node)
	for _, condition := range node.Status.Conditions {
		unavailable := condition.Type == corev1.NodeNetworkUnavailable && condition.Status == corev1.ConditionTrue
		if unavailable && readiness.Status != corev1.ConditionUnknown {
			return condition, true
		}
	}
	return readiness, readiness.Status == corev1.ConditionFalse && networkWords.MatchString(readiness.Message)
}

// expectedAway is a node that has just joined, or is cordoned and has just gone for a reboot.
func (e *exam) expectedAway(node *corev1.Node) bool {
	readiness := cluster.NodeReadiness(node)
	joining := e.age(node.CreationTimestamp) < slow/2 && readiness.Status != corev1.ConditionUnknown
	if joining {
		return true
	}
	return leaving(node) && e.age(readiness.LastTransitionTime) < maintenance && e.drained(node)
}

// leaving says whether a node is cordoned, deleted, or marked for removal by an autoscaler.
func leaving(node *corev1.Node) bool {
	if node.Spec.Unschedulable || node.DeletionTimestamp != nil {
		return true
	}
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == "ToBeDeletedByClusterAutoscaler" || strings.HasPrefix(taint.Key, "karpenter.sh/disrupt")
	})
}

// drained says whether a node has no unfinished pod of a ReplicaSet or a StatefulSet.
func (e *exam) drained(node *corev1.Node) bool {
	return !slices.ContainsFunc(e.PodsOn(node.Name), func(pod *corev1.Pod) bool {
		replica := cluster.ReplicaSet.Controller(pod) != nil || cluster.StatefulSet.Controller(pod) != nil
		return replica && !cluster.Finished(pod)
	})
}

func (e *exam) nodeDown() {
	var lockedOut []*corev1.Node
	if e.options.runs("csr-pending") {
		lockedOut = e.lockedOutNodes()
	}
	down := where(e.Nodes.All(), func(node *corev1.Node) bool {
		_, network := networkNotReady(node)
		return !cluster.NodeReady(node) && cluster.NodeReadiness(node).Status != "" && !network &&
			e.lostNodes[node.Name] == nil && !slices.Contains(lockedOut, node)
	})
	for _, alike := range groupBy(down, func(node *corev1.Node) string {
		return fmt.Sprint(cluster.NodeReadiness(node).Status, cluster.NodeReadiness(node).Reason, e.expectedAway(node))
	}) {
		size := 1
		if len(alike) >= manyNodes {
			size = len(alike)
		}
		for nodes := range slices.Chunk(alike, size) {
			e.reportNodes(nodes)
		}
	}
}

func (e *exam) reportNodes(nodes []*corev1.Node) {
	first, readiness := nodes[0], cluster.NodeReadiness(nodes[0])
	summary := "The node " + first.Name + " has not been ready" + e.lasted(readiness.LastTransitionTime)
	f := e.report(Critical, cluster.Node.Ref(first), summary,
		"Look at its kubelet and container runtime: `journalctl -u kubelet` on the node.")
	if readiness.Status == corev1.ConditionUnknown {
		f.Summary = "The node " + first.Name + " has been silent" + e.lasted(readiness.LastTransitionTime)
		f.Remedy = "Bring the machine or its network back. If it is off for certain, release its pods with " +
			kubectl("", "taint", "node", first.Name, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute") + "."
	}
	if len(nodes) > 1 {
		f.Summary += ", and so have " + count(len(nodes)-1, "other")
	}
	if readiness.Status == corev1.ConditionFalse && readiness.Message != "" {
		f.Summary += ": " + plaintext.Cause(readiness.Message)
	}
	if readiness.Status == corev1.ConditionUnknown &&
		onAnniversary(readiness.LastTransitionTime.Time, first.CreationTimestamp) {
		f.Summary += ", probably because the kubelet's certificate has expired"
		f.Remedy = "It fell silent a whole number of years after it joined. Check the date of " +
			"/var/lib/kubelet/pki/kubelet-client-current.pem there, and give the kubelet a new kubeconfig."
	}
	if e.expectedAway(first) {
		f.Severity, f.Summary, f.Remedy = Info, f.Summary+", as is usual while a node joins or is maintained", "Wait."
	}
	stranded := 0
	for at, node := range nodes {
		f.affects(cluster.Node.Ref(node))
		if at < fewLines {
			condition := cluster.NodeReadiness(node)
			why := cmp.Or(condition.Message, condition.Reason)
			e.cite(f, cluster.Node.Ref(node), fmt.Sprintf("Ready is %s: %s", condition.Status, why))
		}
		pods := e.strandedOn(node)
		e.lostNodes[node.Name] = f
		stranded += len(pods)
		e.explain(f, pods...)
	}
	if stranded > 0 {
		f.then(count(stranded, "pod") + " stranded")
	}
}

// strandedOn lists the pods that a node which is down can neither run nor end.
func (e *exam) strandedOn(node *corev1.Node) []*corev1.Pod {
	return where(e.PodsOn(node.Name), func(pod *corev1.Pod) bool {
		return !cluster.Finished(pod) || pod.DeletionTimestamp != nil
	})
}
