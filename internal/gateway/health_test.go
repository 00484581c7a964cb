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
