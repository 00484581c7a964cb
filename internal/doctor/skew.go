package doctor

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/garboard/garboard/internal/cluster"
)

// minorOf is 0 for a text that is no version of Kubernetes.
func minorOf(text string) uint {
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 {
		return 0
	}
	return parsed.Minor()
}

// serverMinors are the minor versions of the API servers, in order: the one that answered, and those of their images.
func (e *exam) serverMinors() []uint {
	minors := []uint{minorOf(e.Version)}
	for _, pod := range e.componentPods(cluster.APIServer) {
		image, _, _ := strings.Cut(cluster.ImageOf(pod, cluster.APIServer), "@")
		minors = append(minors, minorOf(image[strings.LastIndex(image, ":")+1:]))
	}
	return slices.Sorted(slices.Values(where(minors, func(minor uint) bool { return minor > 0 })))
}

// allowedLag is how many minor versions a kubelet may be behind, by Kubernetes' version skew policy.
func allowedLag(kubelet uint) uint {
	if kubelet < 25 {
		return 2
	}
	return 3
}

func (e *exam) kubeletSkew() {
	servers := e.serverMinors()
	if len(servers) == 0 {
		e.skip("the source does not show the API server's version")
		return
	}
	oldest, newest := servers[0], servers[len(servers)-1]
	minor := func(node *corev1.Node) uint { return minorOf(node.Status.NodeInfo.KubeletVersion) }
	ahead := where(e.Nodes.All(), func(node *corev1.Node) bool { return minor(node) > oldest })
	e.reportSkew(ahead, fmt.Sprintf("newer than the API server's 1.%d", oldest),
		"Upgrade the control plane first, or put the kubelets back to its version.")
	behind := where(e.Nodes.All(), func(node *corev1.Node) bool {
		return minor(node) > 0 && minor(node)+allowedLag(minor(node)) < newest
	})
	e.reportSkew(behind, fmt.Sprintf("too old for the API server's 1.%d", newest),
		"Drain each of these nodes, and upgrade its kubelet. Do not upgrade the control plane further until then.")
}

func (e *exam) reportSkew(nodes []*corev1.Node, how, remedy string) {
	if len(nodes) == 0 {
		return
	}
	first := nodes[0]
	summary := fmt.Sprintf("The kubelet %s on %s is %s, which Kubernetes does not support",
		first.Status.NodeInfo.KubeletVersion, nodeNames(nodes), how)
	f := e.report(Warning, cluster.Node.Ref(first), summary, remedy)
	e.citeNodes(f, nodes, func(node *corev1.Node) string {
		return "its kubelet is " + node.Status.NodeInfo.KubeletVersion
	})
	for _, node := range nodes {
		// A kubelet that is newer can fail on APIs that the server does not have yet.
		if !cluster.NodeReady(node) && cluster.NodeReadiness(node).Status != corev1.ConditionUnknown {
			f.atLeast(Critical)
			e.cite(f, cluster.Node.Ref(node), cluster.NodeReadiness(node).Message)
			e.explain(f, e.strandedOn(node)...)
			e.lostNodes[node.Name] = f
		}
	}
}
