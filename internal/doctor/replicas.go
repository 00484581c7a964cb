package doctor

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/garboard/garboard/internal/cluster"
)

// spreading says what a pod asks of the scheduler to keep it from its like.
func spreading(pod *corev1.Pod) string {
	var anti corev1.PodAntiAffinity
	if pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAntiAffinity != nil {
		anti = *pod.Spec.Affinity.PodAntiAffinity
	}
	switch {
	case len(anti.RequiredDuringSchedulingIgnoredDuringExecution) > 0:
		return "its required anti-affinity does not keep it from the others"
	case len(anti.PreferredDuringSchedulingIgnoredDuringExecution) > 0:
		return "its anti-affinity is only preferred"
	case len(pod.Spec.TopologySpreadConstraints) > 0:
		return "its spread constraints have allowed it"
	}
	return "it has no anti-affinity"
}

// meantTogether is a pod that asks for the node of its like.
func meantTogether(pod *corev1.Pod) bool {
	affinity := pod.Spec.Affinity
	if affinity == nil || affinity.PodAffinity == nil {
		return false
	}
	required := affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	return slices.ContainsFunc(required, func(term corev1.PodAffinityTerm) bool {
		return term.TopologyKey == corev1.LabelHostname && cluster.Selects(term.LabelSelector, pod.Labels)
	})
}

// elsewhere says whether a pod is allowed on another node, and whether one of those could take it now.
func (e *exam) elsewhere(pod *corev1.Pod) (allowed, open bool) {
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	for _, node := range e.Nodes.In("") {
		// Kubernetes' own taints come and go with the node's state.
		lasting := where(node.Spec.Taints, func(taint corev1.Taint) bool {
			return !strings.HasPrefix(taint.Key, "node.kubernetes.io/")
		})
		wanted, _ := affinity.Match(node)
		if node.Name == pod.Spec.NodeName || !wanted || !cluster.Tolerates(pod.Spec.Tolerations, lasting...) {
			continue
		}
		if schedulable(node) {
			return true, true
		}
		allowed = true
	}
	return allowed, false
}

var replicatedKinds = []string{
	cluster.Deployment.Kind, cluster.StatefulSet.Kind, cluster.ReplicaSet.Kind, "ReplicationController",
}

func (e *exam) replicasColocated() {
	e.skipPartial()
	inQuorum := map[ref]bool{}
	for _, q := range e.quorums {
		inQuorum[q.subject] = true
	}
	for _, w := range e.workloads {
		first := w.pods[0]
		if !slices.Contains(replicatedKinds, w.ref.Kind) || len(w.pods) < 2 || inQuorum[w.ref] {
			continue
		}
		if w.ready() < len(w.pods) || len(groupBy(w.pods, nodeOf)) > 1 {
			continue
		}
		rolling := len(groupBy(w.pods, func(pod *corev1.Pod) string { return cluster.Owner(pod).Name })) > 1
		if !e.Pods.Full(w.ref.Namespace) || rolling || len(w.pods) != e.wanted(w) || meantTogether(first) {
			continue
		}
		allowed, open := e.elsewhere(first)
		if !allowed {
			continue
		}
		summary := fmt.Sprintf("All %d replicas of %s are on %s, and go down with it",
			len(w.pods), w.ref, first.Spec.NodeName)
		f := e.report(Warning, w.ref, summary,
			"Give it a required podAntiAffinity or a topologySpreadConstraint on kubernetes.io/hostname.")
		if owner, operated := e.OperatorOf(first); operated {
			f.Remedy = "Set a required podAntiAffinity in " + owner.String() + ", whose operator manages it."
		}
		if cluster.Deployment.Is(w.ref) && ofOpenShift(w.ref.Namespace) {
			f.Severity, f.Remedy = Info, "One of OpenShift's operators manages it, and would undo a change."
		}
		f.Remedy += " To spread it now: " + kubectl(w.ref.Namespace, "delete", "pod", w.pods[len(w.pods)-1].Name) + "."
		if !open {
			f.Severity, f.Summary = Info, f.Summary+"; its other nodes are cordoned or not ready"
		}
		e.citePods(f, w.pods[:1], func(pod *corev1.Pod) string {
			return fmt.Sprintf("%d of %d are on its node, and %s", len(w.pods), len(w.pods), spreading(pod))
		})
		if e.Budgets.Full(w.ref.Namespace) && !e.budgeted(first) {
			e.cite(f, w.ref, "it has no PodDisruptionBudget, so one drain evicts them all at once")
		}
		for _, pod := range w.pods {
			f.affects(cluster.Pod.Ref(pod))
		}
	}
}
