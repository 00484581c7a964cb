package doctor

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/reap/leftover"
)

// These say whether a check could apply to a cluster at all. One that could not is not listed as skipped.

func (e *exam) anyPod(match func(*corev1.Pod) bool) bool { return slices.ContainsFunc(e.pods, match) }

// anyNodeKey says whether a node has a label or an annotation whose key contains a text.
func (e *exam) anyNodeKey(part string) bool {
	return slices.ContainsFunc(e.Nodes.In(""), func(node *corev1.Node) bool {
		for _, keys := range []map[string]string{node.Labels, node.Annotations} {
			for key := range keys {
				if strings.Contains(key, part) {
					return true
				}
			}
		}
		return false
	})
}

// ofOpenShift says whether a namespace is one whose objects OpenShift's operators manage.
func ofOpenShift(namespace string) bool { return strings.HasPrefix(namespace, "openshift-") }

func (e *exam) isOpenShift() bool {
	return e.Count(cluster.OpenShiftVersion) > 0 || e.anyNodeKey("openshift.io/") ||
		e.anyPod(func(pod *corev1.Pod) bool { return ofOpenShift(pod.Namespace) })
}

func (e *exam) hasMachines() bool { return e.isOpenShift() || e.anyNodeKey("cluster.x-k8s.io/") }

func (e *exam) hasSecondaryNetworks() bool {
	return e.Count(cluster.Pool)+e.Count(cluster.NetworkAttachment) > 0 || e.anyPod(func(pod *corev1.Pod) bool {
		asks := pod.Annotations[cluster.AnnotationNetworks] != ""
		return asks || strings.Contains(pod.Name, "whereabouts") || e.AddressRefusal(pod) != nil
	})
}

func (e *exam) hasJobPods() bool {
	return e.anyPod(func(pod *corev1.Pod) bool {
		_, ofJob := leftover.JobName(pod)
		return ofJob
	})
}

func (e *exam) hasClaims() bool {
	return e.anyPod(func(pod *corev1.Pod) bool { return len(cluster.Claims(pod)) > 0 })
}

func (e *exam) hasPlanes() bool {
	return e.anyPod(func(pod *corev1.Pod) bool { return pod.Labels[partLabel] != "" || cluster.IsOperator(pod.Labels) })
}

// hasCordon is true if the nodes are not known.
func (e *exam) hasCordon() bool {
	return e.options.Node != "" || e.Count(cluster.Node) == 0 || slices.ContainsFunc(e.Nodes.In(""), leaving)
}

// showsControlPlane is false for a managed cluster, whose control plane is on none of its nodes.
func (e *exam) showsControlPlane() bool {
	return slices.ContainsFunc(e.Nodes.In(""), cluster.OnControlPlane)
}

func (e *exam) hasWaitingPods() bool { return e.anyPod(cluster.WithoutSandbox) }

func (e *exam) hasQuorums() bool { return len(e.quorums) > 0 }

func (e *exam) hasUnreadyPods() bool {
	return e.anyPod(func(pod *corev1.Pod) bool { return len(cluster.Troubled(pod)) > 0 })
}
