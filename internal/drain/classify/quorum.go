package classify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/guard"
)

// AnnotationTurn marks the one node of a quorum that a drain has taken out. kubectl uncordon leaves it
// behind, so it counts only while the node is cordoned, and with TurnWithCordon only under the same cordon.
const AnnotationTurn = "garboard.dev/quorum-turn"

// Its values say whether the drain that set it has a share in the cordon.
const (
	TurnWithCordon = "with-cordon"
	TurnAlone      = "held"
)

// HoldsTurn says whether a drain has taken a node out of its quorum.
func HoldsTurn(node *corev1.Node) bool {
	if node == nil || !node.Spec.Unschedulable || node.Annotations[AnnotationTurn] == "" {
		return false
	}
	// A dump has no field managers.
	if node.Annotations[AnnotationTurn] != TurnWithCordon || len(node.ManagedFields) == 0 {
		return true
	}
	cordoners := cluster.ManagersOf(node, "unschedulable")
	return slices.ContainsFunc(cluster.ManagersOf(node, AnnotationTurn), func(manager string) bool {
		return slices.Contains(cordoners, manager)
	})
}

// judgeQuorums holds the whole drain back until the node's quorums can do without it. It asks again
// at the end, since another member may have failed meanwhile.
func (j *judge) judgeQuorums() {
	if j.history.HasTurn && (!j.Done() || j.history.NodeUID == "") {
		return
	}
	if j.request.PodSelector != "" && !j.request.Maintenance {
		return
	}
	for _, q := range guard.Quorums(j.Snapshot) {
		seat, member := q.Seat(j.request.Node)
		if !member || q.Size < 2 {
			continue
		}
		held := j.quorumRefusal(q, seat)
		j.NeedsTurn = held == nil && !j.history.HasTurn
		if held == nil {
			continue
		}
		pod := cmp.Or(seat.Guard, seat.Mirror)
		// A guard's budget says the same, and the pods that wait for the turn say nothing.
		j.Tasks = nil
		j.Blockers = slices.DeleteFunc(j.Blockers, func(b Blocker) bool {
			return b.Class == GoesLast || pod != nil && b.Pod == cluster.Key(pod)
		})
		j.hold(pod, *held, false)
		return
	}
}

func (j *judge) quorumRefusal(q guard.Quorum, own guard.Seat) *Blocker {
	b := &Blocker{Class: QuorumAtRisk, Object: q.Ref, WaitingCanHelp: true}
	var (
		others int32
		out    []string
		turn   string
	)
	for _, seat := range q.Seats {
		node, trouble := j.Nodes.Get("", seat.Node), q.Trouble(j.Snapshot, seat)
		switch {
		case seat.Node == own.Node:
		case HoldsTurn(node) || j.predicting && slices.Contains(j.drainedBefore, seat.Node):
			turn = seat.Node
		case trouble == "":
			others++
		default:
			out = append(out, fmt.Sprintf("the member on %s is out: %s", seat.Node, trouble))
			if seat.Guard != nil {
				b.Since = cluster.PodCondition(seat.Guard, corev1.PodReady).LastTransitionTime
			}
			// Waiting helps only if the member itself seems well, and its guard may be about to return.
			open := node != nil && !node.Spec.Unschedulable
			recent := b.Since.IsZero() || j.age(b.Since) < settling
			b.WaitingCanHelp = b.WaitingCanHelp && seat.MemberTrouble(j.Snapshot) == "" && open && recent
		}
	}
	switch {
	case others >= q.Majority() && (turn == "" || q.Trouble(j.Snapshot, own) != ""):
		return nil
	case turn != "":
		b.Class, b.WaitingCanHelp = QuorumTurn, !slices.Contains(j.request.Alongside, turn)
		b.Message = fmt.Sprintf("members of %s go one at a time, and %s is out for a drain", q.Ref, turn) +
			presumption(q)
		b.Next = Say("finish the work there and " + kubectl("", "uncordon", turn) +
			"; `garboard drain NODE... -- COMMAND` takes them in turn")
		return b
	case j.givesUp(q, own):
		return nil
	}
	if missing := int(q.Size) - len(q.Seats); missing > 0 {
		out = append(out, fmt.Sprintf("%d cannot be found", missing))
	}
	b.WaitingCanHelp = b.WaitingCanHelp && len(q.Seats) > int(q.Majority())
	lack := fmt.Sprintf("%s needs %d of its %d members, and without this node it has %d",
		q.Ref, q.Majority(), q.Size, others)
	b.Message = strings.Join(append([]string{lack}, out...), "; ") + presumption(q)
	first := "bring the other members back first"
	if len(out) == 0 {
		first = "add a member first"
	}
	consent := Consent{DisableEviction: true, For: []string{q.MemberKey(own)}}
	b.Next = offer(first+"; or accept the loss of the quorum with ", consent)
	return b
}

// presumption ends a message about a quorum whose members are not pods.
func presumption(q guard.Quorum) string {
	if q.PresumedFrom == "" {
		return ""
	}
	if q.Majority() <= q.Size/2 {
		return "; with two control plane nodes and no etcd pod, Garboard presumes an external database; " +
			"if they do run etcd, stopping either stops the cluster"
	}
	return "; no pod runs etcd, so Garboard presumes a member on each node with the label " + q.PresumedFrom
}

// presumedQuorums warns that a Ready node is all that is known of a member.
func (j *judge) presumedQuorums() (warnings []Blocker) {
	for _, q := range guard.Quorums(j.Snapshot) {
		if _, member := q.Seat(j.request.Node); member && q.PresumedFrom != "" && q.Size > 1 {
			warnings = append(warnings, Blocker{
				Class: QuorumPresumed, Object: q.Ref,
				Message: "an etcd member counts as healthy if its node is Ready" + presumption(q),
				Next:    Say("check the members with `etcdctl endpoint health --cluster` before you stop this node"),
			})
		}
	}
	return warnings
}

// givesUp says whether the consent names the node's guard or member. Without a name it may be meant for some
// application's budget.
func (j *judge) givesUp(q guard.Quorum, own guard.Seat) bool {
	named := func(pod string) bool { return j.request.DisableEviction && slices.Contains(j.request.ConsentFor, pod) }
	return named(q.MemberKey(own)) || named(q.GuardKey(own.Node)) ||
		own.Mirror != nil && named(cluster.Key(own.Mirror))
}

// guardRefused explains a guard's budget by the quorum that it stands for.
func (j *judge) guardRefused(pod *corev1.Pod) *Blocker {
	name, isGuard := pod.Labels[guard.Label]
	if !isGuard {
		return nil
	}
	for _, q := range guard.Quorums(j.Snapshot) {
		if seat, _ := q.Seat(j.request.Node); seat.Guard == pod {
			if held := j.quorumRefusal(q, seat); held != nil {
				return held
			}
		}
	}
	return &Blocker{
		Class: QuorumAtRisk, Object: cluster.QuorumGuard.Named(pod.Namespace, name), WaitingCanHelp: true,
		Message: "the guards' PodDisruptionBudget allows no eviction",
		Next:    Say("see " + kubectl(pod.Namespace, "describe", "quorumguard", name)),
	}
}
