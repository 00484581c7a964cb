package member

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/member/control"
)

// traffic holds what has been asked of the client port, and how far it has got.
type traffic struct {
	mu       sync.Mutex
	state    control.Traffic
	open     bool
	drain    bool
	stopping bool
	// dismiss asks for the present clients to be sent away, while the port stays open for new ones.
	dismiss bool
	changed chan struct{}
}

func newTraffic() *traffic { return &traffic{state: control.Serving, changed: make(chan struct{}, 1)} }

func (t *traffic) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

func (t *traffic) requestDrain() {
	t.update(func() {
		t.drain = true
		if t.state == control.Serving {
			t.state = control.Draining
		}
	})
}

func (t *traffic) requestResume() { t.update(func() { t.drain = false }) }

func (t *traffic) requestDismissal() { t.update(func() { t.dismiss = true }) }

// takeDismissal returns true once for each request.
func (t *traffic) takeDismissal() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	dismiss := t.dismiss
	t.dismiss = false
	return dismiss
}

func (t *traffic) stop() {
	t.update(func() { t.stopping = true })
	t.requestDrain()
}

func (t *traffic) wanted() (drain, stopping bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.drain || t.stopping, t.stopping
}

// reached records progress. open says whether gateways may send clients.
func (t *traffic) reached(state control.Traffic, open bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state, t.open = state, open
	if state == control.Serving && (t.drain || t.stopping) {
		t.state = control.Draining
	}
}

func (t *traffic) current() (state control.Traffic, open, stopping bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state, t.open, t.stopping
}

// serveClients opens and drains the client port as asked. It returns nil once drained for a stop.
func (m *member) serveClients(ctx context.Context) error {
	var clients *clientServer
	for {
		drain, stopping := m.traffic.wanted()
		if m.traffic.takeDismissal() && clients != nil && !drain {
			clients.listener.Close()
			go clients.close()
			clients = nil
		}
		switch {
		case drain:
			if err := m.giveUpLeadership(ctx); err != nil {
				m.log.Warn("could not hand leadership over", zap.Error(err))
				if !stopping {
					break
				}
			}
			m.sendClientsAway(ctx, clients)
			clients = nil
			if stopping {
				return nil
			}
		case clients == nil:
			var err error
			if clients, err = m.openClientServer(); err != nil {
				return err
			}
			fallthrough
		default:
			m.traffic.reached(control.Serving, true)
		}
		// A drained member can win an election, and must then hand over again.
		select {
		case <-m.traffic.changed:
		case <-time.After(m.Timing.Election):
		case <-ctx.Done():
			return nil
		}
	}
}

// sendClientsAway leaves the gateways first, so that no client is sent back.
func (m *member) sendClientsAway(ctx context.Context, clients *clientServer) {
	if clients != nil {
		m.traffic.reached(control.Draining, false)
		m.gateways.awaitNoticed(ctx)
		clients.close()
		m.log.Info("drained")
	}
	m.traffic.reached(control.Drained, false)
}
