package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// noRangeWords are those of flannel, Cilium, kube-router and kubenet on a node with no spec.podCIDR.
var noRangeWords = regexp.MustCompile(`(?i)pod ?cidr (is )?not (assigned|available|set)|lack of PodCIDR|` +
	`PodCIDR not set|No PodCIDR set`)

// rangeRefusal returns the controller-manager's event that it has no range for a node, or nil.
func (e *exam) rangeRefusal(node *corev1.Node) *corev1.Event {
	// A node's events are in the namespace default, and some have its name in place of its UID.
	for _, event := range e.Events.In(corev1.NamespaceDefault) {
		about := event.InvolvedObject
		if about.Kind == cluster.Node.Kind && about.Name == node.Name && strings.HasPrefix(event.Reason, "CIDR") {
			return event
		}
	}
	return nil
}

// nodeWithoutPodRange needs a sign that the range is missed, since many network plugins assign addresses themselves.
func (e *exam) nodeWithoutPodRange() {
	complaints := e.complaintsOf(noRangeWords)
	othersHave := slices.ContainsFunc(e.Nodes.All(), func(node *corev1.Node) bool { return node.Spec.PodCIDR != "" })
	var nodes, suffering []*corev1.Node
	for _, node := range e.Nodes.All() {
		if node.Spec.PodCIDR != "" || e.lostNodes[node.Name] != nil {
			continue
		}
		condition, networkDown := networkNotReady(node)
		named := noRangeWords.MatchString(condition.Message) || slices.ContainsFunc(complaints, func(c complaint) bool {
			return c.pod != nil && c.pod.Spec.NodeName == node.Name
		})
		refused := e.rangeRefusal(node) != nil
		troubled := networkDown || len(e.awaitingNetworkOn(node)) > 0
		settled := refused || e.age(node.CreationTimestamp) > passing
		if settled && (named || troubled && (refused || othersHave)) {
			suffering = append(suffering, node)
		} else if refused {
			nodes = append(nodes, node)
		}
	}
	if len(nodes)+len(suffering) > 0 {
		e.reportNoRange(append(suffering, nodes...), len(suffering) > 0, othersHave)
	}
}

// awaitingNetworkOn lists a node's pods that have long waited for their sandbox.
func (e *exam) awaitingNetworkOn(node *corev1.Node) []*corev1.Pod {
	return where(e.unexplained(e.PodsOn(node.Name)), func(pod *corev1.Pod) bool {
		return !pod.Spec.HostNetwork && cluster.WithoutSandbox(pod) && e.persists(pod) && !e.awaitsVolume(pod)
	})
}

func (e *exam) reportNoRange(nodes []*corev1.Node, suffering, othersHave bool) {
	f := e.findingAbout(controllerManagerLease)
	if f == nil {
		summary := "The controller-manager has given " + nodeNames(nodes) + " no pod range"
		f = e.report(Critical, cluster.Node.Ref(nodes[0]), summary+", because it allocates none",
			"Run kube-controller-manager with --allocate-node-cidrs=true and the --cluster-cidr of the network plugin.")
		if othersHave || e.rangeRefusal(nodes[0]) != nil {
			f.Summary = summary + ", because its --cluster-cidr is used up"
			f.Remedy = "Widen --cluster-cidr of kube-controller-manager, and the network plugin's range with it, " +
				"or delete Nodes that are gone. Each node takes one range of --node-cidr-mask-size."
		}
		if !suffering {
			f.Severity, f.Remedy = Warning, f.Remedy+" If the plugin assigns addresses itself, stop allocating ranges."
		}
	}
	e.citeNodes(f, nodes, func(node *corev1.Node) string {
		event := cmp.Or(e.rangeRefusal(node), &corev1.Event{})
		return strings.TrimSuffix("it has no spec.podCIDR: "+event.Message, ": ")
	})
	e.claim(f, e.unclaimed(e.complaintsOf(noRangeWords)))
	for _, node := range nodes {
		plugins := where(e.unexplained(e.PodsOn(node.Name)), func(pod *corev1.Pod) bool {
			return networkPlugin(pod) || e.failsOnlyWithoutRange(pod)
		})
		e.explainWorkloads(f, append(plugins, e.awaitingNetworkOn(node)...)...)
		e.lostNodes[node.Name] = f
	}
}

// failsOnlyWithoutRange says whether a pod fails while its siblings are ready on every node that has a pod range.
func (e *exam) failsOnlyWithoutRange(pod *corev1.Pod) bool {
	if !failing(pod) || e.of[pod] == nil {
		return false
	}
	ranged := where(e.of[pod].pods, func(sibling *corev1.Pod) bool {
		node := e.Nodes.Get("", sibling.Spec.NodeName)
		return node != nil && node.Spec.PodCIDR != ""
	})
	return len(ranged) > 0 && every(ranged, cluster.Ready)
}
