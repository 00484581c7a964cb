package objects

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// place adds Garboard's rules of scheduling to the user's, which the pod has already.
func (b Builder) place(pod *corev1.Pod, i state.Instance, pods v1alpha1.Pods) {
	peers := &metav1.LabelSelector{MatchLabels: b.Selector(i.Part)}
	spread(pod, pods, peers)
	if i.Revision != "" {
		// In a roll, the old instances are about to leave their zones.
		successors := labels.Merge(peers.MatchLabels, labels.Set{LabelRevision: i.Revision})
		preferApart(pod, 100, corev1.LabelTopologyZone, &metav1.LabelSelector{MatchLabels: successors})
		preferApart(pod, 50, corev1.LabelHostname, &metav1.LabelSelector{MatchLabels: successors})
	}
	// A staged member may go anywhere. The scheduler counts a pod that is terminating, as it does a learner.
	if i.Part == plan.Etcd && i.Role != plan.Staged {
		requireOwnNode(pod, peers)
		b.avoidMembersNodes(pod, i.Name)
	}
	for _, peer := range b.Plane.Of(i.Part) {
		if move := peer.Relocating; move != nil && move.Key != "" && !i.EverReady {
			pod.Annotations[AnnotationSucceeds] = peer.Name
			requireNodes(pod, corev1.NodeSelectorRequirement{
				Key: move.Key, Operator: corev1.NodeSelectorOpIn, Values: move.Values,
			})
		}
	}
}

// spread keeps a pod away from its peers, where the nodes allow that.
func spread(pod *corev1.Pod, pods v1alpha1.Pods, peers *metav1.LabelSelector) {
	preferApart(pod, 100, corev1.LabelTopologyZone, peers)
	preferApart(pod, 50, corev1.LabelHostname, peers)
	for _, constraint := range pods.TopologySpreadConstraints {
		constraint.LabelSelector = cmp.Or(constraint.LabelSelector, peers)
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, constraint)
	}
}

// orNew fills a nil pointer with a zero value, and returns what it points to.
func orNew[T any](pointer **T) *T {
	if *pointer == nil {
		*pointer = new(T)
	}
	return *pointer
}

func preferApart(pod *corev1.Pod, weight int32, topology string, others *metav1.LabelSelector) {
	rules := orNew(&orNew(&pod.Spec.Affinity).PodAntiAffinity)
	term := corev1.PodAffinityTerm{TopologyKey: topology, LabelSelector: others}
	rules.PreferredDuringSchedulingIgnoredDuringExecution = append(
		rules.PreferredDuringSchedulingIgnoredDuringExecution,
		corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: term})
}

func requireOwnNode(pod *corev1.Pod, others *metav1.LabelSelector) {
	rules := orNew(&orNew(&pod.Spec.Affinity).PodAntiAffinity)
	rules.RequiredDuringSchedulingIgnoredDuringExecution = append(rules.RequiredDuringSchedulingIgnoredDuringExecution,
		corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: others})
}

// requireNodes narrows each of the user's terms, since a node has to match only one of those.
func requireNodes(pod *corev1.Pod, requirement corev1.NodeSelectorRequirement) {
	selector := orNew(&orNew(&orNew(&pod.Spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution)
	if len(selector.NodeSelectorTerms) == 0 {
		selector.NodeSelectorTerms = []corev1.NodeSelectorTerm{{}}
	}
	for at := range selector.NodeSelectorTerms {
		term := &selector.NodeSelectorTerms[at]
		term.MatchExpressions = append(term.MatchExpressions, requirement)
	}
}

// avoidMembersNodes leaves room for a member that is away, and may be able to return only to the node that
// it had. It is a preference, because Karpenter adds no node for a pod that requires or excludes nodes by name.
func (b Builder) avoidMembersNodes(pod *corev1.Pod, self string) {
	var reserved []corev1.NodeSelectorRequirement
	for _, other := range b.Plane.Of(plan.Etcd) {
		if other.Node != "" && other.Role != plan.Staged && other.Name != self {
			reserved = append(reserved, corev1.NodeSelectorRequirement{
				Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{other.Node},
			})
		}
	}
	if len(reserved) == 0 {
		return
	}
	rules := orNew(&orNew(&pod.Spec.Affinity).NodeAffinity)
	rules.PreferredDuringSchedulingIgnoredDuringExecution = slices.Insert(
		rules.PreferredDuringSchedulingIgnoredDuringExecution, 0,
		corev1.PreferredSchedulingTerm{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchFields: reserved}})
}
