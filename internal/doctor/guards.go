package doctor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/guard"
)

// orphaned says why nothing keeps a guard. Having no owner is not enough: some operators make theirs so.
func (e *exam) orphaned(pod *corev1.Pod) string {
	if owner := cluster.QuorumGuard.Controller(pod); owner != nil {
		found := e.QuorumGuards.Get(pod.Namespace, owner.Name)
		replaced := found != nil && !cluster.SameUID(found.UID, owner.UID)
		if e.QuorumGuards.Unserved || e.QuorumGuards.Absent(pod.Namespace, owner.Name) || replaced {
			return "its QuorumGuard " + owner.Name + " has gone"
		}
		return ""
	}
	if len(pod.OwnerReferences) > 0 {
		return ""
	}
	if _, ours := pod.Labels[guard.Label]; ours {
		return "it was orphaned by its QuorumGuard"
	}
	for _, q := range e.quorums {
		if q.guards && q.subject.Namespace == pod.Namespace && q.subject.Kind == cluster.Deployment.Kind {
			return "it is pinned to its node with no owner, while " + q.subject.String() +
				" does the same work, as after a downgrade"
		}
	}
	guarded := slices.ContainsFunc(e.PodsOn(pod.Spec.NodeName), func(other *corev1.Pod) bool {
		return other.Namespace == pod.Namespace && cluster.Mirror(other)
	})
	// A static pod has no mirror for a moment while it is replaced, and its guard is unready then.
	if e.Pods.Full(pod.Namespace) && !guarded && e.age(readinessChanged(pod)) > slow {
		return "its node has no static pod for it to guard"
	}
	return ""
}

func (e *exam) guardOrphaned() {
	for _, q := range where(e.quorums, func(q *quorum) bool { return q.guards }) {
		if q.subject.Kind == cluster.QuorumGuard.Kind && e.lacks(cluster.QuorumGuard) != "" {
			e.skip(e.lacks(cluster.QuorumGuard))
		}
		left := where(q.voters, func(pod *corev1.Pod) bool { return e.orphaned(pod) != "" })
		if len(left) == 0 {
			continue
		}
		first, remove := left[0], []string{"delete", "pod"}
		for _, pod := range left {
			remove = append(remove, pod.Name)
		}
		summary := are(len(left), "guard pod") +
			" left that nothing recreates, so the PodDisruptionBudget will block a drain for good"
		remedy := "Delete their PodDisruptionBudget first, if nothing else uses it, and then the pods: " +
			kubectl(first.Namespace, remove...) + "."
		f := e.report(Warning, cluster.Pod.Ref(first), summary, remedy)
		e.citePods(f, left, e.orphaned)
		e.explain(f, left...)
		for _, budget := range e.Budgets.In(first.Namespace) {
			if cluster.Selects(budget.Spec.Selector, first.Labels) {
				f.affects(cluster.Budget.Ref(budget))
			}
		}
	}
}
