package server

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-yamux/v5"

	"github.com/garboard/garboard/internal/sleep"
	"github.com/garboard/garboard/internal/tunnel/wire"
)

const (
	// maxSessions is for one node: an agent and its successor, each of which may be changing its session.
	maxSessions = 4
	// absenceLimit is how long after its last session a node's agent is expected back.
	absenceLimit = 10 * time.Second
	// recheckInterval is how often a server checks that an agent's pod still exists.
	recheckInterval = time.Minute
)

// session is one connection of an agent.
type session struct {
	wire.Session
	agent Agent
	// retired is guarded by the server's lock. No dial begins once it is set.
	retired bool
	dials   sync.WaitGroup
}

// attachment is what a server has of one node. The server's lock guards it.
type attachment struct {
	// sessions has the newest last.
	sessions []*session
	calls    map[uint64]*call
	// left is when a session last ended.
	left time.Time
	// unsent sums what its calls have been charged.
	unsent atomic.Int64
}

// usable returns the session for new calls, or nil.
func (a *attachment) usable() *session {
	if a == nil {
		return nil
	}
	for _, session := range slices.Backward(a.sessions) {
		if !session.retired && !session.IsClosed() {
			return session
		}
	}
	return nil
}

// expected says whether the node has an agent, or had one a moment ago.
func (a *attachment) expected() bool {
	return a != nil && (len(a.sessions) > 0 || time.Since(a.left) < absenceLimit)
}

func (s *Server) sessions() (all []*session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, node := range s.nodes {
		all = append(all, node.sessions...)
	}
	return all
}

func (s *Server) serveSession(own *session) {
	s.attach(own)
	defer s.detach(own)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		for sleep.For(ctx, recheckInterval) {
			if s.Cluster.IsGone(ctx, own.agent) {
				own.Close()
			}
		}
	}()
	own.Serve(func(request wire.Request, stream *yamux.Stream) { s.answer(own, request, stream) })
}

func (s *Server) attach(own *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	node := s.nodes[own.agent.Node]
	if node == nil {
		node = &attachment{calls: map[uint64]*call{}}
		s.nodes[own.agent.Node] = node
	}
	if len(node.sessions) == 0 {
		s.Log.Info("an agent has connected", "node", own.agent.Node)
	}
	node.sessions = append(node.sessions, own)
	for _, surplus := range node.sessions[:max(0, len(node.sessions)-maxSessions)] {
		go surplus.Close()
	}
	announce(&s.agentArrived)
}

func (s *Server) detach(own *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	node := s.nodes[own.agent.Node]
	node.sessions = slices.DeleteFunc(node.sessions, func(other *session) bool { return other == own })
	if node.left = time.Now(); len(node.sessions) == 0 {
		s.Log.Info("an agent has disconnected", "node", own.agent.Node)
	}
	time.AfterFunc(2*absenceLimit, func() { s.forget(own.agent.Node) })
}

func (s *Server) forget(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.nodes[name].expected() {
		delete(s.nodes, name)
	}
}

// answer serves one request of an agent. None of them makes the server connect anywhere.
func (s *Server) answer(own *session, request wire.Request, stream *yamux.Stream) {
	// An agent that has gone needs no answer, so errors end only the stream.
	switch request.Verb {
	case wire.Resume:
		s.resume(own, request.Call, stream)
		return
	case wire.Follow:
		_ = s.sendNotices(stream)
	case wire.Retire:
		s.retire(own)
		_ = wire.Answer(stream, nil)
	case wire.Park:
		_ = s.park(own, request.Call, stream)
	default:
		_ = wire.Answer(stream, fmt.Errorf("a server does not take the request %q", request.Verb))
	}
	wire.Finish(stream)
}

func (s *Server) sendNotices(stream *yamux.Stream) error {
	// The agent's heartbeats have done their work by arriving.
	go func() { _, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, stream, make([]byte, 64)) }()
	err := wire.Answer(stream, nil)
	for err == nil {
		notice, changed := s.notice()
		err = wire.Send(stream, notice)
		select {
		case <-changed:
		case <-time.After(wire.Heartbeat):
		}
	}
	return err
}

// retire returns when the agent knows of every call that the session will ever have.
func (s *Server) retire(own *session) {
	s.mu.Lock()
	own.retired = true
	s.mu.Unlock()
	own.dials.Wait()
}
