// Package reap removes what finished work has left behind. The command line and ReapPolicies share its engine.
package reap

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/reap/leftover"
)

// Outcome is what became of a leftover.
type Outcome string

// The outcomes.
const (
	// Found is one that has not been touched.
	Found   Outcome = "Found"
	Removed Outcome = "Removed"
	// Spared is one that had changed, or gone by itself, when it was read again.
	Spared Outcome = "Spared"
	Failed Outcome = "Failed"
)

// Item is a leftover in a report.
type Item struct {
	leftover.Leftover
	Behind string `json:"behind"`
	// Due is when it is old enough to be removed.
	Due     metav1.Time `json:"due"`
	Outcome Outcome     `json:"outcome"`
	Error   string      `json:"error,omitempty"`

	// ofAge is Due, apart from any wait for a proof.
	ofAge time.Time
}

func (i *Item) settle(outcome Outcome, err error) {
	i.Outcome = outcome
	if err == nil {
		return
	}
	i.Outcome, i.Error = Failed, err.Error()
	if admitter, found := cluster.AdmitterIn(i.Error); found {
		i.Error = "held up by " + admitter.Name + ": " + i.Error
	}
}

// Report is what a look or a run has found and done.
type Report struct {
	Leftovers []*Item `json:"leftovers"`
	// Reported are never removed.
	Reported []leftover.Leftover `json:"reported"`
	Pools    []v1alpha1.PoolUse  `json:"pools"`
	Skipped  []leftover.Skipped  `json:"skipped"`
	// Capped means that there was more to remove than the cap allows.
	Capped bool `json:"capped,omitempty"`
	// LongestHoldSeconds is the longest that the CNI's Lease was held at a time.
	LongestHoldSeconds float64 `json:"longestHoldSeconds,omitempty"`

	readAt time.Time
}

// Count counts the leftovers with any of some outcomes.
func (r Report) Count(outcomes ...Outcome) (count int) {
	for _, item := range r.Leftovers {
		if slices.Contains(outcomes, item.Outcome) {
			count++
		}
	}
	return count
}

// Blind says why something that may be there could not be looked at.
func (r Report) Blind() (why []string) {
	for _, skipped := range r.Skipped {
		if !skipped.NotInstalled && !slices.Contains(why, skipped.Why) {
			why = append(why, skipped.Why)
		}
	}
	return why
}

// Reaper acts on one cluster. It remembers since when it has seen each leftover, and forgets one that it misses once.
type Reaper struct {
	Client *cluster.Client
	Filter leftover.Filter
	MinAge time.Duration
	// Cap limits the removals of a run. 0 is no limit.
	Cap int
	// Progress is told what is being done, or waited for.
	Progress func(text string, waiting bool)

	lastLook  time.Time
	firstSeen map[string]time.Time
	// firstRefusal has each claim's Refusal at first sight.
	firstRefusal map[string]string
	// failed go last the next time, so that they cannot use up every run's cap.
	failed map[string]bool
}

// Look changes nothing.
func (r *Reaper) Look(ctx context.Context) (Report, error) {
	s, err := r.read(ctx)
	if err != nil {
		return Report{}, err
	}
	// The cluster's time is known only to a second, so it can seem to step back.
	if s.Now.Before(r.lastLook) {
		s.Now = r.lastLook
	}
	r.lastLook = s.Now
	found, seen, refusals := leftover.Find(s, r.Filter), map[string]time.Time{}, map[string]string{}
	report := Report{
		Leftovers: []*Item{},
		Reported:  orEmpty(found.Reported),
		Pools:     orEmpty(found.Pools),
		Skipped:   orEmpty(found.Skipped),
	}
	// Doctor may reason from part of a cluster. A removal needs all that could speak against it.
	partial := slices.ContainsFunc(found.Skipped, func(skipped leftover.Skipped) bool {
		return skipped.What == v1alpha1.Addresses && !skipped.NotInstalled
	})
	for _, kind := range []*cluster.Kind{cluster.SlicePool, cluster.Lease} {
		if coverage := s.Coverage(kind); coverage.Lacking != "" && !coverage.Unserved {
			partial = true
			report.Skipped = append(report.Skipped, leftover.Skipped{What: v1alpha1.Addresses, Why: coverage.Lacking})
		}
	}
	for _, l := range found.Leftovers {
		if l.Claim != nil && partial {
			continue
		}
		since := l.Since
		// A node's clock may be ahead.
		if since.IsZero() || since.After(s.Now) {
			since = cmp.Or(r.firstSeen[l.Identity], s.Now)
			seen[l.Identity] = since
		}
		item := &Item{Leftover: l, Behind: l.Behind, Outcome: Found, ofAge: since.Add(r.MinAge)}
		item.Due = metav1.NewTime(item.ofAge)
		if l.Claim != nil && l.Claim.Refusal != "" {
			refusals[l.Identity] = cmp.Or(r.firstRefusal[l.Identity], l.Claim.Refusal)
			unproven := refusals[l.Identity] == l.Claim.Refusal
			if next := s.Now.Add(lookPause); unproven && next.After(item.ofAge) {
				item.Due = metav1.NewTime(next)
			}
		}
		report.Leftovers = append(report.Leftovers, item)
	}
	r.firstSeen, r.firstRefusal, report.readAt = seen, refusals, s.Now
	return report, nil
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// Remove takes away those of a look's leftovers that were due at that look, up to a number, of which 0 is no limit.
func (r *Reaper) Remove(ctx context.Context, report *Report, limit int) {
	var objects, addresses []*Item
	// Addresses come first, since pods may be waiting for them.
	rank := func(item *Item) int {
		switch {
		case r.failed[item.Identity]:
			return 2
		case item.Claim == nil:
			return 1
		}
		return 0
	}
	byRank := func(a, b *Item) int { return rank(a) - rank(b) }
	for _, item := range slices.SortedStableFunc(slices.Values(report.Leftovers), byRank) {
		switch {
		case item.Outcome != Found || item.Due.After(report.readAt):
		case limit > 0 && len(objects)+len(addresses) >= limit:
			report.Capped = true
		case item.Claim != nil:
			addresses = append(addresses, item)
		default:
			objects = append(objects, item)
		}
	}
	report.LongestHoldSeconds = r.freeAddresses(ctx, addresses).Seconds()
	r.removeObjects(ctx, objects)
	failed := map[string]bool{}
	for _, item := range report.Leftovers {
		failed[item.Identity] = item.Outcome == Failed || item.Outcome == Found && r.failed[item.Identity]
	}
	r.failed = failed
}

// ErrInterrupted is the error of a run that was ended early. Its report holds.
var ErrInterrupted = errors.New("interrupted; the next run finishes the work")
