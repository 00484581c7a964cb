package member

import (
	"context"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/sleep"
)

const (
	// noticeLimit is how long a member waits for a gateway that has stopped asking.
	noticeLimit = 2 * time.Second
	// A gateway asks again only after it has acted on an answer, so two answers prove that it has.
	answersToNotice = 2
)

// gatewayWatch knows which gateways probe the member, and how often each has been told that it is not ready.
type gatewayWatch struct {
	mu       sync.Mutex
	gateways map[string]probes
}

type probes struct {
	last    time.Time
	refused int
}

func (w *gatewayWatch) answered(gateway string, ready bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.gateways == nil {
		w.gateways = map[string]probes{}
	}
	seen := probes{last: time.Now()}
	if !ready {
		seen.refused = w.gateways[gateway].refused + 1
	}
	w.gateways[gateway] = seen
	for name, seen := range w.gateways {
		if time.Since(seen.last) > noticeLimit {
			delete(w.gateways, name)
		}
	}
}

func (w *gatewayWatch) allNoticed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, seen := range w.gateways {
		if seen.refused < answersToNotice && time.Since(seen.last) <= noticeLimit {
			return false
		}
	}
	return true
}

// awaitNoticed returns when no gateway would send the member another client.
func (w *gatewayWatch) awaitNoticed(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, noticeLimit)
	defer cancel()
	for !w.allNoticed() && sleep.For(ctx, 10*time.Millisecond) {
	}
}
