package plan

import "time"

const (
	// MaxStartFailures is the number of failures in a row after which an instance is not expected to start.
	MaxStartFailures = 3
	readyLimit       = 2 * time.Minute
	firstBackoff     = 250 * time.Millisecond
	longestBackoff   = 8 * time.Second
)

// repair ends what hangs and starts what should run. It changes no membership and deletes nothing.
func (p planner) repair() Step { return firstNeeded(p.route, p.restart, p.releaseLeases) }

func (p planner) restart() Step {
	for _, i := range p.Instances(Gateway) {
		if step := p.repairOne(i, true); step != done {
			return step
		}
	}
	for _, m := range p.Members {
		// Nothing can prove that a stuck member has ended, so no other process may run as that member.
		if m.StuckOnNode && m.Role != Removed {
			continue
		}
		if step := p.repairOne(m.Instance, p.memberMayStart(m)); step != done {
			return step
		}
	}
	for _, part := range KubernetesParts {
		// Each of these programs exits if what it depends on is not there.
		mayStart := p.Quorum() && (part == APIServer || p.AnyReady(APIServer))
		for _, i := range p.Instances(part) {
			if step := p.repairOne(i, mayStart && i.Phase != Retired); step != done {
				return step
			}
		}
	}
	return done
}

func (p planner) memberMayStart(m Member) bool {
	switch m.Role {
	case Voter:
		return !m.DataLost
	case Learner:
		// Without a quorum its role cannot be checked. It may have been promoted, and be the vote that is missing.
		return !m.DataLost && (m.Joined || p.Quorum())
	case Candidate:
		return !p.Formed && len(p.leftovers()) == 0 && len(p.leftoverGateways()) == 0
	}
	return false
}

func (p planner) repairOne(i Instance, mayStart bool) Step {
	alive := i.Phase == Running || i.Phase == Stopping
	switch {
	case alive && i.StuckOnNode:
		return i.step(Kill, Healing, withProblem("it is stuck on its node", i))
	case p.passed(i.Expires) && (i.Phase == Running || i.Phase == Crashing && !i.StuckOnNode):
		return i.step(Stop, RestartingInPlace, "its certificates have expired")
	case alive:
		return p.killIfHung(i)
	case !mayStart || i.Phase == Crashing:
		return done
	case i.Phase == Retired:
		return i.step(Start, Rolling, "it has stopped, and now starts again")
	case i.Failures == 0 && !i.EverReady:
		return i.step(Start, Starting, "it is new")
	case i.Failures == 0:
		return i.step(Start, Starting, "it is not running")
	case p.now.Sub(i.Since) >= backoff(i.Failures):
		return i.step(Start, Healing, withProblem("its last run ended", i))
	}
	return done
}

func backoff(failures int) time.Duration {
	if failures < 2 {
		return 0
	}
	return min(firstBackoff<<min(failures-2, 10), longestBackoff)
}
