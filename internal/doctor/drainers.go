package doctor

import (
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
)

// Karpenter and Cluster API drain by rules of their own, so they can be held by pods that garboard drain would evict.

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

// reportUndisruptable reports the pods that keep Karpenter from removing a node which it has deleted.
func (e *exam) reportUndisruptable(node *corev1.Node) {
	if node.DeletionTimestamp == nil || e.age(*node.DeletionTimestamp) < maintenance {
		return
	}
	holding := where(e.PodsOn(node.Name), func(pod *corev1.Pod) bool {
		protected, _ := strconv.ParseBool(pod.Annotations[doNotDisrupt])
		return protected && !cluster.Finished(pod) && pod.DeletionTimestamp == nil
	})
	for _, pods := range groupBy(holding, e.ownerOf) {
		first := pods[0]
		f := e.findingOf(e.ownerOf(first))
		if f == nil || f.Check != e.check {
			f = e.report(Warning, e.ownerOf(first),
				"Karpenter cannot remove "+node.Name+", because "+cluster.Key(first)+" has the annotation "+
					doNotDisrupt,
				"When the pod may be interrupted, remove the annotation: "+
					kubectl(first.Namespace, "annotate", "pod", first.Name, doNotDisrupt+"-")+
					". To limit the wait on later nodes, set terminationGracePeriod in the NodePool.")
		}
		e.citeNodes(f, []*corev1.Node{node}, func(*corev1.Node) string {
			return "it has been deleting" + e.lasted(*node.DeletionTimestamp)
		})
		e.explain(f, pods...)
	}
}

// reportReturning reports the pods that come back to a deleting Machine's node, which its controller then never finds
// empty. It says whether there are any.
func (e *exam) reportReturning(machine ref, node string, deleted time.Time) bool {
	returned := where(e.PodsOn(node), func(pod *corev1.Pod) bool {
		staying := cluster.DaemonSet.Controller(pod) != nil || cluster.Mirror(pod)
		late := pod.CreationTimestamp.Sub(deleted) >= slow
		return late && !staying && classify.MayReturn(e.Snapshot, pod)
	})
	for _, pods := range groupBy(returned, e.ownerOf) {
		owner := e.ownerOf(pods[0])
		f := e.report(Critical, owner,
			machine.String()+" is stalled: the pods of "+owner.String()+" come back to "+node+" after each eviction",
			"Make sure that they neither tolerate "+corev1.TaintNodeUnschedulable+" nor name that node: "+
				kubectl(owner.Namespace, "edit", cluster.Resource(owner), owner.Name)+
				". Or leave them out of the drain with a MachineDrainRule. Deleting the pods does not help.")
		e.citePods(f, pods, func(*corev1.Pod) string { return "it came to " + node + " after the drain had begun" })
		f.affects(machine, cluster.Node.Named("", node))
		e.explain(f, pods...)
	}
	return len(returned) > 0
}
