package gateway

import (
	"context"
	"time"

	"github.com/garboard/garboard/internal/sleep"
)

// An API server that gets SIGTERM fails /readyz, serves for its shutdown delay, and then closes its
// port and its idle connections. A request that reaches it in that moment is refused or dropped.
// A gateway that knows the delay keeps requests out of that moment.
const (
	// leavingLead is how long before the hold HTTP/1.1 clients are warned. That can block an exec stream.
	leavingLead = time.Second
	// closingIdleLead gives the server and its clients time to close the unused connections before the hold.
	closingIdleLead = 200 * time.Millisecond
	// holdLead lets a request that was sent just before the hold reach its handler.
	holdLead = 100 * time.Millisecond
	// holdUncertainty bounds how much earlier the hold begins if it is unclear when the signal came.
	holdUncertainty = 500 * time.Millisecond
	// holdOverrun ends a hold whose server has not closed its port in time.
	holdOverrun = time.Second
	// holdTail is for the server to get from closing its port to each of its connections.
	holdTail          = 200 * time.Millisecond
	portCheckInterval = 25 * time.Millisecond
	// holdBytes is how much a link reads ahead during a hold. The kernel buffers the rest.
	holdBytes = 64 << 10
)

// stage is how far a backend is in shutting down.
type stage int32

const (
	staying stage = iota
	// leaving begins a second before the hold, and warns HTTP/1.1 clients. A link that outlasts the hold returns to it.
	leaving
	// closingIdle ends the HTTP/1.1 connections that have gone unused since the backend began to leave.
	closingIdle
	// holding surrounds the moment at which the delay ends.
	holding
)

// departure is when a backend was told to shut down, as closely as its probes can say.
type departure struct{ notBefore, notAfter time.Time }

// followShutdown takes a backend's links through the stages of its shutdown.
func (m *monitor) followShutdown(ctx context.Context, d departure) {
	b := m.backend
	defer m.pool.setStage(b, staying)
	b.refusesHTTP2.Store(m.prober.refusesHTTP2(ctx, b.Address))

	latestEnd := d.notAfter.Add(m.Timing.ShutdownDelay)
	uncertainty := min(d.notAfter.Sub(d.notBefore), holdUncertainty)
	holdBegins := latestEnd.Add(-uncertainty - holdLead)
	sleep.For(ctx, time.Until(holdBegins)-leavingLead)
	m.pool.setStage(b, leaving)
	// With less time left, a connection that is in steady use could be taken for an unused one.
	if left := time.Until(holdBegins); left > leavingLead/2 {
		sleep.For(ctx, left-closingIdleLead)
		m.pool.setStage(b, closingIdle)
	}
	sleep.For(ctx, time.Until(holdBegins))
	m.pool.setStage(b, holding)

	hold, cancel := context.WithDeadline(ctx, latestEnd.Add(holdOverrun))
	defer cancel()
	for hold.Err() == nil && m.probe(hold, LivePath).outcome != refused {
		sleep.For(hold, portCheckInterval)
	}
	sleep.For(ctx, holdTail)
}

// followStage holds or releases a link's bytes as its backend's stage asks.
func (l *link) followStage() {
	now := stage(l.backend.stage.Load())
	switch {
	case l.server.ended:
		now = staying
	case l.stage != staying:
		now = max(now, leaving)
	}
	if now == l.stage {
		return
	}
	if l.stage == staying {
		l.offer = l.tls.offer()
		l.speaksHTTP2 = l.offer.http2 && !l.backend.refusesHTTP2.Load()
		l.unused = now == leaving
	}
	if now == closingIdle && l.isIdle() {
		// The server closes an idle connection in answer to this, and ends a watch properly.
		l.client.ended = true
	}
	l.stage = now
	// An HTTP/2 client sends its held requests elsewhere as soon as the server's GOAWAY arrives.
	l.server.held = now == holding && l.speaksHTTP2
	// An HTTP/1.1 client sends nothing while it waits for an answer, and then gets the close along with that.
	l.client.held = now == holding && !l.speaksHTTP2
	if l.server.ended && l.speaksHTTP2 {
		l.server.unsent = nil
	}
	l.client.deliver(l.withEarlyByte(nil))
	l.client.flush()
	l.server.flush()
}

// isIdle says whether a link lies idle in a client's pool. The hold would make the client turn to it,
// just as the server closes it.
func (l *link) isIdle() bool {
	delivered := len(l.client.unsent)+len(l.server.unsent) == 0
	return !l.speaksHTTP2 && l.unused && delivered && l.tls.idle(l.offer)
}

// withEarlyByte adds the first byte of the server's next TLS record ahead of time. Before clients such as
// urllib3 reuse a connection, they drop it if it has anything to read. Unlike a close, the byte does
// no harm to a request that is already on its way.
func (l *link) withEarlyByte(fromServer []byte) []byte {
	if l.stage == staying || l.speaksHTTP2 || l.server.ended {
		return fromServer
	}
	return l.tls.anticipate(fromServer)
}
