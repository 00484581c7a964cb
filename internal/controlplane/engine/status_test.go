package engine

import (
	"errors"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/ledger"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

var (
	finished = plan.Step{Action: plan.Done, Reason: plan.AsSpecified}
	rolling  = plan.Step{Action: plan.Wait, Reason: plan.Rolling}
	noon     = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
)

func TestDegradedLeavesOutWhatIsUnreadyOnPurpose(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(m *plan.Member, api *plan.Instance)
		fault   string
	}{
		"starting": {func(_ *plan.Member, api *plan.Instance) { api.Ready, api.WasReady = false, false }, ""},
		"stopping": {func(_ *plan.Member, api *plan.Instance) { api.Ready, api.Phase = false, plan.Stopping }, ""},
		"drained":  {func(m *plan.Member, _ *plan.Instance) { m.Ready, m.Traffic = false, plan.Drained }, ""},
		"removed":  {func(m *plan.Member, _ *plan.Instance) { m.Ready, m.Role = false, plan.Removed }, ""},
		"no longer ready": {func(_ *plan.Member, api *plan.Instance) { api.Ready, api.Problem = false, "etcd failed" },
			"apiserver-1 is not ready: etcd failed"},
		"two faults": {func(m *plan.Member, api *plan.Instance) { m.DataLost = true; crash(api, 1) },
			"etcd-3 has lost its data; apiserver-1 is not ready: unknown flag"},
	} {
		w := serving(v1alpha1.HighlyAvailable)
		c.arrange(&w.Members[2], w.server("apiserver-1"))
		Report(&w.plane, w.Observed, w.Ledger(), rolling, noon)
		conditions := w.plane.Status.Conditions
		degraded := meta.FindStatusCondition(conditions, v1alpha1.Degraded)
		if meta.IsStatusConditionTrue(conditions, v1alpha1.Degraded) != (c.fault != "") || c.fault != "" && degraded.Message != c.fault {
			t.Errorf("%s: got %+v, want %q", name, degraded, c.fault)
		}
		if !meta.IsStatusConditionTrue(conditions, v1alpha1.Available) {
			t.Errorf("%s: the others still serve, and the conditions are %s", name, w.conditions())
		}
	}
}

func TestMembersAreListedWithTheirRoles(t *testing.T) {
	var plane v1alpha1.ControlPlane
	Report(&plane, plan.Observed{Members: []plan.Member{
		{Role: plan.Removed}, {Role: plan.Voter}, {Role: plan.Voter, Leader: true}, {Role: plan.Learner}, {Role: plan.Candidate},
	}}, ledger.Ledger{}, rolling, noon)
	var roles []v1alpha1.MemberRole
	for _, m := range plane.Status.Members {
		roles = append(roles, m.Role)
	}
	if want := []v1alpha1.MemberRole{v1alpha1.Follower, v1alpha1.Leader, v1alpha1.Learner, v1alpha1.Learner}; !slices.Equal(roles, want) {
		t.Errorf("got %v, want %v", roles, want)
	}
}

func TestARequestIsEchoedOnlyWhenItIsDone(t *testing.T) {
	for step, want := range map[plan.Step]string{rolling: "", finished: "token"} {
		w := serving(v1alpha1.SingleReplica)
		w.plane.Spec.Requests.Restart = "token"
		if Report(&w.plane, w.Observed, w.Ledger(), step, noon); w.plane.Status.Requests.Restart != want {
			t.Errorf("at %s the echo is %q, want %q", step.Action, w.plane.Status.Requests.Restart, want)
		}
	}
}

func TestANewReportKeepsTransitionTimesAndEarlierCopies(t *testing.T) {
	w := serving(v1alpha1.SingleReplica)
	Report(&w.plane, w.Observed, w.Ledger(), finished, noon)
	earlier, later := w.plane, noon.Add(time.Hour)
	Report(&w.plane, w.Observed, w.Ledger(), rolling, later)
	for name, want := range map[string]time.Time{v1alpha1.Available: noon, v1alpha1.Progressing: later} {
		if got := meta.FindStatusCondition(w.plane.Status.Conditions, name).LastTransitionTime; !got.Time.Equal(want) {
			t.Errorf("%s last changed at %s, want %s", name, got, want)
		}
	}
	if !meta.IsStatusConditionFalse(earlier.Status.Conditions, v1alpha1.Progressing) {
		t.Error("a copy of the earlier status has changed")
	}
}

func TestAPlaneThatWasCompleteStopsBeingSo(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*v1alpha1.ControlPlane)
		want   Outcome
	}{
		"spec changed":  {func(p *v1alpha1.ControlPlane) { p.Generation++ }, Changing},
		"no conditions": {func(p *v1alpha1.ControlPlane) { p.Status.Conditions = nil }, Changing},
		"no supervisor": {func(p *v1alpha1.ControlPlane) { ReportFailure(p, ReasonNoSupervisor, errors.New("gone"), noon) }, Failing},
		"down":          {func(p *v1alpha1.ControlPlane) { ReportDown(p, "it is down", noon) }, Halted},
	} {
		w := serving(v1alpha1.SingleReplica)
		Report(&w.plane, w.Observed, w.Ledger(), finished, noon)
		c.change(&w.plane)
		if got, says := OutcomeOf(w.plane); got != c.want {
			t.Errorf("%s: got outcome %d, %q; want %d", name, got, says, c.want)
		}
	}
}
