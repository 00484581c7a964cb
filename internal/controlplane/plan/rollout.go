package plan

import (
	"fmt"
	"slices"
	"time"
)

const (
	// LeadTime is how long a new controller-manager or scheduler must lead. Such a program passes its
	// probes as a standby, and meets most of its configuration only in its first seconds as leader.
	LeadTime = 10 * time.Second
	// MaxCrashes is the number of recent crashes at which an instance counts as crash-looping.
	MaxCrashes = 3
	// maxCrashesInRoll is the number at which a roll is given up. A single one may be chance.
	maxCrashesInRoll = 2
)

// Lease is how a part's leader election stands.
type Lease struct {
	// Holder names the instance that seems to hold it, if there is one. Nothing that must be safe rests on it.
	Holder string
	// HeldFor is how long one process has renewed it while only instances of the desired revision existed.
	HeldFor time.Duration
	// InDoubt means that its holder may have ended, and Orphaned that it can safely be released.
	InDoubt, Orphaned bool
	// Awaited is how long it has been read while only instances of the desired revision existed.
	Awaited time.Duration
}

// RollComplete says whether a part has just been seen to work at its desired revision.
func (d Desired) RollComplete(o Observed, part Part) bool {
	target, instances := d.Parts[part], o.Instances(part)
	if len(instances) == 0 {
		return false
	}
	for _, i := range instances {
		if !i.Ready || i.Revision != target.Revision || i.Crashes >= maxCrashesInRoll {
			return false
		}
	}
	return !target.MustLead || o.Leases[part].HeldFor >= LeadTime
}

// checkCrashes rolls a part back if its desired revision keeps crashing, or halts if it cannot.
func (p planner) checkCrashes(part Part) Step {
	target := p.Parts[part]
	current := where(p.Instances(part), func(i Instance) bool { return i.Revision == target.Revision })
	if len(current) == 0 {
		return done
	}
	worst := slices.MaxFunc(current, func(a, b Instance) int { return a.Crashes - b.Crashes })
	crashes, limit := worst.Crashes, MaxCrashes
	if !target.Proven {
		// Standbys take turns to lead and crash.
		crashes, limit = 0, maxCrashesInRoll
		for _, i := range current {
			crashes += i.Crashes
		}
	}
	if crashes < limit {
		return done
	}
	return p.giveUp(part, CrashLooping, worst.Name+" keeps crashing: "+worst.CrashReason)
}

func (p planner) giveUp(part Part, reason Reason, why string) Step {
	if p.Parts[part].CanRollBack {
		return part.step(RollBack, RolledBack, why)
	}
	return part.step(Halt, reason, why)
}

// releaseLeases spares a part the pause until the Lease of a leader that has ended expires.
func (p planner) releaseLeases() Step {
	for _, part := range KubernetesParts {
		if p.Leases[part].Orphaned {
			return part.step(ReleaseLease, ChangingLeader,
				"its holder has ended, so another instance need not wait for it to expire")
		}
	}
	return done
}

// finishRoll is done once a part whose instances are all ready and current has proven itself.
func (p planner) finishRoll(part Part) Step {
	target, lease := p.Parts[part], p.Leases[part]
	switch {
	case lease.InDoubt && (target.Proven || !target.MustLead):
		return part.step(Wait, ChangingLeader, fmt.Sprintf("waiting until a %s leads", part))
	case target.Failure != "":
		return part.step(Halt, RolledBack, fmt.Sprintf("the %s is back on its last working configuration, because %s; "+
			"fix the spec, or run `%s` to try it again", part, target.Failure, p.Ref.Command("restart")))
	case target.Proven || !target.MustLead:
		return done
	case lease.Awaited > readyLimit:
		return p.giveUp(part, NotReady, fmt.Sprintf("no %s has led for %s in %s", part, LeadTime, readyLimit))
	}
	return part.step(Wait, Rolling, fmt.Sprintf("waiting until a new %s has led for %s", part, LeadTime))
}
