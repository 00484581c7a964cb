// Package agent is the end of the tunnel that runs on a worker. It keeps a session with each of the
// plane's tunnel servers, and makes the connections that they ask for. When it is replaced, it passes
// its sockets to its successor, so that no call ends.
package agent

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/tunnel/wire"
)

// patience is how long an agent that reaches only some of the servers waits before it counts as ready.
const patience = 10 * time.Second

// Options are an agent's command line.
type Options struct {
	// Server is the HOST:PORT that all the plane's tunnel servers share, and ServerName the name to ask for there.
	Server, ServerName string
	// These files are read for each connection, since the kubelet renews them.
	CAFile, TokenFile string
	// APIListen is where pods reach the API server, if they cannot do so directly.
	APIListen string
	// HandOver names the abstract Unix sockets at which agents on one node find each other.
	// If it is empty, they do not.
	HandOver string
	// ReadyFile exists while the agent is ready.
	ReadyFile string
}

// Agent is one agent.
type Agent struct {
	Options
	log *slog.Logger
	// followers counts the goroutines that keep the sessions.
	followers sync.WaitGroup
	forwarder *forwarder

	mu sync.Mutex
	// sessions has the current one with each server, by the server's name.
	sessions map[string]*session
	// followed has the servers that a goroutine keeps a session with.
	followed map[string]bool
	// discovered are the servers that the last dial with no name has found.
	discovered []string
	// connectedSince is zero while there is no session.
	connectedSince time.Time
	ready, leaving bool
	// changed is closed and replaced when a session begins or ends, or a server's notice changes.
	changed chan struct{}
}

// Run serves until ctx ends, and then until a successor has taken its calls over.
func Run(ctx context.Context, options Options, log *slog.Logger) error {
	a := &Agent{
		Options: options, log: log, sessions: map[string]*session{}, followed: map[string]bool{},
		changed: make(chan struct{}),
	}
	var podPort *net.TCPListener
	if a.APIListen != "" {
		var err error
		if podPort, err = a.openPodPort(ctx); err != nil {
			return err
		}
	}
	a.forwarder = startForwarder(podPort, a.Server, a.ServerName, log)
	stop := a.listenForHandOver()
	defer stop()

	// The sessions are still needed while the agent waits for its successor.
	following, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	a.followers.Go(func() { a.followAll(following) })
	<-ctx.Done()
	a.change(func() { a.leaving = true })
	next := a.awaitSuccessor()
	stopFollowing()
	a.followers.Wait()
	a.forwarder.stopAccepting()
	if next != nil {
		a.handOver(*next)
	}
	a.forwarder.closeAll()
	for _, s := range a.currentSessions() {
		s.Close()
	}
	return nil
}

func (a *Agent) change(edit func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	edit()
	close(a.changed)
	a.changed = make(chan struct{})
}

// nextChange must be called before the state is read, so that no change is missed.
func (a *Agent) nextChange() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.changed
}

func (a *Agent) currentSessions() []*session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.sessions))
}

// awaitSession returns nil if there is no session with a server within the time that a call stays parked.
func (a *Agent) awaitSession(server string) *session {
	for deadline := time.After(wire.ParkLimit); ; {
		a.mu.Lock()
		s, changed := a.sessions[server], a.changed
		a.mu.Unlock()
		if s != nil {
			return s
		}
		select {
		case <-changed:
		case <-deadline:
			return nil
		}
	}
}
