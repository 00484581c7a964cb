package plan

import "slices"

// shrink takes out a voter that is surplus or outvoted: first its leadership and clients, then its vote.
func (p planner) shrink() Step {
	m, leaving := p.leaver()
	if !leaving {
		return done
	}
	reason, why := p.whyLeaving(m)
	if !p.canSpare(m) {
		others := except(p.WithRole(Voter), m.Name)
		return p.awaitReady(preferring(others, behind)[0].Instance, reason, "caught up")
	}
	reachable := m.Phase == Running && (m.InSync || !m.StuckOnNode)
	switch {
	case m.Phase == Stopping && !m.StuckOnNode:
		return m.step(Wait, reason, "waiting for "+m.Name+" to hand over and stop")
	case reachable && m.Traffic != Serving && (m.Traffic != Drained || m.Leader):
		return m.step(Wait, reason, "waiting for "+m.Name+" to hand over")
	}

	// The comparison comes before the drain, because it may show that another voter should leave.
	remove := m.step(Remove, reason, why)
	if !m.Outvoted {
		remove = p.removeVerified(m, reason, why)
	}
	if remove.Action == Remove && reachable && m.Traffic == Serving {
		return m.step(Drain, reason, why)
	}
	// The data of a member that has failed may be needed to find out why.
	remove.Disposable = remove.Disposable && !broken(m) && !m.DataLost
	return remove
}

func (p planner) whyLeaving(m Member) (Reason, string) {
	switch {
	case m.Outvoted:
		return Healing, "its data differs from that of the other members"
	case m.DataLost:
		return Healing, "its data is gone from disk"
	case p.outdated(m.Instance):
		return Rolling, p.whyOutdated(m.Instance)
	}
	return p.shrinkReason(), "it is one voter too many"
}

// leaver picks the voter to take out. An outvoted one leaves before its successor comes, so that
// the successor cannot copy its data.
func (p planner) leaver() (Member, bool) {
	voters := p.WithRole(Voter)
	if outvoted := where(voters, func(m Member) bool { return m.Outvoted }); len(outvoted) > 0 && len(voters) > 1 {
		return outvoted[0], true
	}
	if len(voters) <= p.Parts[Etcd].Replicas && !p.mustMakeRoom(voters) {
		return Member{}, false
	}
	if missing, _, _ := p.missingVoters(); missing > 0 && !slices.ContainsFunc(voters, dataLost) {
		return Member{}, false
	}
	for _, goesFirst := range []func(Member) bool{
		dataLost,
		behind,
		func(m Member) bool { return isRelocating(m.Instance) },
		func(m Member) bool { return p.outdated(m.Instance) },
		func(m Member) bool { return m.Traffic != Serving },
		p.bloated,
		func(m Member) bool { return !m.Leader },
	} {
		voters = preferring(voters, goesFirst)
	}
	return voters[len(voters)-1], true
}

func (p planner) shrinkReason() Reason {
	if slices.ContainsFunc(p.Instances(APIServer), p.outdated) {
		return Rolling
	}
	return ScalingDown
}
