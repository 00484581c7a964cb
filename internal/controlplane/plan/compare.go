package plan

import (
	"fmt"
	"slices"
	"time"
)

const (
	// comparisonLife is how long a comparison stands for the members' data. It outlasts a hand-over.
	comparisonLife = 30 * time.Second
	// comparisonRetry is the pause after a comparison could not be made, as during a compaction.
	comparisonRetry = time.Second
)

// Comparison is the last comparison of the members' data. It is forgotten when the membership changes.
type Comparison struct {
	Running bool
	// At is when it ended.
	At time.Time
	// Compared are the members that took part, and Agreed those of a majority with the same data.
	Compared, Agreed []string
	// Failure is why it could not be made. None has succeeded since FailingSince.
	Failure      string
	FailingSince time.Time
}

// Dispute names members that hold different data, with no majority to say which is right.
type Dispute struct {
	Members  []string `json:"members"`
	Revision int64    `json:"revision"`
}

// Open is false once no two of the members are left to differ.
func (d Dispute) Open() bool { return len(d.Members) > 1 }

func (d Dispute) String() string {
	return fmt.Sprintf("%s hold different data at revision %d, and there is no majority to say which is right",
		enumerate(d.Members), d.Revision)
}

// Comparable returns the members whose data can be compared now.
func (o Observed) Comparable() []Member {
	return where(o.WithRole(Voter, Learner), func(m Member) bool { return inSync(m) && !m.Outvoted })
}

// verify is done once the members have been found to hold the same data. It comes before each step
// that drops a healthy copy or makes a new one.
func (p planner) verify(members []Member, reason Reason, why string) Step {
	last, age := p.Comparison, p.now.Sub(p.Comparison.At)
	fresh := age < comparisonLife && containsAll(last.Compared, members)
	justFailed := last.Failure != "" && (last.Running || age < comparisonRetry)
	// A halt lasts through another comparison of the same members, but not through one that may break the tie.
	repeating := (last.Running || justFailed) && containsAll(p.Dispute.Members, members)
	switch {
	case p.Dispute.Open() && (fresh || repeating || len(members) < 2):
		return p.awaitMajority(reason)
	case len(members) < 2:
		return p.awaitAbsentVoters(reason)
	case fresh && containsAll(last.Agreed, members):
		return done
	case justFailed && p.now.Sub(last.FailingSince) > readyLimit:
		return halt(CannotCompare, "the members' data cannot be compared, so no member is added or removed: "+
			last.Failure)
	case last.Running:
		return wait(reason, "waiting for the comparison of the members' data")
	case justFailed:
		return wait(reason, "waiting to compare the members' data again: "+last.Failure)
	}
	return Etcd.step(Compare, reason, why)
}

// awaitMajority halts on a dispute, unless another voter can break the tie once all voters are back.
func (p planner) awaitMajority(reason Reason) Step {
	if allDiffer := containsAll(p.Dispute.Members, p.WithRole(Voter)); !allDiffer {
		if step := p.awaitAbsentVoters(reason); step != done {
			return step
		}
	}
	return halt(DataMismatch, p.Dispute.String()+"; no member is added or removed until you delete the data "+
		"of the one that you do not trust, or run `"+p.Ref.Command("restore")+"`")
}

// awaitAbsentVoters is done if no further voter can be compared soon. One that has only missed a probe still counts.
func (p planner) awaitAbsentVoters(reason Reason) Step {
	for _, m := range p.WithRole(Voter) {
		if behind(m) && !broken(m) && !m.Outvoted {
			return p.awaitReady(m.Instance, reason, "caught up")
		}
	}
	return done
}

// checkDispute keeps a plane from resting while its members differ. A later comparison may find a majority.
func (p planner) checkDispute() Step {
	if !p.Dispute.Open() {
		return done
	}
	return p.verify(p.Comparable(), Healing, "the members' data differed at the last comparison")
}

func containsAll(listed []string, members []Member) bool {
	return !slices.ContainsFunc(members, func(m Member) bool { return !slices.Contains(listed, m.Name) })
}

// removeVerified removes a member whose data is sound, and allows its deletion if the copies that
// stay have been compared.
func (p planner) removeVerified(m Member, reason Reason, why string) Step {
	compared := p.Comparable()
	if step := p.verify(compared, reason, "the members must agree before "+m.Name+" leaves"); step != done {
		return step
	}
	step := m.step(Remove, reason, why)
	step.Disposable = len(compared) > 1 || m.Role == Learner
	return step
}

// BackupSources returns the members that could be backed up, the best first: followers, then the
// leader, and without a quorum those that are furthest ahead.
func (o Observed) BackupSources() []Member {
	rank := func(m Member) int {
		return slices.Index([]bool{m.Ready && !m.Leader, m.Ready, m.InSync, true}, true)
	}
	sources := where(o.WithRole(Voter, Learner), func(m Member) bool {
		return !m.Outvoted && (m.InSync || m.Applied > 0 || m.LogDamaged)
	})
	slices.SortStableFunc(sources, func(a, b Member) int {
		if rank(a) != rank(b) {
			return rank(a) - rank(b)
		}
		return compareProgress(b, a)
	})
	return sources
}
