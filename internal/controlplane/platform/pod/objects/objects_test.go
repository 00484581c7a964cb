package objects

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

func TestTheVotersBudgetIsTheirMajority(t *testing.T) {
	member := func(role plan.Role, promoting bool) record {
		return record{Part: plan.Etcd, Record: etcdadmin.Record{Role: role}, Promoting: promoting}
	}
	voter, learner, next, removed := member(plan.Voter, false), member(plan.Learner, false), member(plan.Learner, true), member(plan.Removed, true)
	for name, c := range map[string]struct {
		members        []record
		selected, want int
	}{
		"one":                   {[]record{voter}, 1, 1},
		"learners do not count": {[]record{voter, learner, learner}, 1, 1},
		"before a promotion":    {[]record{voter, next, learner}, 2, 2},
		"three":                 {[]record{voter, voter, voter}, 3, 2},
		"after a removal":       {[]record{voter, removed}, 1, 1},
	} {
		b := blueprint{state: &state{Spec: spec.Defaults, Instances: c.members}}
		selected := 0
		for _, member := range c.members {
			if b.podMeta(member).Labels[labelVoter] == "true" {
				selected++
			}
		}
		if got := b.budgets()[0].Spec.MinAvailable.IntValue(); got != c.want || selected != c.selected {
			t.Errorf("%s: got %d of %d, want %d of %d", name, got, selected, c.want, c.selected)
		}
	}
}

func TestABudgetIsLiftedOnlyForALoneVoterThatCannotMove(t *testing.T) {
	cordoned := plan.Member{Instance: plan.Instance{Cordoned: true}, Role: plan.Voter, InSync: true}
	for name, c := range map[string]struct {
		voters []plan.Member
		action plan.Action
		after  time.Duration
		want   int
	}{
		"trapped":      {[]plan.Member{cordoned}, plan.Halt, holdLimit, 1},
		"not for long": {[]plan.Member{cordoned}, plan.Halt, holdLimit - time.Second, 0},
		"still moving": {[]plan.Member{cordoned}, plan.Wait, time.Hour, 0},
		"one of two":   {[]plan.Member{cordoned, cordoned}, plan.Halt, time.Hour, 0},
	} {
		o, step, h := plan.Observed{Members: c.voters}, plan.Step{Action: c.action}, holds{}
		h.update(o, step, epoch)
		h.update(o, step, epoch.Add(c.after))
		// Another try at moving does not bring the budget back.
		if lifted, _ := h.update(o, plan.Step{Action: plan.Start}, epoch.Add(c.after)); len(lifted) != c.want {
			t.Errorf("%s: lifted %v", name, lifted)
		}
	}
}

func TestAPodHasNoUserWhereThePlatformAssignsOne(t *testing.T) {
	member := record{Name: "etcd-1", Part: plan.Etcd}
	for _, id := range []int64{0, 23456} {
		security := blueprint{state: &state{Spec: spec.Defaults, UserID: id}}.pod(member, nil).Spec.SecurityContext
		if (security.RunAsUser == nil) != (id == 0) || (security.FSGroup == nil) != (id == 0) || !*security.RunAsNonRoot {
			t.Errorf("with %d: %v", id, security)
		}
	}
}

func TestStoredState(t *testing.T) {
	const rest = `"created": {}, "revisions": {}, "spec": {"version": "1.34.3", "availabilityPolicy": "SingleReplica",
		"networking": {"serviceCIDR": "10.96.0.0/12", "podCIDR": "10.244.0.0/16", "dnsDomain": "cluster.local"}}}`
	for content, want := range map[string]string{
		`{"formatVersion": 1, ` + rest:                                     "",
		`{"formatVersion": 1, "ofALaterRelease": true, ` + rest:            "",
		`{"formatVersion": 2, "spec": "of another shape"}`:                 "from a newer Garboard",
		`{"formatVersion": 1, "instances": [{"memberID": "7"}], ` + rest:   "no cluster ID",
		`{"formatVersion": 1, "instances": [{"part": "unheard"}], ` + rest: "unknown part",
		``: "damaged",
	} {
		_, err := decodeState(&corev1.Secret{Data: files{stateKey: []byte(content)}})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
