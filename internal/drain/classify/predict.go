package classify

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// Predictor foresees drains that follow one another, and so share budgets and quorums.
type Predictor struct {
	snapshot *cluster.Snapshot
	budgets  *ledger
	drained  []string
}

// NewPredictor begins with nothing evicted.
func NewPredictor(s *cluster.Snapshot) *Predictor {
	return &Predictor{snapshot: s, budgets: newLedger(s)}
}

// Predict is Foresee for a caller that only reports. Its next steps name flags.
func (p *Predictor) Predict(request Request, answers History) v1alpha1.DrainOutcome {
	return p.Foresee(request, answers).Render(Flags)
}

// Foresee gives Blocked for a blocker that waiting cannot cure, and lists the others as what the drain
// will wait for. answers has what the API server said to dry runs of the evictions, if it was asked.
func (p *Predictor) Foresee(request Request, answers History) Outcome {
	j := newJudge(p.snapshot, request, answers, p.budgets)
	j.predicting, j.drainedBefore = true, p.drained
	a := j.assess()
	outcome := Outcome{
		Verdict: v1alpha1.Drained, Leftovers: a.Leftovers, Skipped: a.Skipped, Warnings: Warnings(p.snapshot, request),
	}
	for _, b := range a.Blockers {
		if b.Since.IsZero() {
			b.Since = metav1.NewTime(p.snapshot.Now)
		}
		if j.foreseeLeftover(b) {
			outcome.Leftovers = append(outcome.Leftovers, b)
		} else {
			outcome.Blockers = append(outcome.Blockers, b)
		}
	}
	for _, task := range a.Tasks {
		key := cluster.Key(task.Pod)
		if task.Action != Evict && task.Against != nil {
			outcome.Overridden = append(outcome.Overridden, *task.Against)
		}
		held := slices.ContainsFunc(a.Blockers, func(b Blocker) bool { return b.Pod == key && !b.WaitingCanHelp })
		if !a.NeedsConsent && !held {
			outcome.Evicted = append(outcome.Evicted, key)
		}
	}
	switch {
	case a.Hopeless() || slices.ContainsFunc(outcome.Blockers, func(b Blocker) bool { return b.Class == QuorumTurn }):
		outcome.Verdict = v1alpha1.Blocked
	case len(outcome.Leftovers) > 0:
		outcome.Verdict = v1alpha1.DrainedWithLeftovers
	}
	if a.NeedsTurn && !a.NeedsConsent {
		p.drained = append(p.drained, request.Node)
	}
	return outcome
}

// foreseeLeftover says whether a pod on a silent node will be left, once the wait for it is over.
func (j *judge) foreseeLeftover(b Blocker) bool {
	if b.Class != NodeUnreachable || cluster.Fenced(j.node) {
		return false
	}
	for _, pod := range j.PodsOn(j.request.Node) {
		if cluster.Key(pod) == b.Pod {
			return j.override(pod) == "" && j.stopsWaiting(pod, metav1.NewTime(time.Time{}))
		}
	}
	return false
}
