package gateway

import (
	"context"
	"sync/atomic"
	"time"
)

// The health paths. An etcd stall fails the etcd checks of all API servers at once, and taking them
// all out would turn waiting requests into failed ones. So those count only until the first pass.
const (
	firstReadyPath = "/readyz"
	ReadyPath      = "/readyz?exclude=etcd&exclude=etcd-readiness"
	LivePath       = "/livez?exclude=etcd"
)

// hurriedInterval is the pause between probes while a client waits for a backend.
const hurriedInterval = 20 * time.Millisecond

// monitor probes one backend, and acts on the answers.
type monitor struct {
	*Gateway
	backend *backend
	prober  *prober
	logged  string
	// reachedEtcd means that the server has passed /readyz since it started.
	reachedEtcd atomic.Bool
	// staying is when the last probe was sent that found no shutdown. It is zero from the first that found one.
	staying                     time.Time
	failingSince, refusingSince time.Time
}

// watch probes one backend for as long as the pool has it.
func (g *Gateway) watch(ctx context.Context, b *backend) {
	m := &monitor{Gateway: g, backend: b}
	// A killed server can listen again before the next probe, so a closed port is not the only sign of its end.
	m.prober = g.newProber(m.serverEnded)
	for ctx.Err() == nil && !g.pool.forget(b) {
		asked := time.Now()
		life := m.checkReadiness(ctx)
		if life.outcome != passed {
			life = m.probe(ctx, LivePath)
		}
		if life.outcome == refused {
			m.serverEnded()
		}
		if m.dead(life.outcome, asked) && ctx.Err() == nil {
			if cut := g.pool.cutAll(b); cut > 0 {
				g.Log.Warn("cut connections to a dead backend", "backend", b.Address, "connections", cut,
					"error", life.err)
			}
		}
		m.pause(ctx)
	}
}

// serverEnded takes the backend out. Whatever listens there next is a new server, which has yet to reach
// etcd. Until it has read the RBAC rules from there, it answers clients with 403.
func (m *monitor) serverEnded() {
	m.reachedEtcd.Store(false)
	m.pool.setNotReady(m.backend)
}

func (m *monitor) probe(ctx context.Context, path string) result {
	return m.prober.probe(ctx, m.backend.Target, path, !m.pool.anyReadyBut(m.backend))
}

func (m *monitor) readyPath() string {
	if m.reachedEtcd.Load() {
		return ReadyPath
	}
	return firstReadyPath
}

func (m *monitor) checkReadiness(ctx context.Context) result {
	sent := time.Now()
	r := m.probe(ctx, m.readyPath())
	switch r.outcome {
	case passed:
		m.reachedEtcd.Store(true)
		m.pool.setReady(m.backend, r.address)
	case silent:
		m.pool.setSilent(m.backend)
	default:
		m.pool.setNotReady(m.backend)
	}
	m.logChange(r)

	switch {
	case r.shuttingDown && !m.staying.IsZero() && m.Timing.ShutdownDelay > 0:
		go m.followShutdown(ctx, departure{notBefore: m.staying, notAfter: time.Now()})
		m.staying = time.Time{}
	case !r.shuttingDown && (r.outcome == passed || r.outcome == failing):
		m.staying = sent
	}
	return r
}

// dead decides from an answer of /livez whether the backend's clients should connect again.
func (m *monitor) dead(life outcome, asked time.Time) bool {
	switch life {
	case passed, denied:
		m.failingSince, m.refusingSince = time.Time{}, time.Time{}
		return false
	case refused:
		// A server closes its listener before its last requests end. Had it died, its kernel would have closed them.
		m.failingSince = time.Time{}
		return lasted(&m.refusingSince, asked) >= m.Timing.Drain
	}
	failedForLong := lasted(&m.failingSince, asked) >= m.Timing.Dead
	onlySlow := life == silent && time.Since(time.UnixMilli(m.backend.lastSent.Load())) < m.Timing.Dead
	// Clients lose nothing by waiting, unless another backend could serve them.
	return failedForLong && !onlySlow && m.pool.anyReady()
}

// lasted counts from when the first of a series of failed probes was sent.
func lasted(since *time.Time, asked time.Time) time.Duration {
	if since.IsZero() {
		*since = asked
	}
	return time.Since(*since)
}

func (m *monitor) logChange(r result) {
	state := "unreachable"
	switch r.outcome {
	case passed:
		state = "ready"
	case denied, failing:
		state = r.err.Error()
	}
	switch {
	case state == m.logged:
	case r.outcome == passed:
		m.Log.Info("backend is ready", "backend", m.backend.Address)
	default:
		m.Log.Warn("backend is not ready", "backend", m.backend.Address, "error", r.err)
	}
	m.logged = state
}

func (m *monitor) pause(ctx context.Context) {
	soonest := min(hurriedInterval, m.Timing.Interval)
	time.Sleep(soonest)
	select {
	case <-time.After(m.Timing.Interval - soonest):
	case <-m.backend.wake:
	case <-ctx.Done():
	}
}
