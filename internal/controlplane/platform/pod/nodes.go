package pod

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// Nodes are the cluster's, in order of name.
type Nodes []corev1.Node

// SlimNode keeps what the operator reads of a node, so that a large cluster costs little memory.
func SlimNode(node *corev1.Node) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, Labels: node.Labels,
		},
		Spec: corev1.NodeSpec{Unschedulable: node.Spec.Unschedulable, Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{
			Addresses: node.Status.Addresses, Conditions: []corev1.NodeCondition{readiness(node)},
		},
	}
}

// SortedNodes sorts a list in place.
func SortedNodes(list []corev1.Node) Nodes {
	slices.SortFunc(list, func(a, b corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	return list
}

func (n Nodes) find(name string) *corev1.Node {
	byName := func(node corev1.Node, name string) int { return strings.Compare(node.Name, name) }
	if at, found := slices.BinarySearchFunc(n, name, byName); found {
		return &n[at]
	}
	return nil
}

// NodeChanged says whether a node has changed in a way that a plane must react to at once.
func NodeChanged(was, is *corev1.Node) bool {
	sameTaint := func(a, b corev1.Taint) bool { return a.MatchTaint(&b) }
	return !slices.EqualFunc(was.Spec.Taints, is.Spec.Taints, sameTaint) ||
		was.Spec.Unschedulable != is.Spec.Unschedulable || readiness(was).Status != readiness(is).Status
}

// readiness leaves out the heartbeat.
func readiness(node *corev1.Node) corev1.NodeCondition {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return corev1.NodeCondition{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}
		}
	}
	return corev1.NodeCondition{Type: corev1.NodeReady}
}

// downFor says how long a node has not been ready. The pods of one that is gone are collected by Kubernetes.
func (n Nodes) downFor(name string, now time.Time) time.Duration {
	if node := n.find(name); node != nil && readiness(node).Status != corev1.ConditionTrue {
		return now.Sub(readiness(node).LastTransitionTime.Time)
	}
	return 0
}

// removalTaints are what Karpenter and Cluster Autoscaler put on a node before they drain it. Neither cordons it.
var removalTaints = []string{"karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"}

// cordons says whether a node is about to be drained. It is false for pods that would be scheduled there all the same.
func cordons(node *corev1.Node, tolerations []corev1.Toleration) bool {
	if node == nil {
		return false
	}
	taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		return !slices.Contains(removalTaints, taint.Key)
	})
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return !cluster.Tolerates(tolerations, taints...)
}

// selects applies the plane's nodeSelector and its required node affinity.
func selects(pods v1alpha1.Pods, node *corev1.Node) bool {
	rules := nodeaffinity.NewRequiredNodeAffinity(pods.NodeSelector, pods.Affinity)
	// The host refuses a pod with a malformed rule, and that is then reported.
	matches, err := rules.Match(node)
	return matches || err != nil
}

// isMeantFor says whether a plane's pods could run on a node, were it ready and not being drained.
func isMeantFor(node *corev1.Node, pods v1alpha1.Pods) bool {
	lasting := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(taint corev1.Taint) bool {
		return strings.HasPrefix(taint.Key, "node.kubernetes.io/") || slices.Contains(removalTaints, taint.Key)
	})
	return selects(pods, node) && cluster.Tolerates(pods.Tolerations, lasting...)
}

// nodeState is a node's fitness for a new member, in the words of a message.
type nodeState string

const (
	nodeFree       nodeState = "free"
	nodeTaken      nodeState = "with a member"
	nodeNotReady   nodeState = "not ready"
	nodeCordoned   nodeState = "cordoned"
	nodeUnselected nodeState = "outside the nodeSelector or affinity"
	nodeTainted    nodeState = "tainted"
)

func stateOf(node *corev1.Node, pods v1alpha1.Pods, taken []string) nodeState {
	switch {
	case slices.Contains(taken, node.Name):
		return nodeTaken
	case readiness(node).Status != corev1.ConditionTrue:
		return nodeNotReady
	case cordons(node, pods.Tolerations):
		return nodeCordoned
	case !selects(pods, node):
		return nodeUnselected
	case !cluster.Tolerates(pods.Tolerations, node.Spec.Taints...):
		return nodeTainted
	}
	return nodeFree
}

// Capacity counts the nodes that could take a new member, and says why the others cannot. A member
// keeps its node while it is away or still ending. Free CPU and volumes are the scheduler's to judge.
func (n Nodes) Capacity(plane *state.Plane) (freeSlots int, reason string) {
	var taken []string
	unplaced := 0
	for _, member := range plane.Of(plan.Etcd) {
		switch {
		case member.Role == plan.Staged:
		case member.Node == "":
			unplaced++
		default:
			taken = append(taken, member.Node)
		}
	}
	counts := map[nodeState]int{}
	for at := range n {
		counts[stateOf(&n[at], plane.Spec.Pods, taken)]++
	}
	found := []string{fmt.Sprintf("%d %s", counts[nodeFree], nodeFree)}
	for _, s := range []nodeState{nodeTaken, nodeNotReady, nodeCordoned, nodeUnselected, nodeTainted} {
		if counts[s] > 0 {
			found = append(found, fmt.Sprintf("%d %s", counts[s], s))
		}
	}
	reason = "each member needs a node of its own, and the nodes are: " + strings.Join(found, ", ")
	return max(counts[nodeFree]-unplaced, 0), reason
}

// firstAddress prefers an address that is meant for use from outside.
func (n Nodes) firstAddress() string {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeInternalIP} {
		for at := range n {
			for _, address := range n[at].Status.Addresses {
				if address.Type == kind && readiness(&n[at]).Status == corev1.ConditionTrue {
					return address.Address
				}
			}
		}
	}
	return ""
}
