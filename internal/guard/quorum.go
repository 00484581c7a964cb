// Package guard makes drains respect a quorum of static pods. Each member gets a guard pod that reflects its
// readiness, and one PodDisruptionBudget covers the guards.
package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// Label is on each guard and budget, and holds the QuorumGuard's name.
const Label = "garboard.dev/quorum-guard"

// kubeadmEtcd is the quorum that is respected even where no QuorumGuard speaks for it.
var kubeadmEtcd = &v1alpha1.QuorumGuard{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem}}

func selector(g *v1alpha1.QuorumGuard) *metav1.LabelSelector {
	return cmp.Or(g.Spec.Selector, &metav1.LabelSelector{MatchLabels: map[string]string{"component": "etcd"}})
}

// Seat is the place of a member: a node, with whichever of these it has.
type Seat struct {
	Node          string
	Mirror, Guard *corev1.Pod
	// presumed means that only the node's label says that it has a member.
	presumed bool
}

// Quorum is a set of members that needs its majority.
type Quorum struct {
	Ref v1alpha1.ObjectRef
	// Guarded is false for kubeadm's etcd with no QuorumGuard.
	Guarded bool
	// PresumedFrom is the label of the members' nodes, if the members are no pods.
	PresumedFrom string
	Size         int32
	// Seats are in order of node.
	Seats []Seat

	mirrors int32
	// surplus are guards on nodes that no longer have a member.
	surplus []*corev1.Pod
}

// Majority is how many members must stay.
func (q Quorum) Majority() int32 {
	// Two control plane nodes mostly use a database outside the cluster, and then one of them is enough.
	if q.Size == 2 && q.PresumedFrom != "" && q.PresumedFrom != labelEtcd {
		return 1
	}
	return q.Size/2 + 1
}

// Seat returns the one on a node, if there is one.
func (q Quorum) Seat(node string) (Seat, bool) {
	at := slices.IndexFunc(q.Seats, func(seat Seat) bool { return seat.Node == node })
	if at < 0 {
		return Seat{}, false
	}
	return q.Seats[at], true
}

// GuardKey is NAMESPACE/NAME of a node's guard, whether or not it is there.
func (q Quorum) GuardKey(node string) string {
	g := &v1alpha1.QuorumGuard{ObjectMeta: metav1.ObjectMeta{Name: q.Ref.Name}}
	return q.Ref.Namespace + "/" + podName(g, node)
}

// MemberKey is the NAMESPACE/NAME by which a consent names a node's member.
func (q Quorum) MemberKey(seat Seat) string {
	switch {
	case q.Guarded:
		return q.GuardKey(seat.Node)
	case seat.Mirror != nil:
		return cluster.Key(seat.Mirror)
	}
	return q.Ref.Namespace + "/" + q.Ref.Name + "-" + seat.Node
}

// Quorums finds those of a cluster.
func Quorums(s *cluster.Snapshot) (all []Quorum) {
	for _, g := range s.QuorumGuards.All() {
		if g.DeletionTimestamp == nil {
			all = append(all, quorumOf(s, g))
		}
	}
	etcd := quorumOf(s, kubeadmEtcd)
	if etcd.Size == 0 {
		etcd = presumedQuorum(s)
	}
	if etcd.Size == 0 || slices.ContainsFunc(all, etcd.guardedBy) {
		return all
	}
	etcd.Guarded = false
	etcd.Ref = v1alpha1.ObjectRef{Kind: "Quorum", Namespace: metav1.NamespaceSystem, Name: "etcd"}
	return append(all, etcd)
}

// guardedBy says whether another quorum stands for the same members.
func (q Quorum) guardedBy(other Quorum) bool {
	return slices.ContainsFunc(other.Seats, func(seat Seat) bool {
		own, found := q.Seat(seat.Node)
		return found && (own.presumed || own.Mirror == seat.Mirror)
	})
}

// labelEtcd marks the nodes of k3s and RKE2 that run etcd.
const labelEtcd = "node-role.kubernetes.io/etcd"

// memberLabels mark the nodes that may run etcd, the most exact first.
var memberLabels = []string{labelEtcd, cluster.LabelControlPlane, cluster.LabelMaster}

// presumedQuorum is for a cluster whose etcd is no pod, as with k3s, Talos and kubespray.
func presumedQuorum(s *cluster.Snapshot) (q Quorum) {
	for _, label := range memberLabels {
		for _, node := range s.Nodes.In("") {
			if value, has := node.Labels[label]; has && value != "false" {
				q.Seats = append(q.Seats, Seat{Node: node.Name, presumed: true})
			}
		}
		if len(q.Seats) > 0 {
			q.PresumedFrom, q.Size = label, int32(len(q.Seats))
			break
		}
	}
	return q
}

func quorumOf(s *cluster.Snapshot, g *v1alpha1.QuorumGuard) Quorum {
	q, seats := Quorum{Ref: cluster.QuorumGuard.Ref(g), Guarded: true}, map[string]Seat{}
	for _, remembered := range g.Status.Guards {
		seats[remembered.Node] = Seat{}
	}
	for _, pod := range s.Pods.In(g.Namespace) {
		seat := seats[pod.Spec.NodeName]
		switch name, isGuard := pod.Labels[Label]; {
		case isGuard && name == g.Name && pod.Name == podName(g, pod.Spec.NodeName):
			seat.Guard = pod
		case isGuard && name == g.Name:
			q.surplus = append(q.surplus, pod)
			continue
		case cluster.Mirror(pod) && cluster.Selects(selector(g), pod.Labels):
			seat.Mirror = pod
			q.mirrors++
		default:
			continue
		}
		seats[pod.Spec.NodeName] = seat
	}
	q.Size = cmp.Or(g.Spec.Members, max(g.Status.Members, q.mirrors))
	for _, node := range slices.Sorted(maps.Keys(seats)) {
		seat := seats[node]
		seat.Node = node
		// A mirror pod can be missing while its member runs, so its seat is kept until others fill the quorum.
		if seat.Mirror != nil || q.mirrors < q.Size && !s.Nodes.Absent("", node) {
			q.Seats = append(q.Seats, seat)
		} else if seat.Guard != nil {
			q.surplus = append(q.surplus, seat.Guard)
		}
	}
	return q
}

// MemberTrouble says why a member seems not to serve, by all but its guard.
func (seat Seat) MemberTrouble(s *cluster.Snapshot) string {
	node := s.Nodes.Get("", seat.Node)
	switch {
	case s.Nodes.Absent("", seat.Node):
		return "its Node is missing"
	case node != nil && !cluster.NodeReady(node):
		return "its node is not ready"
	case seat.presumed:
	case seat.Mirror == nil:
		return "its mirror pod is missing"
	case !cluster.Ready(seat.Mirror):
		return fmt.Sprintf("its pod %s is not ready", seat.Mirror.Name)
	}
	return ""
}

// Trouble says why a member cannot be counted on. A guard asks its member, so its word comes first.
func (q Quorum) Trouble(s *cluster.Snapshot, seat Seat) string {
	node, trouble := s.Nodes.Get("", seat.Node), seat.MemberTrouble(s)
	switch {
	case !q.Guarded || node != nil && !cluster.NodeReady(node):
		return trouble
	case cluster.Ready(seat.Guard):
		return ""
	case seat.Guard != nil && seat.Guard.DeletionTimestamp == nil:
		why := cmp.Or(cluster.Failing(seat.Guard), seat.Guard.Status.Message)
		return cmp.Or(trouble, strings.TrimSuffix("its guard is not ready: "+why, ": "))
	case node != nil && node.Spec.Unschedulable:
		return "its node is cordoned and has no guard"
	}
	return cmp.Or(trouble, "it has no guard yet")
}

// Scopes are what Quorums needs.
func Scopes(s *cluster.Snapshot) []cluster.Scope {
	scopes := []cluster.Scope{{Kind: cluster.QuorumGuard}}
	for _, g := range append(s.QuorumGuards.All(), kubeadmEtcd) {
		scopes = append(scopes, scopesOf(s, g)...)
	}
	for _, label := range memberLabels {
		scopes = append(scopes, cluster.Scope{Kind: cluster.Node, Labels: label})
	}
	return scopes
}

func scopesOf(s *cluster.Snapshot, g *v1alpha1.QuorumGuard) []cluster.Scope {
	scopes := []cluster.Scope{{Kind: cluster.Pod, Namespace: g.Namespace, Labels: Label}}
	if members, err := metav1.LabelSelectorAsSelector(selector(g)); err == nil {
		scopes = append(scopes, cluster.Scope{Kind: cluster.Pod, Namespace: g.Namespace, Labels: members.String()})
	}
	for _, seat := range quorumOf(s, g).Seats {
		scopes = append(scopes, cluster.Scope{Kind: cluster.Node, Name: seat.Node})
	}
	return scopes
}
