package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/condition"
)

var (
	budgetKind = metav1.GroupKind{Group: cluster.Budget.Group, Kind: cluster.Budget.Kind}
	podKind    = metav1.GroupKind{Kind: cluster.Pod.Kind}
)

// describe returns the status for what is observed.
func describe(s *cluster.Snapshot, g *v1alpha1.QuorumGuard, image string) v1alpha1.QuorumGuardStatus {
	q, budget := quorumOf(s, g), s.Budgets.Get(g.Namespace, budgetName(g))
	status := v1alpha1.QuorumGuardStatus{
		ObservedGeneration: g.Generation,
		Conditions:         slices.Clone(g.Status.Conditions),
		Members:            q.Size,
		Inventory:          slices.Clone(g.Status.Inventory),
	}
	for _, kind := range []metav1.GroupKind{budgetKind, podKind} {
		if !slices.Contains(status.Inventory, kind) {
			status.Inventory = append(status.Inventory, kind)
		}
	}
	if q.Size > 1 {
		status.MinAvailable = q.Majority()
	}
	var (
		ready, unguarded, outdated int32
		troubles                   []string
	)
	for _, seat := range q.Seats {
		trouble := q.Trouble(s, seat)
		entry := v1alpha1.GuardStatus{
			Node: seat.Node, Ready: trouble == "", Message: cmp.Or(trouble, seat.MemberTrouble(s)),
		}
		if seat.Mirror != nil {
			entry.Member = seat.Mirror.Name
		}
		if entry.Ready {
			ready++
		}
		if entry.Message != "" {
			troubles = append(troubles, "the member on "+seat.Node+": "+entry.Message)
		}
		if node := s.Nodes.Get("", seat.Node); seat.Guard == nil && node != nil && !node.Spec.Unschedulable {
			unguarded++
		} else if seat.Guard != nil {
			_, due := renew(seat.Guard, newPod(g, budget, seat.Node, image))
			if due || cluster.Ready(seat.Guard) && !settled(seat.Guard) {
				outdated++
			}
		}
		status.Guards = append(status.Guards, entry)
	}
	status.Ready = fmt.Sprintf("%d/%d", ready, q.Size)

	set := condition.Setter{Conditions: &status.Conditions, Generation: g.Generation}.Set
	switch {
	case q.Size == 0:
		set(v1alpha1.Available, false, "NoMembers", "there is nothing to guard")
	case unguarded > 0 || q.Size > 1 && budget == nil:
		set(v1alpha1.Available, false, "Unguarded", "the PodDisruptionBudget or a guard has yet to be created")
	case ready < q.Majority():
		set(v1alpha1.Available, false, "NoMajority",
			status.Ready+" guards are ready, so every member's node is refused")
	default:
		set(v1alpha1.Available, true, "Guarding", status.Ready+" guards are ready")
	}
	if outdated > 0 {
		set(v1alpha1.Progressing, true, "Rolling",
			"guards are renewed one at a time, while all are ready and no member's node is cordoned")
	} else {
		set(v1alpha1.Progressing, false, "AsSpecified", "")
	}
	reason, message := degradation(g, q, troubles)
	set(v1alpha1.Degraded, reason != "", cmp.Or(reason, "AsSpecified"), message)
	return status
}

func degradation(g *v1alpha1.QuorumGuard, q Quorum, troubles []string) (reason, message string) {
	members, err := metav1.LabelSelectorAsSelector(selector(g))
	switch {
	case err != nil:
		return "InvalidSpec", "spec.selector: " + err.Error()
	case q.Size == 0:
		return "NoMembers", fmt.Sprintf("no mirror pod in %s matches %q", g.Namespace, members)
	case q.mirrors < q.Size:
		seen := fmt.Sprintf("%d of %d members are seen (the size falls once each of them reports that, "+
			"or if you set spec.members)", q.mirrors, q.Size)
		return "MemberMissing", strings.Join(append([]string{seen}, troubles...), "; ")
	case q.mirrors > q.Size:
		return "MoreMembers", fmt.Sprintf(
			"%d members are seen and spec.members is %d, so the budget may not keep a majority", q.mirrors, q.Size)
	case len(q.Seats) < int(q.mirrors):
		return "MembersShareNode", fmt.Sprintf(
			"%d members are on %d nodes, and each node counts as one", q.mirrors, len(q.Seats))
	case len(troubles) > 0:
		return "MemberOut", strings.Join(troubles, "; ")
	}
	return "", ""
}
