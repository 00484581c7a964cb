package plan

import (
	"slices"
	"strings"
)

// maxLearnerFailures exceeds MaxStartFailures, because a failing learner does not count against the quorum.
const maxLearnerFailures = 8

func (p planner) etcd() Step {
	if !p.Quorum() {
		return p.withoutQuorum()
	}
	if len(p.UnknownMembers) > 0 {
		return halt(UnknownMember, "etcd lists the member "+strings.Join(p.UnknownMembers, ", ")+
			", which Garboard did not add; no member is added or removed until it is gone")
	}
	return firstNeeded(p.clearAway, p.removeBroken, p.awaitDefragmented, p.resumeStaying,
		p.grow, p.shrink, p.restartMembers, p.reclaimSpace, p.checkDispute, p.checkQuota)
}

// broken says whether a member is not expected to come back.
func broken(m Member) bool {
	switch {
	case m.InSync:
		return false
	case m.StuckOnNode || m.LogDamaged:
		return true
	case m.DataLost && m.Phase != Running:
		return true
	case m.Role == Learner:
		return m.Failures >= maxLearnerFailures
	}
	return m.Failures >= MaxStartFailures
}

func whyBroken(m Member) string {
	switch {
	case m.DataLost:
		return "has lost its data"
	case m.LogDamaged:
		return withProblem("cannot read its write-ahead log", m.Instance)
	case m.StuckOnNode:
		return withProblem("is stuck on its node", m.Instance)
	}
	return withProblem("cannot start", m.Instance)
}

// clearAway stops the members that have been removed. It deletes their data only if that was
// decided when they were removed, and a voter still has its own.
func (p planner) clearAway() Step {
	copyRemains := slices.ContainsFunc(p.WithRole(Voter), func(m Member) bool {
		return inSync(m) && !m.DataLost && !m.Outvoted
	})
	for _, m := range p.WithRole(Removed) {
		step := m.retire(p.shrinkReason(), "it is no longer a member")
		disposable := !m.Joined || m.Disposable && copyRemains
		if step.Action == Discard && !disposable {
			return m.step(SetAside, Healing, "its data is kept for inspection")
		}
		if step.Acts() {
			return step
		}
	}
	return done
}

// removeBroken comes before any growth: a voter that is down counts against the quorum, and so would a new one.
func (p planner) removeBroken() Step {
	for _, m := range p.WithRole(Voter, Learner) {
		if broken(m) && p.mayGiveUp(m) {
			step := m.step(Remove, Healing, "it "+whyBroken(m))
			// A learner has never voted, so no write was acknowledged on the strength of its copy.
			step.Disposable = m.Role == Learner
			return step
		}
	}
	return done
}

// mayGiveUp says whether a broken member can be removed now.
func (p planner) mayGiveUp(m Member) bool {
	switch {
	case m.Role == Voter && !p.canSpare(m):
		return false
	case m.Role == Voter && (m.StuckOnNode || m.DiskFull) && p.FreeSlots == 0:
		// It may yet come back, and nothing else could take its place.
		return false
	}
	return m.Phase != Running || m.StuckOnNode || m.LogDamaged
}

// canSpare says whether the other voters would have a quorum, and a copy on disk, without this one.
func (p planner) canSpare(m Member) bool {
	others := where(except(p.WithRole(Voter), m.Name), inSync)
	if len(others) < Majority(len(except(p.WithRole(Voter), m.Name))) {
		return false
	}
	return slices.ContainsFunc(others, func(m Member) bool { return !m.DataLost && !m.Outvoted })
}

// resumeStaying undoes a drain whose reason has passed.
func (p planner) resumeStaying() Step {
	leaver, leaving := p.leaver()
	for _, m := range p.WithRole(Voter) {
		if leaving && m.Name == leaver.Name {
			continue
		}
		if m.Phase == Running && m.Traffic != Serving {
			return m.step(Resume, Healing, "its removal was cancelled")
		}
	}
	return done
}

// restartMembers brings members to the desired revision in place, one at a time and the leader last.
func (p planner) restartMembers() Step {
	voters := p.WithRole(Voter)
	outdated := where(voters, func(m Member) bool {
		return m.Phase == Running && !m.StuckOnNode && p.misconfigured(m.Instance)
	})
	for _, m := range outdated {
		if !m.InSync && count(except(voters, m.Name), inSync) >= Majority(len(voters)) {
			return m.step(Stop, Rolling, "it is outdated, and already behind")
		}
	}
	if step := p.awaitVoters(len(outdated) > 0); step != done {
		return step
	}
	// A member that has left still takes up a slot.
	if step := p.awaitRemoved(); step != done && (len(outdated) == 0 || len(voters) == 1) {
		return step
	}
	if len(voters) == 1 && voters[0].Cordoned {
		return voters[0].step(Halt, NoRoom,
			voters[0].Name+" has nowhere to go from its cordoned node: "+p.CapacityReason)
	}
	if len(outdated) == 0 {
		return done
	}
	next := preferring(outdated, func(m Member) bool { return !m.Leader })[0]
	if len(voters) == 1 {
		return next.step(Stop, RestartingInPlace,
			"requests fail until it is back, since there is no room for a second member: "+p.CapacityReason)
	}
	return next.step(Stop, Rolling, p.whyOutdated(next.Instance)+", and the other voters are ready")
}

// awaitVoters is done once every voter is ready.
func (p planner) awaitVoters(rolling bool) Step {
	voters, reason := p.WithRole(Voter), Healing
	if rolling || slices.ContainsFunc(voters, func(m Member) bool { return m.Phase == Stopping }) {
		reason = Rolling
	}
	for _, m := range voters {
		switch {
		case m.StuckOnNode && p.FreeSlots == 0:
			return m.step(Halt, NoRoom, m.Name+" "+whyBroken(m)+"; there is no room to replace it: "+p.CapacityReason)
		case m.Phase == Stopping:
			return m.step(Wait, reason, "waiting for "+m.Name+" to hand over and stop")
		case !m.Ready:
			return p.awaitReady(m.Instance, reason, "ready")
		}
	}
	return done
}

func (p planner) awaitRemoved() Step {
	if removed := p.WithRole(Removed); len(removed) > 0 {
		return removed[0].step(Wait, p.shrinkReason(), "waiting for "+removed[0].Name+" to stop")
	}
	return done
}
