package plan

import "slices"

// sleepOrder stops each part while what it depends on still runs.
var sleepOrder = [][]Part{{ControllerManager, Scheduler}, {APIServer}, {Gateway}, {Etcd}}

var asleep = Step{Action: Done, Reason: Sleeping, Message: "the control plane is sleeping"}

// Sleeps says whether a plane is to sleep now. It stays awake while a member's data is only in that
// member's process, until the member has been replaced.
func (d Desired) Sleeps(o Observed) bool {
	onlyInProcess := func(m Member) bool { return m.DataLost && m.Phase == Running }
	return d.Sleeping && !slices.ContainsFunc(o.WithRole(Voter), onlyInProcess)
}

// sleep stops every instance and keeps its record, so that the plane wakes as it was.
func (p planner) sleep() Step {
	if p.Backups.Running {
		return wait(FallingAsleep, "waiting for the backup")
	}
	for _, parts := range sleepOrder {
		var awake []Instance
		for _, part := range parts {
			awake = append(awake, where(p.All(part), func(i Instance) bool { return i.Phase != Retired })...)
		}
		if len(awake) > 0 {
			return p.putToSleep(preferring(awake, func(i Instance) bool { return i.Phase != Stopping })[0])
		}
	}
	return asleep
}

func (p planner) putToSleep(i Instance) Step {
	if i.Phase != Stopping {
		return i.step(Stop, FallingAsleep, "the plane is going to sleep")
	}
	// Nothing can prove that a stuck member has ended, and waking would start a second process as that member.
	if i.StuckOnNode && i.Part == Etcd {
		return i.step(Halt, NotReady, withProblem(i.Name+" cannot be stopped", i))
	}
	if step := p.repairOne(i, false); step != done {
		return step
	}
	return i.step(Wait, FallingAsleep, "waiting for "+i.Name+" to stop")
}
