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
	At       time.Time
	Revision int64
	// Agreed are the members of a majority with the same data.
	Agreed []string
	// Disputed has every compared member if there was no such majority.
	Disputed []string
	// Failure is why it could not be made.
	Failure string
}

// Comparable returns the members whose data can be compared now.
func (o Observed) Comparable() []Member {
	return where(o.WithRole(Voter, Learner), func(m Member) bool { return inSync(m) && !m.Outvoted })
}

// Dispute describes a comparison in which the members differed and none was outvoted.
func (c Comparison) Dispute() string {
	return fmt.Sprintf("%s hold different data at revision %d, and there is no majority to say which is right",
		enumerate(c.Disputed), c.Revision)
}

// verify is done once the members have been found to hold the same data. It comes before each step
// that drops a copy or makes a new one. With fewer than two members there is nothing to compare.
func (p planner) verify(members []Member, reason Reason, why string) Step {
	if len(members) < 2 {
		return done
	}
	last, age := p.Comparison, p.now.Sub(p.Comparison.At)
	agreed, disputed := containsAll(last.Agreed, members), containsAll(last.Disputed, members)
	switch {
	case agreed && age < comparisonLife:
		return done
	case disputed && (last.Running || age < comparisonLife):
		return halt(DataMismatch, last.Dispute()+"; no member is added or removed until you delete the data "+
			"of the one that you do not trust, or run `"+p.Ref.Command("restore")+"`")
	case last.Running:
		return wait(reason, "waiting for the comparison of the members' data")
	case last.Failure != "" && age < comparisonRetry:
		return wait(reason, "waiting to compare the members' data again: "+last.Failure)
	}
	return Etcd.step(Compare, reason, why)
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
