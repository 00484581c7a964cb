package doctor

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// uninitialized is the taint with which a kubelet registers, until a cloud controller manager has seen its node.
const uninitialized = "node.cloudprovider.kubernetes.io/uninitialized"

func cloudController(pod *corev1.Pod) bool {
	const name = "cloud-controller"
	return strings.Contains(pod.Name, name) || slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return strings.Contains(c.Image, name) || strings.Contains(c.Image, "cloud-provider")
	})
}

func (e *exam) nodeUninitialized() {
	nodes := where(e.Nodes.All(), func(node *corev1.Node) bool {
		tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == uninitialized })
		return tainted && e.age(node.CreationTimestamp) >= slow/2
	})
	if len(nodes) == 0 {
		return
	}
	f := e.causeOfUninitialized(nodes)
	e.citeNodes(f, nodes, func(node *corev1.Node) string {
		return "it has had the taint " + uninitialized + e.lasted(node.CreationTimestamp)
	})
	f.then(nodeNames(nodes) + " cannot take pods")
	f.Remedy += " Do not remove the taint by hand: the nodes would lack their addresses and zones."
	waiting := e.pendingForTaint(uninitialized)
	f.atLeast(e.severityFor(e.explainWorkloads(f, waiting...)))
}

// causeOfUninitialized returns the finding about the cloud controller manager, which it makes if there is none.
func (e *exam) causeOfUninitialized(nodes []*corev1.Node) *Finding {
	controllers := where(e.pods, cloudController)
	summary := "No cloud controller manager has initialized " + nodeNames(nodes)
	if len(controllers) == 0 {
		return e.report(Warning, cluster.Node.Ref(nodes[0]), summary,
			"Install the cloud's controller manager, or start the kubelets without --cloud-provider=external.")
	}
	first := controllers[0]
	if slices.ContainsFunc(controllers, cluster.Ready) {
		return e.report(Warning, cluster.Node.Ref(nodes[0]), summary,
			"See why it does not find them: "+kubectl(first.Namespace, "logs", first.Name)+".")
	}
	if f := e.sharedCause(controllers); f != nil {
		return f
	}
	f := e.report(Warning, e.ownerOf(first), summary+": "+e.trouble(first), "Fix its pod: "+e.inspectCommand(first)+".")
	e.citeTrouble(f, controllers)
	e.explain(f, controllers...)
	return f
}
