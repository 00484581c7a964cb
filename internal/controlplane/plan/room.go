package plan

import (
	"fmt"
	"slices"
	"time"
)

// Room is what etcd asks of a platform that can grow, such as a cluster with an autoscaler.
type Room struct {
	// Slots is how many more members are about to be created.
	Slots int
	// Lacking means that there is too little room for them.
	Lacking bool
}

// RoomWanted returns the room that the change under way needs.
func RoomWanted(d Desired, o Observed, now time.Time) Room {
	if !o.Formed || !o.Quorum() || d.Paused || d.Sleeps(o) || o.Restore.Pending {
		return Room{}
	}
	p := planner{Desired: d, Observed: o, now: now}
	lacking := lacksRoom(p.etcd())
	// With room, a lone member would restart by way of a second one.
	p.FreeSlots = max(p.FreeSlots, 1)
	missing, _, _ := p.missingVoters()
	stuck := count(p.WithRole(Voter), func(m Member) bool { return m.StuckOnNode })
	return Room{Slots: max(0, missing+stuck-len(p.WithRole(Learner, Candidate))), Lacking: lacking}
}

func lacksRoom(etcd Step) bool {
	return slices.Contains([]Reason{NoRoom, RestartingInPlace}, etcd.Reason)
}

// awaitRoom gives the platform time to grow, before etcd's change halts or takes an outage.
func (p planner) awaitRoom(etcd Step) Step {
	if !lacksRoom(etcd) || p.RoomLackedFor >= p.RoomPatience || p.Paused {
		return etcd
	}
	why := etcd.Message
	if etcd.Reason == RestartingInPlace {
		why = "without one, " + etcd.Name + " restarts in place: " + p.CapacityReason
	}
	return wait(WaitingForNode, fmt.Sprintf("waiting up to %s for a new node: %s", p.RoomPatience, why))
}
