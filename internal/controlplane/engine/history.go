package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
)

const (
	// steadyAfter is how long an instance must have been healthy for its failures to be forgotten.
	steadyAfter = 10 * time.Second
	// stopShowsWithin is how soon an instance that was asked to stop fails its readiness.
	stopShowsWithin = 5 * time.Second
	// startTime is more than a program takes to open its port.
	startTime = 20 * time.Second
	// crashFreeTime is how long an instance must have been healthy for its crashes to be forgotten.
	crashFreeTime = 2 * time.Minute
	// longestMiss is the most that one unanswered probe adds to a silence.
	longestMiss = 1500 * time.Millisecond
)

// history is what this engine has seen of an instance. The next engine starts without it.
type history struct {
	series string
	exits  int
	runID  string
	// since is when the run began or ended, and answered when it last answered.
	since, answered     time.Time
	healthySince        time.Time
	readySince          time.Time
	lookedAt, lastReady time.Time
	silence             plan.Silence
	readySinceStart     bool
	// closedForGood means that a Kubernetes program has closed its port while the platform was stopping it.
	closedForGood bool
	// expectedReady is true from the time that it is ready until it is asked to stop.
	expectedReady bool

	failures         int
	failedAfterReady bool
	lastFailure      platform.Exit
	// killedFor is why the engine has killed the present run.
	killedFor   string
	crashes     int
	crashReason string
}

// sighting is one look at an instance.
type sighting struct {
	state.Instance
	run   platform.Run
	probe Probe
	now   time.Time
	// lastTrouble is when a part that the instance depends on last had a fault.
	lastTrouble time.Time
	// delayed means that something other than a hang explains why the probe got no answer.
	delayed bool
}

func newHistory(s sighting) *history {
	h := &history{series: s.run.Series, runID: s.run.ID, since: s.now, lookedAt: s.now}
	if s.EverReady {
		// Earlier exits may lie long before it was last healthy.
		h.exits = s.run.Exits
		if s.run.Phase == plan.Crashing {
			h.exits--
		}
	}
	// A process that has long been running gets no time to start, whether it hangs or is not ready.
	if issued := s.run.Term.Expires.Add(-pki.Validity); s.run.ID != "" && s.now.Sub(issued) > startTime {
		h.answered, h.expectedReady = s.now, s.EverReady
	}
	return h
}

func (s sighting) askedToStop() bool {
	return s.StopAsked != nil && (s.run.ID == "" || s.run.ID == s.StopAsked.Run)
}

// missedStop says whether a request to stop never arrived, as when an engine died just before sending it.
func (s sighting) missedStop() bool {
	carriesOn := s.run.Phase == plan.Running && (s.ready() || s.probe.Answered && !s.probe.Stopping)
	return s.askedToStop() && carriesOn && s.now.Sub(s.StopAsked.At) >= stopShowsWithin
}

// update adds one look.
func (h *history) update(s sighting) {
	if s.run.Series != h.series {
		h.series, h.exits, h.failures, h.lastFailure = s.run.Series, 0, 0, platform.Exit{}
	}
	exited := s.run.Exits > h.exits
	// etcd stops by itself when it learns that it has been removed.
	if exited && !s.askedToStop() && s.Role != plan.Removed && s.Removal == nil {
		h.failed(s)
	}
	if exited || s.run.ID != h.runID {
		h.exits, h.runID, h.since, h.killedFor = max(h.exits, s.run.Exits), s.run.ID, s.now, ""
		h.answered, h.healthySince, h.readySinceStart = time.Time{}, time.Time{}, false
		h.silence, h.lookedAt = plan.Silence{}, s.now
	}
	h.closedForGood = s.run.Phase == plan.Stopping && s.probe.Closed && slices.Contains(plan.KubernetesParts, s.Part)

	h.listen(s)
	if s.ready() || s.probe.Member.InSync {
		h.healthySince = cmp.Or(h.healthySince, s.now)
		h.forgetFaults(s.now.Sub(h.healthySince))
	} else {
		h.healthySince = time.Time{}
	}
	if s.ready() {
		h.readySinceStart, h.lastReady = true, s.now
	}
	h.expectedReady = (h.expectedReady || s.ready()) && !s.askedToStop()
}

// listen counts silence by looks and not by the clock, which also runs while the engine itself is held up.
func (h *history) listen(s sighting) {
	missed := min(s.now.Sub(h.lookedAt), longestMiss)
	h.lookedAt = s.now
	if s.probe.Answered {
		h.answered = s.now
	}
	if !s.silent() {
		h.silence = plan.Silence{}
		return
	}
	h.silence = plan.Silence{
		Total: h.silence.Total + missed, Idle: h.silence.Idle + missed,
		SinceStart: h.answered.IsZero(), Closed: s.probe.Closed,
	}
	if s.delayed {
		h.silence.Idle = 0
	}
}

func (s sighting) silent() bool { return s.run.Probe.Host != "" && !s.probe.Answered }

func (h *history) forgetFaults(healthyFor time.Duration) {
	if healthyFor > steadyAfter {
		h.failures, h.lastFailure = 0, platform.Exit{}
	}
	if healthyFor >= crashFreeTime {
		h.crashes, h.crashReason = 0, ""
	}
}

func (h *history) failed(s sighting) {
	exit := s.run.LastExit
	if h.killedFor != "" {
		exit = platform.Exit{Reason: h.killedFor}
	}
	h.failures += s.run.Exits - h.exits
	h.failedAfterReady, h.lastFailure = h.readySinceStart, exit
	// Kubernetes programs exit when they lose what they depend on. That says nothing about their configuration.
	excused := s.lastTrouble.After(h.since) && s.now.Sub(s.lastTrouble) < crashFreeTime
	if exit.Crashed && !exit.DiskFull && (s.EverReady || h.readySinceStart) && !excused {
		h.crashes, h.crashReason = h.crashes+1, exit.Reason
	}
}

func (s sighting) ready() bool {
	unprobed := s.run.Probe.Host == ""
	if s.run.NodeDown && !s.probe.Answered {
		return false
	}
	return s.run.Phase == plan.Running && s.run.Ready && (unprobed || s.probe.Ready)
}

// describe puts a look, after update, in the planner's terms.
func (h *history) describe(s sighting) plan.Instance {
	run := s.run
	i := plan.Instance{
		Name: s.Name, Part: s.Part, Revision: cmp.Or(s.Revision, run.Revision), Place: run.Place,
		Renew: run.Term.Renew, Expires: run.Term.Expires,
		Phase: run.Phase, Since: cmp.Or(run.Since, h.since), Silence: h.silence, Supervised: run.Supervised,
		Suspended: run.Suspended, Withheld: s.Withheld, LastReady: h.lastReady,
		ReadySinceStart: h.readySinceStart, EverReady: s.EverReady,
		Failures: h.failures, FailedAfterReady: h.failedAfterReady, DiskFull: h.lastFailure.DiskFull,
		Crashes: h.crashes, CrashReason: h.crashReason,
		Pending: run.Pending && !run.NodeDown, Misplaced: run.Misplaced, Relocating: s.Relocating,
		Cordoned: run.Cordoned, StuckOnNode: run.StuckOnNode, Problem: h.problem(s),
	}
	h.refinePhase(&i, s)
	i.Passing = i.Phase == plan.Running && s.ready()
	i.Ready = i.Passing && !s.Withheld && !run.Withheld
	if run.Blocked {
		i.Failures, i.FailedAfterReady = max(i.Failures, plan.MaxStartFailures), false
	}
	nodeDown := run.NodeDown && !s.probe.Answered
	if nodeDown {
		i.StuckOnNode, i.Problem = run.NodeLost, "its node "+run.Place.Node+" is not ready"
	}
	// Nothing more can be done for an instance that has already been killed. A member is still replaced.
	if i.Phase == plan.Crashing && i.Part != plan.Etcd {
		i.StuckOnNode = false
	}
	// It is no fault that a new instance waits for its host.
	failing := i.Failures > 0 && (!i.Pending || s.EverReady)
	troubled := failing || i.StuckOnNode || nodeDown
	i.Faulty = !i.Passing && (troubled || h.expectedReady && i.Phase != plan.Stopping)
	return i
}

// readyFor records whether the instance is ready now, and returns for how long it has been.
func (h *history) readyFor(ready bool, now time.Time) time.Duration {
	if !ready {
		h.readySince = time.Time{}
		return 0
	}
	h.readySince = cmp.Or(h.readySince, now)
	return now.Sub(h.readySince)
}

// refinePhase adds what the engine has asked for, and the probe's answer, which is newer than the platform's word.
func (h *history) refinePhase(i *plan.Instance, s sighting) {
	switch {
	case s.askedToStop() && s.run.ID == "":
		i.Phase = plan.Retired
	case s.run.Phase == plan.Stopping || s.run.Phase == plan.Stopped:
	case s.askedToStop() && !s.missedStop():
		i.Phase, i.Since = plan.Stopping, s.StopAsked.At
	case s.probe.Stopping:
		i.Phase, i.Since = plan.Stopping, h.answered
	case s.probe.Answered:
		i.Phase = plan.Running
	}
}

func (h *history) problem(s sighting) string {
	switch {
	case s.run.Problem != "":
		return s.run.Problem
	case s.probe.Member.LogDamaged || h.readySinceStart && s.run.Phase == plan.Running:
		return s.probe.Problem
	case h.lastFailure.Reason != "":
		return h.lastFailure.Reason
	case s.run.Phase == plan.Running && s.run.Probe.Host != "" && h.answered.IsZero():
		return "it has not answered yet"
	}
	return s.probe.Problem
}
