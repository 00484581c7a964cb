package drain

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/drain/classify"
)

// worthMention is how long a routine wait goes unreported.
const worthMention = 45 * time.Second

// state is what makes a blocker the same one as before. Its message may differ.
type state struct {
	pod, class string
	object     v1alpha1.ObjectRef
}

func stateOf(b classify.Blocker) state { return state{b.Pod, b.Class, b.Object} }

// account is what a drain has to report.
type account struct {
	classify.Outcome
	firstSeen map[state]metav1.Time
	// said has the states that were reported, and whether waiting could help then.
	said map[state]bool
	// saving has a channel for each stuck pod, which is nil once its note has been taken.
	saving map[types.UID]chan string
}

func newAccount(earlier classify.Outcome) account {
	a := account{
		Outcome:   earlier,
		firstSeen: map[state]metav1.Time{},
		said:      map[state]bool{},
		saving:    map[types.UID]chan string{},
	}
	for _, b := range earlier.Blockers {
		a.firstSeen[stateOf(b)], a.said[stateOf(b)] = b.Since, b.WaitingCanHelp
	}
	return a
}

// outcome dates a blocker that has no date from when the drain first saw it.
func (a *account) outcome(assessed classify.Assessment, now time.Time) classify.Outcome {
	date := func(blockers []classify.Blocker) []classify.Blocker {
		dated := slices.Clone(blockers)
		for at, b := range dated {
			if _, seen := a.firstSeen[stateOf(b)]; !seen {
				a.firstSeen[stateOf(b)] = metav1.NewTime(now).Rfc3339Copy()
			}
			if b.Since.IsZero() {
				dated[at].Since = a.firstSeen[stateOf(b)]
			}
		}
		return dated
	}
	outcome := a.Outcome
	outcome.Blockers = date(assessed.Blockers)
	outcome.Leftovers = date(assessed.Leftovers)
	outcome.Overridden = date(a.Overridden)
	outcome.Skipped = assessed.Skipped
	outcome.Evicted = slices.Sorted(slices.Values(a.Evicted))
	return outcome
}

// news are the blockers that have not been reported, or that waiting can no longer cure.
func (a *account) news(blockers []classify.Blocker, now time.Time) (news []classify.Blocker) {
	for _, b := range blockers {
		helped, said := a.said[stateOf(b)]
		turnedHopeless := helped && !b.WaitingCanHelp
		if said && !turnedHopeless {
			continue
		}
		if classify.Routine(b) && now.Sub(a.firstSeen[stateOf(b)].Time) < worthMention {
			continue
		}
		a.said[stateOf(b)] = b.WaitingCanHelp
		news = append(news, b)
	}
	return news
}

func (a *account) verdict(assessed classify.Assessment, now time.Time) classify.Outcome {
	outcome := a.outcome(assessed, now)
	switch {
	case len(outcome.Blockers) > 0:
		outcome.Verdict = v1alpha1.Blocked
	case len(outcome.Leftovers) > 0:
		outcome.Verdict = v1alpha1.DrainedWithLeftovers
	default:
		outcome.Verdict = v1alpha1.Drained
	}
	return outcome
}
