package guard

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

type verb string

const (
	create verb = "create"
	update verb = "update"
	remove verb = "remove"
	// evict lets the budget judge between the operator and a drain at the same moment.
	evict verb = "evict"
)

type step struct {
	verb verb
	// object is as it is wanted, and before, for an update, as it is.
	object, before client.Object
	why            string
}

func (s step) String() string { return string(s.verb) + " " + s.object.GetName() + ": " + s.why }

// plan returns the steps towards one guard on each member's node, under a budget. The budget always goes first.
func plan(s *cluster.Snapshot, g *v1alpha1.QuorumGuard, image string) []step {
	q, budget := quorumOf(s, g), s.Budgets.Get(g.Namespace, budgetName(g))
	if steps := planBudget(g, q, budget); len(steps) > 0 {
		return steps
	}
	var steps, rolling []step
	for _, pod := range q.surplus {
		if pod.DeletionTimestamp == nil {
			steps = append(steps, step{verb: remove, object: pod, why: "it stands for no member"})
		}
	}
	atRest := true
	for _, seat := range q.Seats {
		node, pod, wanted := s.Nodes.Get("", seat.Node), seat.Guard, newPod(g, budget, seat.Node, image)
		open := node != nil && !node.Spec.Unschedulable
		atRest = atRest && open && settled(pod)
		switch {
		case pod == nil && open:
			steps = append(steps, step{verb: create, object: wanted, why: "the member has no guard"})
		case pod == nil || pod.DeletionTimestamp != nil:
		case cluster.Finished(pod):
			// A kubelet that rejects it, as when its port is taken, would reject the next at once.
			if s.Now.Sub(pod.CreationTimestamp.Time) > 15*time.Second {
				steps = append(steps, step{verb: remove, object: pod, why: "it has ended"})
			}
		case !equality.Semantic.DeepEqual(pod.OwnerReferences, wanted.OwnerReferences):
			adopted := pod.DeepCopy()
			adopted.OwnerReferences = wanted.OwnerReferences
			steps = append(steps, step{verb: update, object: adopted, before: pod, why: "its owners have changed"})
		default:
			renewal, due := renew(pod, wanted)
			switch {
			case !due:
			case cluster.Ready(pod):
				rolling = append(rolling, renewal)
			case renewal.verb == update:
				steps = append(steps, renewal)
			case open && cluster.NodeReady(node):
				// The old spec may be why no guard is ready, and then the budget would refuse every eviction.
				steps = append(steps, step{verb: remove, object: pod, why: "it is not ready, and its spec has changed"})
			}
		}
	}
	if atRest && len(steps) == 0 && len(rolling) > 0 && len(q.Seats) >= int(q.Size) {
		// With two members the budget allows no eviction at all.
		if rolling[0].verb == evict && q.Size == 2 {
			rolling[0].verb = remove
		}
		return rolling[:1]
	}
	return steps
}

func planBudget(g *v1alpha1.QuorumGuard, q Quorum, found *policyv1.PodDisruptionBudget) []step {
	wanted := newBudget(g, q.Majority())
	switch {
	case q.Size == 0 || q.Size == 1 && found == nil:
		return nil
	case q.Size == 1:
		return []step{{verb: remove, object: found, why: "one member has no quorum to keep"}}
	case found == nil:
		return []step{{verb: create, object: wanted, why: "the guards have no budget"}}
	case equality.Semantic.DeepEqual(found.Spec, wanted.Spec) &&
		equality.Semantic.DeepEqual(found.OwnerReferences, wanted.OwnerReferences):
		return nil
	}
	updated := found.DeepCopy()
	updated.Spec, updated.OwnerReferences = wanted.Spec, wanted.OwnerReferences
	return []step{{verb: update, object: updated, before: found, why: "it must ask for a majority of the members"}}
}

// renew changes an image in place, so that the node is never without its guard.
func renew(pod, wanted *corev1.Pod) (_ step, due bool) {
	if pod.Annotations[annotationTemplate] != wanted.Annotations[annotationTemplate] {
		return step{verb: evict, object: pod, why: "its spec has changed"}, true
	}
	// Admission may have rewritten the image, so the one that was asked for is kept beside it.
	if pod.Annotations[annotationImage] == wanted.Annotations[annotationImage] {
		return step{}, false
	}
	updated := pod.DeepCopy()
	updated.Annotations[annotationImage] = wanted.Annotations[annotationImage]
	updated.Annotations[annotationReplaces] = guardContainer(pod).ContainerID
	for at, container := range updated.Spec.Containers {
		if container.Name == containerName {
			updated.Spec.Containers[at].Image = wanted.Annotations[annotationImage]
		}
	}
	return step{verb: update, object: updated, before: pod, why: "the operator has another image"}, true
}

func guardContainer(pod *corev1.Pod) corev1.ContainerStatus {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == containerName {
			return container
		}
	}
	return corev1.ContainerStatus{}
}

// settled is false while a guard is ready only by the container that is about to be replaced.
func settled(pod *corev1.Pod) bool {
	if !cluster.Ready(pod) {
		return false
	}
	replaced := pod.Annotations[annotationReplaces]
	return replaced == "" || replaced != guardContainer(pod).ContainerID
}
