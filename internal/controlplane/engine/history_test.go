package engine

import (
	"testing"
	"time"

	"github.com/garboard/garboard/internal/controlplane"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

var (
	noon    = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	ready   = controlplane.Probe{Answered: true, Ready: true}
	unready = controlplane.Probe{Answered: true, Problem: "warming up"}
)

func TestFailuresAreForgottenOnlyAfterASteadySpell(t *testing.T) {
	learner := controlplane.Probe{Answered: true, Member: control.Status{InSync: true}}
	for name, c := range map[string]struct {
		probes []controlplane.Probe
		want   int
	}{
		"ready for a moment":     {[]controlplane.Probe{ready, ready}, 2},
		"ready for long":         {[]controlplane.Probe{ready, ready, ready}, 0},
		"flapping":               {[]controlplane.Probe{ready, ready, unready, ready, ready}, 2},
		"a learner, never ready": {[]controlplane.Probe{learner, learner, learner}, 0},
	} {
		var h history
		for range 2 {
			h.failed("crashed", noon)
			h.began(&process{}, 0, noon)
		}
		for at, result := range c.probes {
			h.probed(result, noon.Add(time.Duration(at)*steady*2/3))
		}
		if h.failures != c.want || (h.lastFailure == "") != (c.want == 0) {
			t.Errorf("%s: %d failures remain, the last %q; want %d", name, h.failures, h.lastFailure, c.want)
		}
	}
}

func TestPhaseOfAnInstance(t *testing.T) {
	running := &process{pid: 7}
	asked := func(pid int, ago time.Duration) *stopRequest { return &stopRequest{PID: pid, At: noon.Add(-ago)} }
	for name, c := range map[string]struct {
		process *process
		stop    *stopRequest
		result  controlplane.Probe
		want    plan.Phase
	}{
		"ended unasked":             {nil, nil, controlplane.Probe{}, plan.Stopped},
		"ended as asked":            {nil, asked(7, 0), controlplane.Probe{}, plan.Retired},
		"running":                   {running, nil, ready, plan.Running},
		"just asked, still ready":   {running, asked(7, 0), ready, plan.Stopping},
		"asked long ago, unready":   {running, asked(7, time.Minute), unready, plan.Stopping},
		"never got its signal":      {running, asked(7, time.Minute), ready, plan.Running},
		"its predecessor was asked": {running, asked(6, 0), ready, plan.Running},
		"signalled by someone else": {running, nil, controlplane.Probe{Answered: true, Stopping: true}, plan.Stopping},
	} {
		h := history{process: c.process}
		if got := h.instance(record{StopAsked: c.stop}, c.result, noon); got.Phase != c.want || got.Ready != (c.want == plan.Running) {
			t.Errorf("%s: got phase %d, ready=%t; want %d", name, got.Phase, got.Ready, c.want)
		}
	}
}

func TestTheCauseOfACrashStaysUntilTheInstanceHasBeenReady(t *testing.T) {
	var h history
	probe := func(result controlplane.Probe, want string) {
		t.Helper()
		h.probed(result, noon)
		if got := h.instance(record{}, result, noon).Problem; got != want {
			t.Errorf("got the problem %q, want %q", got, want)
		}
	}
	h.began(&process{}, 0, noon)
	probe(controlplane.Probe{}, "it has yet to answer")
	probe(unready, "warming up")
	probe(ready, "")

	h.failed("out of memory", noon)
	h.began(&process{}, 0, noon)
	probe(controlplane.Probe{}, "out of memory")
	probe(unready, "out of memory")
	probe(ready, "")
	probe(unready, "warming up")
}
