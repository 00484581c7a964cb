package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// bootstrap founds a cluster: the first, or one from a backup or a survivor. Everything of an earlier
// cluster ends first, since its members could still find a quorum, and its servers have stale caches.
func (p planner) bootstrap() Step {
	if left := p.leftovers(); len(left) > 0 {
		switch i := left[0]; {
		case i.Phase == Running || i.Phase == Stopping:
			return i.step(Kill, Rebuilding, "it belongs to the etcd cluster that is being replaced")
		case i.Part == Etcd:
			return i.step(SetAside, Rebuilding, "its data is kept for inspection")
		default:
			return i.step(Discard, Rebuilding, "it belongs to the etcd cluster that is being replaced")
		}
	}
	if gateways := p.leftoverGateways(); len(gateways) > 0 {
		return gateways[0].retire(Rebuilding, "it belongs to the etcd cluster that is being replaced")
	}
	if len(p.Members) == 0 {
		return Etcd.step(Create, Starting, "the first member founds the cluster")
	}
	return p.awaitReady(p.Members[0].Instance, Starting, "ready")
}

func (p planner) leftovers() []Instance {
	left := where(p.Servers, func(i Instance) bool { return i.Part != Gateway })
	for _, m := range p.WithRole(Removed) {
		left = append(left, m.Instance)
	}
	return left
}

// leftoverGateways must be restarted after a restore. They may need another port or CA, which a
// hand-over would not give them.
func (p planner) leftoverGateways() []Instance {
	return where(p.Instances(Gateway), func(i Instance) bool { return i.Phase == Running && p.misconfigured(i) })
}

// withoutQuorum only reports, unless the user has asked to recover. Any action could lose acknowledged writes.
func (p planner) withoutQuorum() Step {
	voters := p.possibleVoters()
	needed := Majority(len(voters))
	gone := where(voters, lost)
	full := where(voters, waitsForSpace)
	if len(full) > 0 && len(voters)-len(gone) >= needed {
		return halt(DiskFull, fmt.Sprintf("etcd is down because the disk of %s is full; no data is lost; "+
			"free some space, and it starts again by itself", enumerate(names(full))))
	}
	if len(voters)-len(gone) >= needed {
		return wait(NoLeader, "waiting for etcd to elect a leader")
	}

	// When a plane wakes, its members may all wait for nodes. They have lost no quorum, since they have had none yet.
	pending := where(gone, func(m Member) bool { return m.Pending && !m.DataLost && !m.LogDamaged })
	hadQuorum := slices.ContainsFunc(voters, func(m Member) bool { return !m.LastInSync.IsZero() })
	if !hadQuorum && !p.Recover && len(voters)-len(gone)+len(pending) >= needed {
		return p.awaitReady(pending[0].Instance, Starting, "ready")
	}

	step, advice := p.recovery()
	if step != done {
		return step
	}
	if slices.ContainsFunc(gone, func(m Member) bool { return m.StuckOnNode }) {
		advice += "; first make sure that the unreachable nodes are off, or their members may serve as a second cluster"
	}
	var causes []string
	for _, m := range gone {
		causes = append(causes, m.Name+" "+whyBroken(m))
	}
	need := fmt.Sprintf("%d of its %d voters", needed, len(voters))
	if len(voters) == 1 {
		need = "its only voter"
	}
	return halt(QuorumLost, fmt.Sprintf("quorum is lost: etcd needs %s, and %s; no data is deleted; %s",
		need, strings.Join(causes, ", and "), advice))
}

// recovery returns the next step of a recovery that the user has asked for, or else advice.
func (p planner) recovery() (step Step, advice string) {
	advice = "no member is running with its data, so the way out is `" + p.Ref.Command("restore") + "`"
	// The member that is furthest ahead is known only when all that may come back have reported.
	for _, m := range p.WithRole(Voter) {
		if lost(m) || m.DataLost || m.Applied > 0 {
			continue
		}
		advice = m.Name + " has not reported its revision yet"
		if p.Recover {
			return m.step(Wait, Rebuilding, "waiting for "+m.Name+" to report its revision"), ""
		}
	}
	survivors := where(p.WithRole(Voter, Learner), Member.Survives)
	if len(survivors) == 0 {
		return done, advice
	}
	best := slices.MaxFunc(survivors, compareProgress)
	switch {
	case best.Database.LowDiskSpace:
		return done, "to recover from " + best.Name + ", free enough space on its disk for a second copy of its data"
	case p.Recover:
		return best.step(Recover, Rebuilding, "it is furthest ahead; "+best.MayLack()), ""
	}
	return done, "`" + p.Ref.Command("recover") + "` rebuilds from " + best.Name + ", and " + best.MayLack()
}

// waitsForSpace says whether freeing disk space would bring a member back.
func waitsForSpace(m Member) bool {
	return m.DiskFull && !m.InSync && !m.DataLost && !m.LogDamaged && !m.StuckOnNode
}

// lost says whether a member will not come back with its data. One that keeps being killed and
// keeps starting again is not lost, and neither is one that only needs disk space.
func lost(m Member) bool {
	if !broken(m) || waitsForSpace(m) {
		return false
	}
	return !m.FailedAfterReady || m.DataLost || m.LogDamaged || m.StuckOnNode
}

// possibleVoters adds the lost learners once the voters have long run without a quorum, because one
// of those learners may have been promoted without the engine seeing it.
func (p planner) possibleVoters() []Member {
	const long = 10 * time.Second
	voters := p.WithRole(Voter)
	for _, m := range voters {
		recent := p.now.Sub(m.Since) < long || p.now.Sub(m.LastInSync) < long
		if !lost(m) && (m.Applied == 0 || recent) {
			return voters
		}
	}
	return append(voters, where(p.WithRole(Learner), func(m Member) bool { return m.Joined && lost(m) })...)
}

func compareProgress(a, b Member) int {
	return cmp.Or(cmp.Compare(a.Database.Revision, b.Database.Revision), cmp.Compare(a.Applied, b.Applied))
}

// Survives says whether a cluster could be rebuilt from the member.
func (m Member) Survives() bool {
	if m.Phase != Running || m.DataLost || m.Outvoted || m.StuckOnNode {
		return false
	}
	return m.Applied > 0 || m.LogDamaged
}

// MayLack says which writes a cluster may be without if it is rebuilt from the member.
func (m Member) MayLack() string {
	missing := fmt.Sprintf("writes after revision %d may be missing", m.Database.Revision)
	switch {
	case m.LogDamaged:
		return missing + "; its database is whole, but its last writes may have reached only its log"
	case m.LastInSync.IsZero():
		return missing
	}
	return missing + "; it has all that were acknowledged before " + m.LastInSync.UTC().Format(time.RFC3339)
}
