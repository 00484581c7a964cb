package member

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/member/control"
)

var errLeaderGone = errors.New("the leader changed before the write was committed")

// gate stands before KV and Lease calls. Raft drops proposals while leadership moves, and their
// callers learn of it only from a timeout, so the gate can hold calls back for that moment.
type gate struct {
	timing control.Timing

	mu sync.Mutex
	// held is closed when the hold ends, and nil when there is none.
	held   chan struct{}
	expiry *time.Timer
	writes map[*write]struct{}
}

type write struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
}

// pass waits out a hold.
func (g *gate) pass(ctx context.Context) error { return g.whenOpen(ctx, func() {}) }

// enter waits out a hold, then counts a write as in flight until leave is called.
func (g *gate) enter(ctx context.Context) (_ context.Context, leave func(), _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &write{cancel: cancel, done: make(chan struct{})}
	leave = func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.writes, w)
		close(w.done)
		cancel(nil)
	}
	return ctx, leave, g.whenOpen(ctx, func() {
		if g.writes == nil {
			g.writes = map[*write]struct{}{}
		}
		g.writes[w] = struct{}{}
	})
}

func (g *gate) whenOpen(ctx context.Context, locked func()) error {
	for {
		g.mu.Lock()
		held := g.held
		if held == nil {
			locked()
		}
		g.mu.Unlock()
		if held == nil {
			return nil
		}
		select {
		case <-held:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// hold closes the gate for up to the hold limit, and returns when the writes in flight have finished.
func (g *gate) hold(ctx context.Context) error {
	g.mu.Lock()
	if g.held == nil {
		g.held = make(chan struct{})
	} else {
		g.expiry.Stop()
	}
	g.expiry = time.AfterFunc(g.timing.HoldLimit(), func() { g.open() })
	inFlight := g.inFlight()
	g.mu.Unlock()

	for _, w := range inFlight {
		select {
		case <-w.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// open ends a hold, if there is one, and returns the writes that were in flight before that.
func (g *gate) open() []*write {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held != nil {
		g.expiry.Stop()
		close(g.held)
		g.held = nil
	}
	return g.inFlight()
}

// leaderChanged ends a hold. Writes that were sent to a leader that died are never answered, so
// those that the new leader has not committed after a grace fail then, not after etcd's own timeout.
func (g *gate) leaderChanged() {
	orphans := g.open()
	time.AfterFunc(g.timing.Election, func() {
		for _, w := range orphans {
			w.cancel(errLeaderGone)
		}
	})
}

func (g *gate) inFlight() []*write { return slices.Collect(maps.Keys(g.writes)) }
