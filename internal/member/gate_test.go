package member

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on synctest's clock, so the durations in them are exact and cost nothing.

func wantElapsed(t *testing.T, start time.Time, want time.Duration) {
	t.Helper()
	if got := time.Since(start); got != want {
		t.Errorf("it took %s, want %s", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHowLongAHoldKeepsCallsBack(t *testing.T) {
	const moment = 100 * time.Millisecond
	for name, c := range map[string]struct {
		afterAMoment func(*gate)
		want         time.Duration
	}{
		"until the leader changes":  {(*gate).leaderChanged, moment},
		"to its limit if none does": {func(*gate) {}, timing.HoldLimit()},
		"anew when it is asked again": {
			func(g *gate) { _ = g.hold(context.Background()) }, moment + timing.HoldLimit(),
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := gate{timing: timing}
				start := time.Now()
				must(t, g.pass(t.Context()))
				must(t, g.hold(t.Context()))
				time.AfterFunc(moment, func() { c.afterAMoment(&g) })
				read := make(chan time.Duration, 1)
				go func() { _ = g.pass(t.Context()); read <- time.Since(start) }()

				_, leave, err := g.enter(t.Context())
				must(t, err)
				leave()
				wantElapsed(t, start, c.want)
				if got := <-read; got != c.want {
					t.Errorf("a read waited %s, want %s", got, c.want)
				}
			})
		})
	}
}

func TestAnEndedHoldDoesNotCutTheNextShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate{timing: timing}
		must(t, g.hold(t.Context()))
		g.leaderChanged()
		time.Sleep(timing.HoldLimit() / 2)
		start := time.Now()
		must(t, g.hold(t.Context()))
		must(t, g.pass(t.Context()))
		wantElapsed(t, start, timing.HoldLimit())
	})
}

func TestAHoldWaitsForEveryWriteInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate{timing: timing}
		for _, takes := range []time.Duration{time.Millisecond, 3 * time.Millisecond, 2 * time.Millisecond} {
			_, leave, err := g.enter(t.Context())
			must(t, err)
			time.AfterFunc(takes, leave)
		}
		start := time.Now()
		must(t, g.hold(t.Context()))
		wantElapsed(t, start, 3*time.Millisecond)
		if left := g.open(); len(left) > 0 {
			t.Errorf("%d finished writes are still counted", len(left))
		}
	})
}

func TestWaitingAtTheGateEndsWithTheCallersDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate{timing: timing}
		_, leaveStuck, err := g.enter(t.Context())
		must(t, err)
		defer leaveStuck()
		ctx, cancel := context.WithTimeout(t.Context(), timing.HoldLimit()/2)
		defer cancel()

		start := time.Now()
		holdErr := g.hold(ctx)
		_, leave, enterErr := g.enter(ctx)
		leave()
		for call, err := range map[string]error{"hold": holdErr, "enter": enterErr, "pass": g.pass(ctx)} {
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s: got %v", call, err)
			}
		}
		wantElapsed(t, start, timing.HoldLimit()/2)
	})
}

func TestANewLeaderFailsOnlyWritesSentToTheOldOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := gate{timing: timing}
		orphan, leaveOrphan, err := g.enter(t.Context())
		must(t, err)
		defer leaveOrphan()
		start := time.Now()
		g.leaderChanged()
		later, leaveLater, err := g.enter(t.Context())
		must(t, err)
		defer leaveLater()

		<-orphan.Done()
		wantElapsed(t, start, timing.Election)
		synctest.Wait()
		if !errors.Is(context.Cause(orphan), errLeaderGone) || later.Err() != nil {
			t.Errorf("the earlier write ended with %v, and the later with %v", context.Cause(orphan), later.Err())
		}
	})
}
