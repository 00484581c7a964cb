package drain

import (
	"slices"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/cluster/clustertest"
	"github.com/garboard/garboard/internal/drain/classify"
)

func TestABlockerIsNewsOnce(t *testing.T) {
	var (
		waiting  = classify.Blocker{Pod: "a/p", Class: classify.WebhookDown, WaitingCanHelp: true}
		reworded = classify.Blocker{Pod: "a/p", Class: classify.WebhookDown, WaitingCanHelp: true, Message: "new"}
		hopeless = classify.Blocker{Pod: "a/p", Class: classify.WebhookDown}
		another  = classify.Blocker{Pod: "a/q", Class: classify.WebhookDown, WaitingCanHelp: true}
		routine  = classify.Blocker{Pod: "a/p", Class: classify.ShuttingDown, WaitingCanHelp: true}
	)
	type blockers = []classify.Blocker
	// The drain sees one blocker of a list every 30 s.
	for name, test := range map[string]struct {
		earlier, seen blockers
		news          []bool
	}{
		"in whatever words":        {seen: blockers{waiting, waiting, reworded}, news: []bool{true, false, false}},
		"for each pod":             {seen: blockers{waiting, another}, news: []bool{true, true}},
		"and when it is hopeless":  {seen: blockers{waiting, hopeless, waiting}, news: []bool{true, true, false}},
		"late if it is routine":    {seen: blockers{routine, routine, routine}, news: []bool{false, false, true}},
		"not again after resuming": {earlier: blockers{waiting}, seen: blockers{waiting}, news: []bool{false}},
	} {
		a := newAccount(classify.Outcome{Blockers: test.earlier})
		var got []bool
		for at, b := range test.seen {
			now := clustertest.Now.Add(time.Duration(at) * 30 * time.Second)
			outcome := a.outcome(classify.Assessment{Blockers: blockers{b}}, now)
			got = append(got, len(a.news(outcome.Blockers, now)) > 0)
		}
		if !slices.Equal(got, test.news) {
			t.Errorf("%s: the news are %v, want %v", name, got, test.news)
		}
	}
}

func TestAnUndatedBlockerKeepsTheTimeOfItsFirstSighting(t *testing.T) {
	assessed := classify.Assessment{Blockers: []classify.Blocker{{Pod: "a/p", Class: classify.WebhookDown}}}
	first := newAccount(classify.Outcome{})
	resumed := newAccount(first.outcome(assessed, clustertest.Now))
	since := resumed.outcome(assessed, clustertest.Now.Add(time.Hour)).Blockers[0].Since
	if !since.Time.Equal(clustertest.Now) {
		t.Errorf("it has lasted since %s, want %s", since, clustertest.Now)
	}
}
