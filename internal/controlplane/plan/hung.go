package plan

import (
	"fmt"
	"slices"
	"time"
)

const (
	// A gateway does no heavy work, and while it hangs nothing is served, so it gets less time.
	gatewayIdleLimit = 1500 * time.Millisecond
	idleLimit        = 10 * time.Second
	firstAnswerLimit = time.Minute
	// busyLimit is for a process that works and does not answer. It may be slow, or caught in a loop.
	busyLimit = 2 * time.Minute
	stopLimit = 90 * time.Second
)

// Silence is how long an instance has been seen not to answer. Time in which nobody asked does not count.
type Silence struct {
	Total time.Duration
	// Idle is the end of that time in which nothing explained it, such as a wait for the CPU, a disk or etcd.
	Idle time.Duration
	// SinceStart means that this run has never answered.
	SinceStart bool
	// Closed means that nothing listens on its port. That is expected of a process that is ending.
	Closed bool
}

// slow says whether something has lately explained the silence.
func (s Silence) slow() bool { return s.Idle < s.Total && s.Idle < idleLimit }

// killIfHung tells a slow process from a hung one. A new process would be slower still, so a slow
// one is killed only after a long time, and never if it is the last.
func (p planner) killIfHung(i Instance) Step {
	if limit := stopLimitOf(i); i.Phase == Stopping && p.now.Sub(i.Since) > limit {
		return i.step(Kill, Healing, fmt.Sprintf("it has not stopped in %s", limit))
	}
	// An operator that cannot reach the pods must not take them all for hung.
	if i.Supervised || i.Phase == Stopping && i.Silence.Closed {
		return done
	}
	if i.Part == Gateway && i.Suspended {
		return i.step(Kill, Healing, "a signal has suspended it")
	}
	if limit := idleLimitOf(i); i.Silence.Idle > limit {
		return i.step(Kill, Healing, fmt.Sprintf("it has not answered for %s", limit))
	}
	if i.Silence.Total > busyLimit && p.othersServe(i) {
		return i.step(Kill, Healing, fmt.Sprintf("it is busy and has not answered for %s, while others do", busyLimit))
	}
	return done
}

func stopLimitOf(i Instance) time.Duration {
	if i.Silence.slow() {
		return i.ShutdownDelay + stopLimit + busyLimit
	}
	return i.ShutdownDelay + stopLimit
}

func idleLimitOf(i Instance) time.Duration {
	switch {
	case i.Part == Gateway:
		return gatewayIdleLimit
	case i.Silence.SinceStart && i.Part != Etcd && i.Phase != Stopping:
		return firstAnswerLimit
	}
	return idleLimit
}

// othersServe says whether the instances that a silent one can be compared with do their work.
func (p planner) othersServe(i Instance) bool {
	switch i.Part {
	case Gateway:
		// A gateway needs far less CPU than etcd, so it is not starved while a member keeps up.
		return slices.ContainsFunc(p.Members, inSync)
	case Etcd:
		return count(p.WithRole(Voter), inSync) >= Majority(len(p.WithRole(Voter)))
	}
	return p.AnyReady(i.Part)
}
