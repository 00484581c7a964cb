package classify

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/guard"
)

// Comeback follows a node after its maintenance.
type Comeback struct {
	// Before is the cluster as it was before the command, or nil for a run that is resumed.
	Before *cluster.Snapshot
	// heartbeat is the version of the node's Lease at the first look.
	heartbeat string
}

// Lacks says why the node may not be uncordoned yet. A node that has just gone down stays Ready for
// most of a minute, so its kubelet must also have been heard since the first look.
func (c *Comeback) Lacks(s *cluster.Snapshot, name string) string {
	lease := s.Leases.Get(corev1.NamespaceNodeLease, name)
	if lease != nil {
		c.heartbeat = cmp.Or(c.heartbeat, lease.ResourceVersion)
	}
	switch node := s.Nodes.Get("", name); {
	case node == nil:
		return "the Node is missing"
	case !cluster.NodeReady(node):
		return "the node is not Ready: " + cluster.NodeReadiness(node).Message
	case lease != nil && lease.ResourceVersion == c.heartbeat:
		return "its kubelet has not been heard since the command"
	}
	if lacks := c.memberLacks(s, name); lacks != "" {
		return lacks
	}
	return quorumLacks(s, name, func(_ guard.Quorum, seat guard.Seat) string { return seat.MemberTrouble(s) })
}

// memberLacks is for a mirror pod that has gone, or that still shows how it was before a reboot.
func (c *Comeback) memberLacks(s *cluster.Snapshot, name string) string {
	if c.Before == nil || c.Before.Nodes.Get("", name) == nil {
		return ""
	}
	rebooted := c.Before.Nodes.Get("", name).Status.NodeInfo.BootID != s.Nodes.Get("", name).Status.NodeInfo.BootID
	for _, q := range guard.Quorums(c.Before) {
		seat, _ := q.Seat(name)
		if seat.Mirror == nil {
			continue
		}
		now := s.Pods.Get(seat.Mirror.Namespace, seat.Mirror.Name)
		if now == nil || rebooted && sameContainers(now, seat.Mirror) {
			return "its member " + seat.Mirror.Name + " has not started again"
		}
	}
	return ""
}

func sameContainers(a, b *corev1.Pod) bool {
	return slices.EqualFunc(cluster.Containers(a), cluster.Containers(b), func(a, b corev1.ContainerStatus) bool {
		return a.ContainerID == b.ContainerID
	})
}

// GuardLacks says why an uncordoned node's quorums are not whole. A guard can come back, and ask its member, only
// once its node is uncordoned.
func GuardLacks(s *cluster.Snapshot, name string) string {
	return quorumLacks(s, name, func(q guard.Quorum, seat guard.Seat) string {
		if node := s.Nodes.Get("", seat.Node); node != nil && node.Spec.Unschedulable && seat.Guard == nil {
			return seat.MemberTrouble(s)
		}
		return q.Trouble(s, seat)
	})
}

func quorumLacks(s *cluster.Snapshot, name string, trouble func(guard.Quorum, guard.Seat) string) string {
	for _, q := range guard.Quorums(s) {
		if _, member := q.Seat(name); !member {
			continue
		}
		for _, seat := range q.Seats {
			if why := trouble(q, seat); why != "" {
				return fmt.Sprintf("the member of %s on %s is out: %s", q.Ref, seat.Node, why)
			}
		}
		if len(q.Seats) < int(q.Size) {
			return fmt.Sprintf("%s has %d of its %d members", q.Ref, len(q.Seats), q.Size)
		}
	}
	return ""
}
