// Package gateway is a TCP proxy that sends each new connection to a backend whose /readyz passes.
// It never opens TLS, so client certificates reach the backend as they are.
package gateway

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// Timing is how quickly a gateway notices things and how long it waits.
type Timing struct {
	// Interval is the pause between probes, and Timeout how long one may take.
	Interval, Timeout time.Duration
	// Dead is how long /livez may fail before the backend's connections are cut.
	Dead time.Duration
	// Drain is how long connections may last after the backend has closed its listener, or its end of them.
	Drain time.Duration
	// Hold is how long a new connection waits for a backend to be ready.
	Hold time.Duration
	// ShutdownDelay is the backends' --shutdown-delay-duration, or zero if that is unknown.
	ShutdownDelay time.Duration
}

// DefaultTiming suits backends on the same network. Drain exceeds kube-apiserver's request timeout.
var DefaultTiming = Timing{
	Interval: 250 * time.Millisecond, Timeout: time.Second, Dead: 2 * time.Second, Drain: 90 * time.Second,
	Hold: 10 * time.Second,
}

// Config configures a gateway.
type Config struct {
	// ProbeTLS is used for health checks only.
	ProbeTLS *tls.Config
	Timing   Timing
	Log      *slog.Logger
}

// Gateway routes connections to a set of backends that may change.
type Gateway struct {
	Config
	pool    *pool
	metrics *metrics
	// identity is the value of IdentityHeader.
	identity string
	// carrying counts the loops that have yet to see their last connection end.
	carrying sync.WaitGroup
}

// New returns a gateway that has no backends yet.
func New(config Config) *Gateway {
	g := &Gateway{Config: config, pool: &pool{}, identity: rand.Text()}
	g.metrics = newMetrics(g.pool)
	return g
}

// Listen opens a gateway's port.
func Listen(ctx context.Context, address string) (*net.TCPListener, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		closed := raw.Control(func(fd uintptr) { err = tune(int(fd)) })
		return errors.Join(closed, err)
	}}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

// A control plane keeps no more than four loops busy.
var loops = min(runtime.GOMAXPROCS(0), 4)

// Serve proxies connections until ctx ends, then closes the listener. Open connections go on.
func (g *Gateway) Serve(ctx context.Context, listener *net.TCPListener) error {
	var listening sync.WaitGroup
	defer listening.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	socket, err := listener.SyscallConn()
	for started := 0; err == nil && started < loops; started++ {
		var o *loop
		if closed := socket.Control(func(fd uintptr) { o, err = g.newLoop(fd) }); closed != nil {
			err = closed
		} else if err == nil {
			listening.Add(1)
			g.carrying.Go(func() { o.run(ctx, listening.Done) })
		}
	}
	// Each loop has its own copy.
	if listener.Close(); err != nil {
		return fmt.Errorf("cannot accept connections: %w", err)
	}
	<-ctx.Done()
	return nil
}

// SetBackends starts probing the backends that are new, until ctx ends. One that is left out gets
// no new connections, and keeps those that it has.
func (g *Gateway) SetBackends(ctx context.Context, targets []Target) {
	for _, added := range g.pool.set(targets) {
		go g.watch(ctx, added)
	}
}
