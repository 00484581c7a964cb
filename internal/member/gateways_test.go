package member

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/garboard/garboard/internal/sleep"
)

func TestGatewaysHaveNoticedAfterTwoRefusalsInARowEach(t *testing.T) {
	for name, c := range map[string]struct {
		answers map[string][]bool
		silence time.Duration
		want    bool
	}{
		"no gateway":          {nil, 0, true},
		"refused once":        {map[string][]bool{"a": {true, false}}, 0, false},
		"refused twice":       {map[string][]bool{"a": {true, false, false}}, 0, true},
		"ready in between":    {map[string][]bool{"a": {false, true, false}}, 0, false},
		"one of two gateways": {map[string][]bool{"a": {false, false, false}, "b": {false}}, 0, false},
		"gateway has gone":    {map[string][]bool{"a": {true}}, noticeLimit + time.Millisecond, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var w gatewayWatch
			for gateway, answers := range c.answers {
				for _, ready := range answers {
					w.answered(gateway, ready)
				}
			}
			time.Sleep(c.silence)
			if got := w.allNoticed(); got != c.want {
				t.Errorf("%s: got %t", name, got)
			}
		})
	}
}

func TestAwaitNoticed(t *testing.T) {
	const interval = 255 * time.Millisecond
	for name, c := range map[string]struct {
		toldReady bool
		from, to  time.Duration
	}{
		"returns at the second refusal":   {false, 2 * interval, 3 * interval},
		"gives up on one that never does": {true, noticeLimit, noticeLimit},
	} {
		synctest.Test(t, func(t *testing.T) {
			var w gatewayWatch
			w.answered("a", true)
			go func() {
				for sleep.For(t.Context(), interval) {
					w.answered("a", c.toldReady)
				}
			}()
			start := time.Now()
			w.awaitNoticed(t.Context())
			if got := time.Since(start); got < c.from || got > c.to {
				t.Errorf("%s: it took %s, want %s to %s", name, got, c.from, c.to)
			}
		})
	}
}
