package etcdadmin

import (
	"slices"
	"testing"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

var listed = Membership{Peers: []control.Peer{
	{ID: 1, URL: "https://127.0.0.1:101"},
	{ID: 2, URL: "https://127.0.0.1:201", Learner: true},
}}

func subject(port int, id uint64) Subject {
	return Subject{Address: control.Address{Host: "127.0.0.1", Port: port}, ID: id}
}

func TestTheNewestListOfAMemberInSyncIsBelieved(t *testing.T) {
	answer := func(id uint64, inSync bool, applied uint64) control.Status {
		return control.Status{ClusterID: "c1", InSync: inSync, Applied: applied, Members: []control.Peer{{ID: id}}}
	}
	for name, c := range map[string]struct {
		answers []control.Status
		want    []control.Peer
	}{
		"no answer": {nil, nil},
		"no quorum": {[]control.Status{answer(1, false, 9)}, nil},
		"newest in the middle": {
			[]control.Status{answer(1, true, 7), answer(2, true, 9), answer(3, true, 8)}, []control.Peer{{ID: 2}},
		},
		"ahead but not in sync": {[]control.Status{answer(1, true, 7), answer(2, false, 9)}, []control.Peer{{ID: 1}}},
	} {
		got, err := CurrentMembership(c.answers, "c1")
		if err != nil || !slices.Equal(got.Peers, c.want) || got.ClusterID != "c1" {
			t.Errorf("%s: got %+v, %v; want %v", name, got, err, c.want)
		}
	}
	if _, err := CurrentMembership([]control.Status{answer(1, true, 7)}, "c2"); err == nil {
		t.Error("the members of another cluster were believed")
	}
}

func TestFind(t *testing.T) {
	for name, c := range map[string]struct {
		member Subject
		role   plan.Role
		id     uint64
	}{
		"voter":                                {subject(100, 1), plan.Voter, 1},
		"learner":                              {subject(200, 2), plan.Learner, 2},
		"not yet added":                        {subject(300, 0), plan.Candidate, 0},
		"added before its ID was recorded":     {subject(200, 0), plan.Learner, 2},
		"removed":                              {subject(300, 3), plan.Removed, 3},
		"removed, with another at its address": {subject(100, 3), plan.Removed, 3},
	} {
		if role, id := listed.Find(c.member); role != c.role || id != c.id {
			t.Errorf("%s: got %s %d, want %s %d", name, role, id, c.role, c.id)
		}
	}
}

func TestUnknown(t *testing.T) {
	for name, c := range map[string]struct {
		ours []Subject
		want []string
	}{
		"ours by ID and by address": {[]Subject{subject(100, 1), subject(200, 0)}, nil},
		"added by someone else":     {[]Subject{subject(100, 1)}, []string{"127.0.0.1:201"}},
		"another ID at our address": {[]Subject{subject(100, 3), subject(200, 2)}, []string{"127.0.0.1:101"}},
	} {
		if got := listed.Unknown(c.ours); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestViaIsAnotherReadyVoterAndAtBestTheLeader(t *testing.T) {
	member := func(name string, role plan.Role, ready, leader bool) plan.Member {
		return plan.Member{Instance: plan.Instance{Name: name, Ready: ready}, Role: role, Leader: leader}
	}
	a, leader, c := member("a", plan.Voter, true, false), member("leader", plan.Voter, true, true), member("c",
		plan.Voter, true, false)
	for name, test := range map[string]struct {
		members       []plan.Member
		subject, want string
	}{
		"the leader":           {[]plan.Member{a, leader, c}, "new", "leader"},
		"never the one itself": {[]plan.Member{a, leader}, "leader", "a"},
		"not an unready one":   {[]plan.Member{member("drained", plan.Voter, false, true), c}, "new", "c"},
		"not a learner":        {[]plan.Member{a, member("learner", plan.Learner, true, false)}, "a", ""},
	} {
		got, found := Via(plan.Observed{Members: test.members}, test.subject)
		if got != test.want || found != (test.want != "") {
			t.Errorf("%s: got %q, %t; want %q", name, got, found, test.want)
		}
	}
}
