package etcdadmin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// Membership is etcd's member list, from a member that has just proved it current. Without a quorum it has no peers.
type Membership struct {
	ClusterID string
	Peers     []control.Peer
	Alarm     string
}

// CurrentMembership picks the list to believe among the members' answers. clusterID is the one on record, if any.
func CurrentMembership(answers []control.Status, clusterID string) (Membership, error) {
	best := control.Status{ClusterID: clusterID}
	for _, answer := range answers {
		if answer.InSync && answer.Applied >= best.Applied {
			best = answer
		}
	}
	if clusterID != "" && best.ClusterID != clusterID {
		return Membership{}, fmt.Errorf("the members belong to etcd cluster %s, not to %s", best.ClusterID, clusterID)
	}
	return Membership{ClusterID: best.ClusterID, Peers: best.Members, Alarm: best.Alarm}, nil
}

// Find returns a member's role and ID. One that has had an ID and is not listed has been removed.
func (m Membership) Find(member Subject) (plan.Role, uint64) {
	at := slices.IndexFunc(m.Peers, member.is)
	switch {
	case at < 0 && member.ID == 0:
		return plan.Candidate, 0
	case at < 0:
		return plan.Removed, member.ID
	case m.Peers[at].Learner:
		return plan.Learner, m.Peers[at].ID
	}
	return plan.Voter, m.Peers[at].ID
}

// Unknown returns the peer addresses of the listed members that are not among ours.
func (m Membership) Unknown(ours []Subject) []string {
	var unknown []string
	for _, peer := range m.Peers {
		if !slices.ContainsFunc(ours, func(member Subject) bool { return member.is(peer) }) {
			unknown = append(unknown, strings.TrimPrefix(peer.URL, "https://"))
		}
	}
	return unknown
}

func (s Subject) is(peer control.Peer) bool {
	return peer.ID == s.ID || s.ID == 0 && peer.URL == s.Address.PeerURL().String()
}

// Via picks the voter through which to change the membership of the named member.
func Via(o plan.Observed, name string) (via string, found bool) {
	for _, m := range o.WithRole(plan.Voter) {
		if m.Name != name && m.Ready && (via == "" || m.Leader) {
			via = m.Name
		}
	}
	return via, via != ""
}
