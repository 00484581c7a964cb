package guard

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestAPeerCountsUntilItIsNoLongerMeasured(t *testing.T) {
	var m membership
	now := time.Now()
	// follow reads the metrics every 2 s. The peer a is measured every 30 s, and b as often as given.
	follow := func(period time.Duration, b func() int64) string {
		for end := now.Add(period); now.Before(end); now = now.Add(2 * time.Second) {
			m.read(fmt.Appendf(nil, "%sa\"} %d\n%[1]sb\"} %[3]d\n", roundTrips, now.Unix()/30, b()), now)
		}
		return fmt.Sprint(m.size(now))
	}
	measured, removed := func() int64 { return now.Unix() / 30 }, func() int64 { return 0 }
	for _, stage := range []struct {
		name   string
		gap    time.Duration
		period time.Duration
		b      func() int64
		want   string
	}{
		{"at first", 0, 40 * time.Second, measured, "0 false"},
		{"later", 0, time.Minute, measured, "3 true"},
		{"just after a removal", 0, 40 * time.Second, removed, "3 true"},
		{"long after it", 0, 10 * time.Second, removed, "2 true"},
		{"after a gap", time.Minute, 4 * time.Second, removed, "0 false"},
	} {
		now = now.Add(stage.gap)
		if got := follow(stage.period, stage.b); got != stage.want {
			t.Errorf("%s: got %s, want %s", stage.name, got, stage.want)
		}
	}
}

func TestTheSizeFallsOnlyWhenAllThatAreLeftReportIt(t *testing.T) {
	w := guarded(t)
	w.members = mirrors("a", "b", "c", "d")
	w.pass("update guard")
	w.pass("create guard-d")
	w.run(corev1.ConditionTrue, "d")
	w.members = mirrors("b", "c", "d")
	for name, c := range map[string]struct {
		answers []int32
		want    int32
	}{
		"the fourth is only down": {[]int32{4, 4, 4}, 4},
		"one has yet to learn":    {[]int32{3, 4, 3}, 4},
		"one does not answer":     {[]int32{3, 3}, 4},
		"it has been removed":     {[]int32{3, 3, 3}, 3},
	} {
		ask := func(context.Context, string) (size int32, _ error) {
			if len(c.answers) == 0 {
				return 0, errors.New("no answer")
			}
			size, c.answers = c.answers[0], c.answers[1:]
			return size, nil
		}
		if got := confirmedSize(t.Context(), w.snapshot(), w.guard, ask); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
	w.guard.Status.Members = 3
	w.pass("update guard")
	w.want(2, "AsSpecified")
}
