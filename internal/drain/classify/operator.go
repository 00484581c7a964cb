package classify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// OperatorPatience is how long an operator gets to release a pod, once the node's other pods have left.
const OperatorPatience = 3 * time.Minute

// obstacle is what keeps an operator from releasing a pod.
type obstacle struct {
	object v1alpha1.ObjectRef
	// fact is what the cluster shows, and remedy is what to do about it.
	fact, remedy string
}

// heldByOperator is the blocker of a pod whose operator decides when it may be evicted.
func (j *judge) heldByOperator(pod *corev1.Pod, a *Account, manager v1alpha1.ObjectRef) Blocker {
	b := Blocker{
		Class: HeldByOperator, Object: manager, WaitingCanHelp: true,
		Since:   cmp.Or(cluster.CordonedAt(j.node), j.history.Began, metav1.NewTime(j.Now)),
		Message: fmt.Sprintf("the operator of %s protects it with the PodDisruptionBudget %s", manager, a.Name),
	}
	remedy := "see what the operator waits for, in its log and with " + cluster.Describe(manager)
	if found := cmp.Or(j.failedSibling(pod, a, manager), j.knownObstacle(pod, manager)); found != nil {
		b.Object, b.Message, remedy = found.object, b.Message+"; "+found.fact, found.remedy
	}
	b.Next = Say(remedy).then(j.bypass("; or ", pod))
	return b
}

// failedSibling finds a pod of the same operator's object that is down on another node. An operator takes
// no second copy of the data away while one is missing.
func (j *judge) failedSibling(pod *corev1.Pod, a *Account, manager v1alpha1.ObjectRef) *obstacle {
	var found *obstacle
	for _, other := range j.Pods.In(pod.Namespace) {
		if !mayBeFailedSibling(other, j.request.Node) || !j.siblings(pod, other, a, manager) {
			continue
		}
		trouble, _ := j.lastingTrouble(other)
		if trouble == "" {
			continue
		}
		// Of an operator's many kinds of pod, one of the same kind is the most likely cause.
		if found == nil || sameApp(pod, other) {
			found = &obstacle{
				object: cluster.Pod.Ref(other),
				fact: fmt.Sprintf("%s on %s is down: %s", other.Name, cmp.Or(other.Spec.NodeName, "no node"),
					trouble),
				remedy: "fix that pod first: " + cluster.Describe(cluster.Pod.Ref(other)),
			}
		}
		if sameApp(pod, other) {
			break
		}
	}
	return found
}

func mayBeFailedSibling(pod *corev1.Pod, drained string) bool {
	present := !cluster.Finished(pod) && pod.DeletionTimestamp == nil
	return present && !cluster.Ready(pod) && pod.Spec.NodeName != drained && cluster.Job.Controller(pod) == nil
}

func (j *judge) siblings(pod, other *corev1.Pod, a *Account, manager v1alpha1.ObjectRef) bool {
	owner, _ := j.OperatorOf(other)
	if owner == manager || slices.Contains(a.Pods(), other) || Lineage(pod) == Lineage(other) {
		return true
	}
	// Rook gives each OSD a Deployment of its own, which a dump may lack.
	return !cluster.Custom(owner) && cluster.ReplicaSet.Controller(pod) != nil && sameApp(pod, other)
}

func sameApp(a, b *corev1.Pod) bool {
	return a.Labels["app"] != "" && a.Labels["app"] == b.Labels["app"]
}

// timeOperators ends the wait for operators that have had their time. That counts from when the other pods
// have left, since a storage operator releases its pod only after the users of its volumes.
func (j *judge) timeOperators() {
	evictable := slices.ContainsFunc(j.Tasks, func(t Task) bool { return t.Against == nil })
	leaving := slices.ContainsFunc(j.Blockers, func(b Blocker) bool { return b.Class == ShuttingDown })
	waited := j.age(cmp.Or(j.history.LastEviction, j.history.Began, cluster.CordonedAt(j.node), metav1.NewTime(j.Now)))
	late := !evictable && !leaving && waited >= OperatorPatience
	for at, b := range j.Blockers {
		switch {
		case b.Class != HeldByOperator:
		case late:
			j.Blockers[at].WaitingCanHelp = false
		default:
			j.Blockers[at].Next = Say("give the operator a few minutes; if it does not act, ").then(b.Next)
		}
	}
}
