package gateway_test

import (
	"strings"
	"testing"
	"time"
)

func TestConnectionsToADeadBackendAreResetOnlyIfAnotherIsReady(t *testing.T) {
	for _, fault := range []string{"failing", "hanging"} {
		t.Run(fault, func(t *testing.T) {
			a, b, timing := newBackend(t, "a"), newBackend(t, "b"), quick
			timing.Timeout = 200 * time.Millisecond
			b.unready.Store(true)
			f := newFront(t, timing, a, b)
			c := f.connect(a)

			a.dead.Store(true)
			a.hangs.Store(fault == "hanging")
			a.noticed(t, 3)
			f.awaitMetric("cut_connections_total", a, 0)
			if !a.last.Load() {
				t.Error("the only backend was not told that it is the last")
			}

			b.unready.Store(false)
			if got := c.line(); !strings.Contains(got, "reset") {
				t.Errorf("got %q, want a reset", got)
			}
			f.awaitMetric("cut_connections_total", a, 1)
			f.awaitMetric("open_connections", a, 0)
			eventually(t, "word of the other backend", func() bool { return !a.last.Load() })
		})
	}
}

func TestABackendThatMissesProbesAndAnswersClientsIsOnlySlow(t *testing.T) {
	a, b, timing := newBackend(t, "a"), newBackend(t, "b"), quick
	timing.Timeout, timing.Dead = 200*time.Millisecond, patience
	b.unready.Store(true)
	f := newFront(t, timing, a, b)
	old := f.connect(a)

	a.hangs.Store(true)
	f.awaitMetric("ready", a, 0)
	f.connect(a)

	b.unready.Store(false)
	f.awaitMetric("ready", b, 1)
	for range 3 {
		f.connect(b)
	}
	if !old.echoes() {
		t.Error("its connection was cut")
	}
}

func TestAServerThatRestartsBetweenTwoProbesGetsNoClientUntilItIsReady(t *testing.T) {
	a, timing := newBackend(t, "a"), quick
	timing.Interval = time.Hour
	f := newFront(t, timing, a)
	f.awaitMetric("ready", a, 1)

	a.etcdDown.Store(true)
	a.crash()
	f.awaitMetric("ready", a, 0)
	wantHeldUntil(f, a, func() { a.etcdDown.Store(false) })
}

func TestAServerThatCrashesDuringAProbeIsNotTakenForASlowOne(t *testing.T) {
	a := newBackend(t, "a")
	f := newFront(t, quick, a)
	f.awaitMetric("ready", a, 1)

	a.crashes.Store(true)
	f.awaitMetric("ready", a, 0)
	wantHeldUntil(f, a, func() { a.crashes.Store(false) })
}

// wantHeldUntil checks that the first client reaches the only backend once that is mended, and no sooner.
func wantHeldUntil(f *front, b *backend, mend func()) {
	f.t.Helper()
	c := f.dial()
	b.noticed(f.t, 3)
	f.awaitMetric("open_connections", b, 0)
	mend()
	if got := c.line(); got != b.name {
		f.t.Errorf("the held client got %q, want %s", got, b.name)
	}
}
