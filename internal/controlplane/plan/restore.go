package plan

import (
	"fmt"
	"time"
)

// Restore describes a restore that has not switched yet. A restore has four stages: a member is
// staged beside the plane, it is verified by serving the backup's data, the plane switches to it
// in one write, and the old members are set aside. Until the switch, the plane is unchanged.
type Restore struct {
	Pending bool
	// Needed means that the plane has no data of its own to start from.
	Needed bool
	// Offline means that the plane was not running, or cannot run. It is not started meanwhile.
	Offline bool
	// Expires is when the restore is given up if no snapshot has begun to arrive.
	Expires time.Time
	// Member is this restore's staged member. Its name is empty until it has been created.
	Member Member
	// Abandoned are the staged members of restores that were given up.
	Abandoned []Instance
}

func (p planner) restore() Step {
	if len(p.Restore.Abandoned) > 0 {
		i := p.Restore.Abandoned[0]
		if i.Phase == Running || i.Phase == Stopping {
			return i.step(Kill, Restoring, "its restore was cancelled")
		}
		return i.step(Discard, Restoring, "its restore was cancelled")
	}
	m := p.Restore.Member
	switch {
	case !p.Restore.Pending && p.Restore.Needed:
		return halt(RestoreCancelled, IncompleteRestore(p.Ref))
	case !p.Restore.Pending:
		return done
	case m.Name == "":
		return Etcd.step(Stage, Restoring, "a new member receives the backup before anything is replaced")
	case m.EverReady:
		return p.switchTo(m)
	case p.restoreExpired() && p.Formed:
		return Step{Action: CancelRestore, Reason: Restoring, Message: "no usable snapshot arrived in time"}
	case p.restoreExpired():
		return halt(Restoring, "no usable snapshot arrived in time; run `"+p.Ref.Command("restore")+"` again")
	}
	if step := p.repairOne(m.Instance, true); step != done {
		return step
	}
	if m.AwaitsSnapshot {
		return m.step(Wait, Restoring, "waiting for "+m.Name+" to receive the snapshot")
	}
	return p.awaitReady(m.Instance, Restoring, "ready with the backup's data")
}

// IncompleteRestore says what to do about a plane that was created for a restore that has not switched.
func IncompleteRestore(ref Ref) string {
	return fmt.Sprintf("a restore of %s is not complete, and the plane has no other data; run `%s` again, or `%s`",
		ref.Name, ref.Command("restore"), ref.Command("delete"))
}

func (p planner) restoreExpired() bool {
	m := p.Restore.Member
	progressing := m.ReceivingSnapshot || m.Joined && !broken(m)
	return p.passed(p.Restore.Expires) && !progressing
}

// switchTo stops a verified member first, since it starts again as the founder of the plane's cluster.
func (p planner) switchTo(m Member) Step {
	switch m.Phase {
	case Running, Crashing:
		return m.step(Stop, Restoring, "it has shown that the backup's data works")
	case Stopping:
		if step := p.repairOne(m.Instance, false); step != done {
			return step
		}
		return m.step(Wait, Restoring, "waiting for "+m.Name+" to stop")
	}
	return m.step(Switch, Restoring, "the backup's data, keys and spec replace the plane's")
}
