package plan

import (
	"fmt"
	"slices"
	"time"
)

// NoSpaceAlarm is what etcd raises when a database reaches its quota.
const NoSpaceAlarm = "NOSPACE"

const (
	// A defragmentation pays when it frees this much, and half of the file.
	worthFreeing = 100 << 20
	// defragmentPause keeps a store that swells between compactions from being defragmented after each.
	defragmentPause = time.Hour
	// Under the alarm a member tries again soon after a deletion, and otherwise now and then.
	afterDeletion, underAlarm = 10 * time.Second, 10 * time.Minute
)

// Database is how much room a member's data takes.
type Database struct {
	Bytes, InUse, Quota int64
	Revision            int64
	Defragmenting       bool
	// BeingRead means that a snapshot is being taken.
	BeingRead bool
	// LowDiskSpace means that the disk has no room for a second copy.
	LowDiskSpace bool
	// Defragmented is how long ago this process last ended a defragmentation, and DefragmentedAt the
	// revision then. Both are zero if it never has.
	Defragmented   time.Duration
	DefragmentedAt int64
}

func (d Database) rested(pause time.Duration) bool {
	return d.DefragmentedAt == 0 || d.Defragmented > pause
}

// bloated says whether a member should be defragmented: it has much to gain, or would then fit a lower quota.
func (p planner) bloated(m Member) bool {
	d := m.Database
	if d.BeingRead || d.LowDiskSpace {
		return false
	}
	if p.PendingQuota > 0 && !Fits(d.Bytes, p.PendingQuota) && Fits(d.InUse+d.InUse/10, p.PendingQuota) {
		return d.rested(underAlarm)
	}
	free := d.Bytes - d.InUse
	return free >= worthFreeing && free >= d.InUse && d.rested(defragmentPause)
}

// Fits says whether a database is under a quota with a margin, so that the alarm is not raised at once.
func Fits(bytes, quota int64) bool { return bytes <= quota/10*9 }

// FitsQuota says whether every member has just been seen to fit a quota.
func (o Observed) FitsQuota(quota int64) bool {
	return o.Quorum() && !slices.ContainsFunc(o.WithRole(Voter, Learner), func(m Member) bool {
		// A member that does not answer has no size.
		return m.Database.Bytes == 0 || !Fits(m.Database.Bytes, quota)
	})
}

// checkQuota halts on a lower quota that the data does not fit. The members keep the earlier one.
func (p planner) checkQuota() Step {
	for _, m := range p.WithRole(Voter) {
		if p.PendingQuota > 0 && !Fits(m.Database.Bytes, p.PendingQuota) {
			return halt(QuotaTooLow, fmt.Sprintf("spec.etcd.quota is %d MiB, and the database of %s takes %d MiB, "+
				"which is over 90%% of that; the quota stays at %d MiB until you raise it or delete objects",
				p.PendingQuota>>20, m.Name, m.Database.Bytes>>20, m.Database.Quota>>20))
		}
	}
	return done
}

func (d Database) whyBloated() string {
	return fmt.Sprintf("only %d of its %d MiB are in use", d.InUse>>20, d.Bytes>>20)
}

// awaitDefragmented keeps a second voter from being taken out of traffic.
func (p planner) awaitDefragmented() Step {
	for _, m := range p.WithRole(Voter, Learner) {
		if m.Database.Defragmenting {
			return m.step(Wait, Defragmenting, "waiting for "+m.Name+" to be defragmented")
		}
	}
	return done
}

// reclaimSpace is reached when every voter is ready. An only voter is replaced instead, by a surge.
func (p planner) reclaimSpace() Step {
	followers := where(p.WithRole(Voter), func(m Member) bool { return !m.Leader })
	voters := slices.Concat(followers, where(p.WithRole(Voter), func(m Member) bool { return m.Leader }))
	if p.Alarm == NoSpaceAlarm {
		return p.clearAlarm(voters)
	}
	for _, m := range voters {
		if len(voters) > 1 && p.bloated(m) {
			return m.step(Defragment, Defragmenting, m.Database.whyBloated())
		}
	}
	return done
}

// clearAlarm also defragments a lone voter, which takes no writes anyway.
func (p planner) clearAlarm(voters []Member) Step {
	full := where(voters, func(m Member) bool { return !Fits(m.Database.Bytes, m.Database.Quota) })
	if len(full) == 0 {
		return voters[0].step(Disarm, Defragmenting, "every member has room again")
	}
	changed := func(m Member) bool { return m.Database.Revision != m.Database.DefragmentedAt }
	for _, m := range full {
		if m.Database.LowDiskSpace {
			return m.step(Halt, NoSpace, "etcd has the alarm NOSPACE and refuses writes, and the disk of "+
				m.Name+" has no room to defragment it")
		}
		due := m.Database.rested(underAlarm) || changed(m) && m.Database.rested(afterDeletion)
		if due && !m.Database.BeingRead {
			return m.step(Defragment, Defragmenting, "its database is full, so history is compacted too")
		}
	}
	if slices.ContainsFunc(full, changed) {
		return wait(Defragmenting, "waiting to defragment again, since objects have been deleted")
	}
	return halt(NoSpace, fmt.Sprintf("etcd has the alarm NOSPACE and refuses writes: %s takes %d MiB of its quota "+
		"of %d; delete objects or raise spec.etcd.quota, and the alarm is cleared below 90%%",
		full[0].Name, full[0].Database.Bytes>>20, full[0].Database.Quota>>20))
}
