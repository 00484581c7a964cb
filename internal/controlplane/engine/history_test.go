package engine

import (
	"testing"
	"time"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

var (
	noon    = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	ready   = Probe{Answered: true, Ready: true}
	unready = Probe{Answered: true, Problem: "warming up"}
	running = platform.Run{ID: "7", Phase: plan.Running, Ready: true, Probe: control.Address{Host: "h"}}
)

// watched is one instance under observation.
type watched struct {
	sighting
	history *history
}

func watch(i state.Instance) *watched {
	w := &watched{sighting: sighting{Instance: i, run: running, now: noon}}
	w.run.Term = pki.TermFrom(noon)
	w.history = newHistory(w.sighting)
	return w
}

func (w *watched) look(after time.Duration, answer Probe) plan.Instance {
	w.now, w.probe = w.now.Add(after), answer
	w.history.update(w.sighting)
	return w.history.describe(w.sighting)
}

// exit has the instance end and start again between two looks.
func (w *watched) exit(exit platform.Exit) {
	w.run.ID, w.run.Exits, w.run.LastExit = w.run.ID+"'", w.run.Exits+1, exit
}

func TestFailuresAreForgottenOnlyAfterASteadySpell(t *testing.T) {
	learner := Probe{Answered: true, Member: control.Status{InSync: true}}
	for name, c := range map[string]struct {
		probes []Probe
		want   int
	}{
		"ready for a moment":     {[]Probe{ready, ready}, 2},
		"ready for long":         {[]Probe{ready, ready, ready}, 0},
		"flapping":               {[]Probe{ready, ready, unready, ready, ready}, 2},
		"a learner, never ready": {[]Probe{learner, learner, learner}, 0},
	} {
		w := watch(state.Instance{})
		w.exit(platform.Exit{})
		w.exit(platform.Exit{})
		var seen plan.Instance
		for _, answer := range c.probes {
			seen = w.look(steadyAfter*2/3, answer)
		}
		if seen.Failures != c.want {
			t.Errorf("%s: %d failures remain, want %d", name, seen.Failures, c.want)
		}
	}
}

func TestPhaseOfAnInstance(t *testing.T) {
	asked := func(run string, ago time.Duration) *state.StopRequest {
		return &state.StopRequest{Run: run, At: noon.Add(-ago)}
	}
	for name, c := range map[string]struct {
		run    platform.Run
		stop   *state.StopRequest
		answer Probe
		want   plan.Phase
	}{
		"ended unasked":             {platform.Run{}, nil, Probe{}, plan.Stopped},
		"ended as asked":            {platform.Run{}, asked("7", 0), Probe{}, plan.Retired},
		"running":                   {running, nil, ready, plan.Running},
		"just asked, still ready":   {running, asked("7", 0), ready, plan.Stopping},
		"asked long ago, silent":    {running, asked("7", time.Minute), Probe{}, plan.Stopping},
		"unready, and no signal":    {running, asked("7", time.Minute), unready, plan.Running},
		"never got its signal":      {running, asked("7", time.Minute), ready, plan.Running},
		"its predecessor was asked": {running, asked("6", 0), ready, plan.Running},
		"signalled by someone else": {running, nil, Probe{Answered: true, Stopping: true}, plan.Stopping},
	} {
		w := watch(state.Instance{StopAsked: c.stop})
		w.run = c.run
		if got := w.look(0, c.answer); got.Phase != c.want || got.Ready != (c.want == plan.Running && c.answer.Ready) {
			t.Errorf("%s: got phase %d, ready=%t; want %d", name, got.Phase, got.Ready, c.want)
		}
	}
}

func TestTheReasonOfACrashStaysUntilTheInstanceHasBeenReady(t *testing.T) {
	w := watch(state.Instance{})
	expect := func(answer Probe, want string) {
		t.Helper()
		if got := w.look(0, answer).Problem; got != want {
			t.Errorf("got the problem %q, want %q", got, want)
		}
	}
	expect(Probe{}, "it has not answered yet")
	expect(unready, "warming up")
	expect(ready, "")

	w.exit(platform.Exit{Reason: "out of memory"})
	expect(Probe{}, "out of memory")
	expect(unready, "out of memory")
	expect(ready, "")
	expect(unready, "warming up")
}

func TestOnlyAnInstancesOwnFaultCountsAsACrash(t *testing.T) {
	for name, c := range map[string]struct {
		exit          platform.Exit
		troubleBelow  bool
		quietFor      time.Duration
		wantedCrashes int
	}{
		"its own error":        {exit: platform.Exit{Crashed: true}, wantedCrashes: 1},
		"killed from outside":  {exit: platform.Exit{}},
		"a full disk":          {exit: platform.Exit{Crashed: true, DiskFull: true}},
		"while etcd was away":  {exit: platform.Exit{Crashed: true}, troubleBelow: true},
		"long enough ago":      {exit: platform.Exit{Crashed: true}, quietFor: crashFreeTime},
		"not quite that early": {exit: platform.Exit{Crashed: true}, quietFor: crashFreeTime / 2, wantedCrashes: 1},
	} {
		w := watch(state.Instance{EverReady: true})
		w.look(time.Minute, ready)
		if c.troubleBelow {
			w.lastTrouble = w.now
		}
		w.exit(c.exit)
		w.look(time.Second, ready)
		if got := w.look(c.quietFor, ready).Crashes; got != c.wantedCrashes {
			t.Errorf("%s: got %d crashes", name, got)
		}
	}
}

func TestAnAnswerOverrulesANodeThatIsNotReady(t *testing.T) {
	w := watch(state.Instance{})
	w.run.NodeDown, w.run.NodeLost, w.run.Place.Node = true, true, "a"
	if got := w.look(0, ready); !got.Ready || got.StuckOnNode {
		t.Errorf("with only its kubelet dead it is %+v", got)
	}
	if got := w.look(0, Probe{}); got.Ready || !got.StuckOnNode || got.Problem != "its node a is not ready" {
		t.Errorf("with its node gone it is %+v", got)
	}
}

func TestCrashesAreRememberedThroughALongBackoff(t *testing.T) {
	w := watch(state.Instance{EverReady: true})
	for range plan.MaxCrashes {
		w.look(15*time.Second, ready)
		w.exit(platform.Exit{Crashed: true})
		w.look(time.Second, Probe{})
		w.look(5*time.Minute, Probe{})
	}
	if got := w.look(time.Second, ready).Crashes; got != plan.MaxCrashes {
		t.Errorf("got %d crashes", got)
	}
}

func TestANewEngineSeesAFaultInAnOldInstanceThatIsNotReady(t *testing.T) {
	w := watch(state.Instance{EverReady: true})
	w.now = noon.Add(time.Hour)
	w.history = newHistory(w.sighting)
	if got := w.look(0, unready); !got.Faulty {
		t.Errorf("it is %+v", got)
	}
}

func TestSilenceCountsOnlyTimeInWhichSomeoneAsked(t *testing.T) {
	w := watch(state.Instance{})
	expect := func(after time.Duration, answer Probe, total, idle time.Duration) {
		t.Helper()
		if got := w.look(after, answer).Silence; got.Total != total || got.Idle != idle {
			t.Errorf("got %+v, want %s, of which %s idle", got, total, idle)
		}
	}
	expect(time.Second, ready, 0, 0)
	expect(time.Second, Probe{}, time.Second, time.Second)
	expect(time.Hour, Probe{}, time.Second+longestMiss, time.Second+longestMiss)
	w.delayed = true
	expect(time.Second, Probe{}, 2*time.Second+longestMiss, 0)
	expect(time.Second, unready, 0, 0)
}

func TestACrashCountsBeforeAnAPIServerHasHadClients(t *testing.T) {
	w := watch(state.Instance{Part: plan.APIServer, Withheld: true})
	w.look(time.Second, ready)
	w.exit(platform.Exit{Crashed: true, Reason: "OOMKilled"})
	if seen := w.look(time.Minute, unready); seen.Crashes != 1 {
		t.Errorf("got %+v", seen)
	}
}

func TestAClosedPortMeansTheEndOnlyOfAPodThatIsBeingDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		phase  plan.Phase
		answer Probe
		want   bool
	}{
		"starting":         {plan.Running, Probe{Closed: true}, false},
		"deleted, cut off": {plan.Stopping, Probe{}, false},
		"deleted, closed":  {plan.Stopping, Probe{Closed: true}, true},
	} {
		w := watch(state.Instance{Part: plan.ControllerManager})
		w.run.Phase = c.phase
		if w.look(time.Second, c.answer); w.history.closedForGood != c.want {
			t.Errorf("%s: got %t", name, !c.want)
		}
	}
}
