package gateway

import (
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
)

// health says whether a backend gets new connections.
type health int

const (
	notReady health = iota
	// A slow backend has not answered a probe since it was ready. It gets connections if no backend is ready.
	slow
	healthy
)

// backend is one target and its connections. The pool's lock guards the fields that are not atomic.
type backend struct {
	Target
	health  health
	removed bool
	// wasReady means that the last answer of /readyz, however long ago, was a pass by the server that runs now.
	wasReady bool
	// resolved is the address behind the target's name at which the last probe was answered.
	resolved netip.AddrPort
	links    map[*link]struct{}
	// reserved counts the connections that are being dialled.
	reserved int
	// wake asks for a probe now.
	wake chan struct{}

	routed, refused, cut uint64

	// lastSent is when it last sent bytes to a client, in Unix milliseconds.
	lastSent atomic.Int64
	// refusesHTTP2 is found out before it leaves the stage staying.
	stage        atomic.Int32
	refusesHTTP2 atomic.Bool
}

func (b *backend) load() int { return len(b.links) + b.reserved }

func (b *backend) isReady() bool { return b.health == healthy && !b.removed }

func (b *backend) betterThan(other *backend) bool {
	if b.health != other.health {
		return b.health > other.health
	}
	return b.load() < other.load()
}

// pool chooses among backends.
type pool struct {
	mu       sync.Mutex
	backends []*backend
	turn     int
}

func (p *pool) set(targets []Target) (added []*backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, b := range p.backends {
		b.removed = !slices.Contains(targets, b.Target)
	}
	for _, target := range targets {
		if !slices.ContainsFunc(p.backends, func(b *backend) bool { return b.Target == target }) {
			b := &backend{Target: target, links: map[*link]struct{}{}, wake: make(chan struct{}, 1)}
			p.backends, added = append(p.backends, b), append(added, b)
		}
	}
	return added
}

// forget drops a backend that was removed and has no connection left.
func (p *pool) forget(b *backend) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !b.removed || b.load() > 0 {
		return false
	}
	p.backends = slices.DeleteFunc(p.backends, func(other *backend) bool { return other == b })
	return true
}

// reserve picks the ready backend with the fewest connections, so that one that has just come back
// takes its share of the long-lived ones. With none ready, it asks for a probe of each.
func (p *pool) reserve() (*backend, netip.AddrPort) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.turn++
	var best *backend
	for offset := range p.backends {
		b := p.backends[(p.turn+offset)%len(p.backends)]
		if b.health != notReady && !b.removed && (best == nil || b.betterThan(best)) {
			best = b
		}
	}
	if best != nil {
		best.reserved++
		return best, best.resolved
	}
	for _, b := range p.backends {
		select {
		case b.wake <- struct{}{}:
		default:
		}
	}
	return nil, netip.AddrPort{}
}

func (p *pool) release(b *backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b.reserved--
}

func (p *pool) connected(b *backend, l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b.reserved--
	b.routed++
	b.links[l] = struct{}{}
}

// dialFailed takes the backend out until its next probe passes.
func (p *pool) dialFailed(b *backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b.reserved--
	b.refused++
	b.health = notReady
}

func (p *pool) disconnected(b *backend, l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(b.links, l)
}

func (p *pool) setReady(b *backend, probed netip.Addr) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b.health, b.wasReady, b.resolved = healthy, true, netip.AddrPortFrom(probed, b.port())
}

func (p *pool) setNotReady(b *backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	b.health, b.wasReady = notReady, false
}

func (p *pool) setSilent(b *backend) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if b.wasReady {
		b.health = slow
	}
}

// setStage wakes the loops that carry the backend's links.
func (p *pool) setStage(b *backend, s stage) {
	b.stage.Store(int32(s))
	concerned := map[*loop]struct{}{}
	p.mu.Lock()
	for l := range b.links {
		concerned[l.loop] = struct{}{}
	}
	p.mu.Unlock()
	for o := range concerned {
		o.wake()
	}
}

func (p *pool) anyReady() bool { return p.anyReadyBut(nil) }

func (p *pool) anyReadyBut(excluded *backend) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.backends, func(b *backend) bool { return b != excluded && b.isReady() })
}

// cutAll ends a backend's connections, and returns how many there were.
func (p *pool) cutAll(b *backend) int {
	p.mu.Lock()
	links := b.links
	b.links = map[*link]struct{}{}
	b.cut += uint64(len(links))
	p.mu.Unlock()
	for l := range links {
		l.cut()
	}
	return len(links)
}
