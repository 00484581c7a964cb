package plan

import (
	"fmt"
	"time"
)

// etcd removes no voter until its peers have been connected for 5 s. A surge spends that time with
// one voter and a learner, because two voters would tolerate no failure.
const connectedLongEnough = 5 * time.Second

// MaxLearners lets both new members catch up before either votes. etcd is configured to allow no more.
const MaxLearners = 2

// grow adds the voters that are missing, and takes back the joiners that are no longer needed.
func (p planner) grow() Step {
	joiners := p.WithRole(Learner, Candidate)
	missing, reason, why := p.missingVoters()
	if len(joiners) > missing {
		extra := joiners[len(joiners)-1]
		if extra.Role == Learner {
			return p.removeVerified(extra, ScalingDown, "it is no longer wanted")
		}
		return extra.retire(ScalingDown, "it is no longer wanted")
	}
	if missing == 0 {
		return done
	}
	// A voter that has been replaced leaves before the next is replaced, so that such voters never hold the quorum.
	if replaced, leaving := p.leaver(); leaving && p.canSpare(replaced) {
		return done
	}
	if slots := len(joiners) + p.FreeSlots; reason == Healing && slots > 0 {
		// Each voter that is replaced frees a slot for the next.
		missing = min(missing, slots)
	}
	if needed := missing - len(joiners); needed > p.FreeSlots {
		if step := p.awaitRemoved(); step != done {
			return step
		}
		return halt(NoRoom, fmt.Sprintf("etcd needs room for %d more members and has room for %d: %s",
			needed, p.FreeSlots, p.CapacityReason))
	}
	// One joiner at a time copies the data, so that the leader sends one snapshot at a time.
	for _, m := range joiners {
		if step := p.join(m, reason); step != done {
			return step
		}
	}
	if len(joiners) < min(missing, MaxLearners) {
		return Etcd.step(Create, reason, why)
	}
	return p.promote(joiners[0], reason)
}

// join is done once a new member is a learner that has caught up.
func (p planner) join(m Member, reason Reason) Step {
	switch {
	case m.Role == Candidate:
		// A copy of a corrupt leader would later outvote a good voter.
		voters := where(p.Comparable(), func(m Member) bool { return m.Role == Voter })
		if step := p.verify(voters, reason, "the voters must agree before "+m.Name+" copies their data"); step != done {
			return step
		}
		return m.step(Add, reason, "it joins as a learner, without a vote")
	case m.DataLost:
		return m.step(Remove, Healing, "it has lost its data")
	case m.Outvoted:
		return m.step(Remove, Healing, "its data differs from that of the other members")
	case !inSync(m):
		return p.awaitReady(m.Instance, reason, "caught up")
	case p.bloated(m):
		return m.step(Defragment, Defragmenting, m.Database.whyBloated()+", and it takes no clients yet")
	}
	return done
}

// missingVoters counts the voters to add. A voter that must be replaced does not count as present.
func (p planner) missingVoters() (missing int, reason Reason, why string) {
	voters, wanted := p.WithRole(Voter), p.Parts[Etcd].Replicas
	withData := len(voters) - count(voters, dataLost)
	relocating := where(voters, func(m Member) bool { return isRelocating(m.Instance) })
	switch {
	case p.mustMakeRoom(voters):
	case withData < wanted && withData < len(voters):
		return wanted - withData, Healing, "it replaces a voter whose data is gone from disk"
	case len(voters) < wanted:
		return wanted - len(voters), ScalingUp, fmt.Sprintf("%d voters are wanted", wanted)
	case p.surging(voters) && !p.outdated(voters[0].Instance):
		return 1, Rolling, "it replaces " + voters[0].Name + ", since " + voters[0].Database.whyBloated()
	case p.surging(voters):
		return 1, Rolling, "it replaces " + voters[0].Name + " with no outage"
	case len(voters) == wanted && len(relocating) > 0:
		return 1, Rolling, "it replaces " + relocating[0].Name
	}
	return 0, AsSpecified, ""
}

// mustMakeRoom says whether a voter without its data has to leave before its successor can have a slot.
func (p planner) mustMakeRoom(voters []Member) bool {
	if p.FreeSlots > 0 || len(p.WithRole(Learner, Candidate, Removed)) > 0 {
		return false
	}
	lost := count(voters, dataLost)
	return len(voters) > 2 && lost > 0 && lost < len(voters)
}

// surging says whether the only voter is to be restarted or defragmented by way of a second one.
func (p planner) surging(voters []Member) bool {
	if len(voters) != 1 {
		return false
	}
	needed := p.outdated(voters[0].Instance) || p.bloated(voters[0]) && p.Alarm == ""
	possible := p.FreeSlots > 0 || len(p.WithRole(Learner, Candidate)) > 0
	return needed && possible
}

// promote is reached only when every joiner has caught up, so that one voter becomes three without resting at two.
func (p planner) promote(learner Member, reason Reason) Step {
	voters := p.WithRole(Voter)
	if count(voters, inSync)+1 < Majority(len(voters)+1) {
		return p.awaitReady(where(voters, behind)[0].Instance, reason, "caught up")
	}
	if reason == Rolling && p.now.Sub(learner.Since) < connectedLongEnough {
		return learner.step(Wait, reason, "waiting until etcd has seen "+learner.Name+" connected for 5 s")
	}
	return learner.step(Promote, reason, "it has caught up")
}
