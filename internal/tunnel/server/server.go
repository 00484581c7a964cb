// Package server is the end of the tunnel that runs beside one API server. It takes that server's
// connections to the cluster, and carries each through the agent of a suitable node.
package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/tunnel"
	"github.com/garboard/garboard/internal/tunnel/wire"
)

// leaveLimit is how long a server that is stopping waits for agents to move the sessions that it relays.
const leaveLimit = 8 * time.Second

// Cluster is what a server needs of the plane's API.
type Cluster interface {
	// Nodes returns false until the Nodes have been read. The caller does not change them.
	Nodes() ([]*Node, bool)
	// Authenticate returns the agent that a token belongs to.
	Authenticate(ctx context.Context, token string) (Agent, error)
	// IsGone is true only if an agent's pod is known to exist no more.
	IsGone(ctx context.Context, agent Agent) bool
}

// Config configures a server.
type Config struct {
	// Name is that of the API server.
	Name string
	// API is where the API server listens. Pods' connections are passed on to it only with ForwardsAPI.
	API         string
	ForwardsAPI bool
	Certificate tls.Certificate
	Cluster     Cluster
	Log         *slog.Logger
}

// Listeners are a server's sockets.
type Listeners struct {
	// Egress takes the API server's connections.
	Egress net.Listener
	// Agents is behind the plane's address, which all its tunnel servers share.
	Agents net.Listener
	// Relay takes the agents that other servers pass on.
	Relay net.Listener
}

// Server is one tunnel server.
type Server struct {
	Config
	started time.Time
	metrics *metrics
	// relaying counts the sessions of other servers that pass through this one.
	relaying sync.WaitGroup

	mu sync.Mutex
	// nodes has those whose agent is connected, or has only just left.
	nodes    map[string]*attachment
	peers    tunnel.Peers
	leaving  bool
	lastCall uint64
	// agentArrived and noticeChanged are closed and replaced at each such event.
	agentArrived, noticeChanged chan struct{}
}

// New returns a server that has no agent yet.
func New(config Config) *Server {
	s := &Server{
		Config: config, started: time.Now(), nodes: map[string]*attachment{},
		agentArrived: make(chan struct{}), noticeChanged: make(chan struct{}),
	}
	s.metrics = newMetrics(s)
	return s
}

// Serve runs until ctx ends, and the agents have moved the sessions that it relays.
func (s *Server) Serve(ctx context.Context, l Listeners) {
	var accepting sync.WaitGroup
	accepting.Go(func() { wire.Accept(l.Egress, func(conn wire.Conn) { go s.serveEgress(conn) }) })
	accepting.Go(func() { wire.Accept(l.Relay, func(conn wire.Conn) { go s.serveRelayed(conn) }) })
	accepting.Go(func() { wire.Accept(l.Agents, s.startPublic) })
	<-ctx.Done()
	l.Egress.Close()
	l.Agents.Close()
	l.Relay.Close()
	accepting.Wait()
	s.changeNotice(func() { s.leaving = true })

	moved := make(chan struct{})
	go func() {
		s.relaying.Wait()
		close(moved)
	}()
	select {
	case <-moved:
	case <-time.After(leaveLimit):
	}
	for _, session := range s.sessions() {
		session.Close()
	}
}

// SetPeers tells the server, and through it the agents, which servers there are.
func (s *Server) SetPeers(peers tunnel.Peers) {
	s.mu.Lock()
	same := maps.Equal(peers.Relays, s.peers.Relays)
	s.peers.Agents = peers.Agents
	s.mu.Unlock()
	if !same {
		s.changeNotice(func() { s.peers.Relays = peers.Relays })
	}
}

func (s *Server) changeNotice(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	announce(&s.noticeChanged)
}

func announce(event *chan struct{}) {
	close(*event)
	*event = make(chan struct{})
}

// notice returns what agents are to know, and a channel that is closed when that changes.
func (s *Server) notice() (wire.Notice, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return wire.Notice{Servers: slices.Sorted(maps.Keys(s.peers.Relays)), Leaving: s.leaving}, s.noticeChanged
}
