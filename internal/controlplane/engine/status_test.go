package engine

import (
	"errors"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

var (
	finished = findings{step: plan.Step{Action: plan.Done, Reason: plan.AsSpecified}}
	rolling  = findings{step: plan.Step{Action: plan.Wait, Reason: plan.Rolling}}
)

// serving is a pass that has found three voters, two API servers and a scheduler, all ready.
func serving() *pass {
	o := plan.Observed{Formed: true, EverPublished: true}
	for n := 1; n <= 3; n++ {
		i := plan.Instance{Name: plan.InstanceName(plan.Etcd, n), Part: plan.Etcd, Phase: plan.Running, Ready: true}
		o.Members = append(o.Members, plan.Member{Instance: i, Role: plan.Voter, InSync: true, Traffic: plan.Serving})
	}
	for n, part := range []plan.Part{plan.APIServer, plan.APIServer, plan.Scheduler} {
		o.Servers = append(o.Servers, plan.Instance{
			Name: plan.InstanceName(part, n+1), Part: part, Phase: plan.Running, Ready: true,
		})
	}
	return &pass{Engine: &Engine{observed: o}, plane: state.New(spec.Defaults), now: noon}
}

func (p *pass) reported(found findings) v1alpha1.ControlPlane {
	var document v1alpha1.ControlPlane
	p.report(&document, found)
	return document
}

func TestDegradedNamesEachFaultWithEtcdFirst(t *testing.T) {
	fail := func(i *plan.Instance, problem string) { i.Ready, i.Faulty, i.Problem = false, true, problem }
	for name, c := range map[string]struct {
		arrange func(*pass, *plan.Member, *plan.Instance)
		want    string
	}{
		"starting": {func(_ *pass, _ *plan.Member, i *plan.Instance) { i.Ready = false }, ""},
		"drained": {func(_ *pass, m *plan.Member, _ *plan.Instance) {
			fail(&m.Instance, "")
			m.Traffic = plan.Drained
		}, ""},
		"removed": {func(_ *pass, m *plan.Member, _ *plan.Instance) {
			fail(&m.Instance, "")
			m.Role = plan.Removed
		}, ""},
		"no longer ready": {
			func(_ *pass, _ *plan.Member, i *plan.Instance) { fail(i, "no leader") },
			"scheduler-3 is not ready: no leader",
		},
		"a lost node": {
			func(_ *pass, m *plan.Member, i *plan.Instance) { fail(i, "gone"); fail(&m.Instance, "gone") },
			"etcd-3 is not ready: gone; scheduler-3 is not ready: gone",
		},
		"a voter that is being replaced": {
			func(p *pass, m *plan.Member, _ *plan.Instance) {
				m.Role, p.plane.Replacing = plan.Removed, "etcd-3 failed"
			},
			"a voter is being replaced: etcd-3 failed",
		},
		"ready between its crashes": {
			func(_ *pass, _ *plan.Member, i *plan.Instance) { i.Crashes, i.CrashReason = plan.MaxCrashes, "panic" },
			"scheduler-3 has crashed: panic",
		},
	} {
		p := serving()
		c.arrange(p, &p.observed.Members[2], &p.observed.Servers[2])
		conditions := p.reported(rolling).Status.Conditions
		degraded := meta.FindStatusCondition(conditions, v1alpha1.Degraded)
		if (degraded.Reason == ReasonHealthy) != (c.want == "") || c.want != "" && degraded.Message != c.want {
			t.Errorf("%s: got %+v, want %q", name, degraded, c.want)
		}
		if !meta.IsStatusConditionTrue(conditions, v1alpha1.Available) {
			t.Errorf("%s: the others still serve, and the conditions are %+v", name, conditions)
		}
	}
}

func TestMembersAreListedWithTheirRoles(t *testing.T) {
	p := serving()
	p.observed.Members = []plan.Member{
		{Role: plan.Removed}, {Role: plan.Voter}, {Role: plan.Voter, Leader: true},
		{Role: plan.Learner}, {Role: plan.Candidate},
	}
	var roles []v1alpha1.MemberRole
	for _, m := range p.reported(rolling).Status.Members {
		roles = append(roles, m.Role)
	}
	want := []v1alpha1.MemberRole{v1alpha1.Follower, v1alpha1.Leader, v1alpha1.Learner, v1alpha1.Learner}
	if !slices.Equal(roles, want) {
		t.Errorf("got %v, want %v", roles, want)
	}
}

func TestALeaderThatIsCutOffDoesNotLead(t *testing.T) {
	for inSync := range map[bool]bool{true: true, false: true} {
		answer := control.Status{Leader: true, InSync: inSync}
		if got := DescribeMember(state.Instance{}, plan.Instance{}, answer); got.Leader != inSync {
			t.Errorf("in sync %t: got %+v", inSync, got)
		}
	}
}

func TestARequestIsEchoedOnlyWhenItIsDone(t *testing.T) {
	for want, found := range map[string]findings{"": rolling, "token": finished} {
		p := serving()
		p.plane.Spec.Requests.Restart = "token"
		p.dropStaleIntents(found.step)
		if got := p.reported(found).Status.Requests.Restart; got != want {
			t.Errorf("at %s the echo is %q, want %q", found.step.Action, got, want)
		}
	}
}

func TestANewReportKeepsTransitionTimesAndEarlierCopies(t *testing.T) {
	p := serving()
	earlier := p.reported(finished)
	document := earlier
	p.now = noon.Add(time.Hour)
	p.report(&document, rolling)
	for name, want := range map[string]time.Time{v1alpha1.Available: noon, v1alpha1.Progressing: p.now} {
		if got := meta.FindStatusCondition(document.Status.Conditions, name).LastTransitionTime; !got.Time.Equal(want) {
			t.Errorf("%s last changed at %s, want %s", name, got, want)
		}
	}
	if !meta.IsStatusConditionFalse(earlier.Status.Conditions, v1alpha1.Progressing) {
		t.Error("a copy of the earlier status has changed")
	}
}

func TestAPlaneThatWasCompleteStopsBeingSo(t *testing.T) {
	gone := errors.New("gone")
	for name, c := range map[string]struct {
		change func(*v1alpha1.ControlPlane)
		want   Outcome
	}{
		"no change":     {func(*v1alpha1.ControlPlane) {}, Complete},
		"spec changed":  {func(p *v1alpha1.ControlPlane) { p.Generation++ }, Changing},
		"no conditions": {func(p *v1alpha1.ControlPlane) { p.Status.Conditions = nil }, Changing},
		"no supervisor": {func(p *v1alpha1.ControlPlane) { ReportFailure(p, ReasonNoSupervisor, gone, noon) }, Failing},
		"no operator": {func(p *v1alpha1.ControlPlane) {
			ReportFailure(p, ReasonNoOperator, gone, noon)
			p.Generation++
		}, Failing},
		"down": {func(p *v1alpha1.ControlPlane) { ReportDown(p, plan.Ref{}, noon) }, Halted},
	} {
		document := serving().reported(finished)
		c.change(&document)
		if got, says := OutcomeOf(document); got != c.want {
			t.Errorf("%s: got outcome %d, %q; want %d", name, got, says, c.want)
		}
	}
}
