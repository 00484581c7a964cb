package tunnel_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	seeded "math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/tunnel"
	"github.com/garboard/garboard/internal/tunnel/agent"
	"github.com/garboard/garboard/internal/tunnel/server"
	"github.com/garboard/garboard/internal/tunnel/wire"
)

// patience ends a test that would hang. It measures nothing.
const patience = 30 * time.Second

var quiet = slog.New(slog.DiscardHandler)

// bench has real servers and agents on loopback, behind a balancer. Only the cluster is a stand-in:
// an agent's token is the name of its node.
type bench struct {
	*testing.T
	authority pki.Authority
	balancer  *balancer
	// echo sends back what it is sent, and stands for the API servers too.
	echo    string
	nodes   []*server.Node
	servers map[string]*running
	// handOver keeps the agents of different tests apart.
	handOver string
	noRouter bool
}

type running struct {
	*server.Server
	egress, agents, relay string
	stop                  func()
}

func newBench(t *testing.T, nodes ...*server.Node) *bench {
	t.Parallel()
	authority, err := pki.NewAuthority("plane", time.Now())
	must(t, err)
	if len(nodes) == 0 {
		nodes = []*server.Node{{Name: "a", Ready: true, Linux: true}}
	}
	b := &bench{T: t, authority: authority, nodes: nodes, servers: map[string]*running{}, handOver: rand.Text()}
	b.echo = b.serve(func(conn wire.Conn) { _, _ = io.Copy(conn, conn) })
	b.balancer = &balancer{}
	b.balancer.address = b.serve(b.balancer.pass)
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *bench) eventually(what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatal("never: " + what)
		}
	}
}

func (b *bench) listen() net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b.T, err)
	b.Cleanup(func() { listener.Close() })
	return listener
}

func (b *bench) serve(handle func(wire.Conn)) (address string) {
	listener := b.listen()
	go wire.Accept(listener, func(conn wire.Conn) {
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	})
	return listener.Addr().String()
}

func (b *bench) Nodes() ([]*server.Node, bool)             { return b.nodes, true }
func (b *bench) IsGone(context.Context, server.Agent) bool { return false }

func (b *bench) Authenticate(_ context.Context, token string) (server.Agent, error) {
	return server.Agent{Node: token}, nil
}

// background runs something until it is stopped, at the latest when the test ends.
func (b *bench) background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var ended sync.WaitGroup
	ended.Go(func() { run(ctx) })
	b.Cleanup(cancel)
	return func() {
		cancel()
		ended.Wait()
	}
}

// startServer tells all servers of the new one. The balancer sends every agent to the first.
func (b *bench) startServer(name string) *running {
	pair, err := b.authority.Issue(pki.Identity{Name: tunnel.Name, Hosts: []string{tunnel.Name}}, time.Now())
	must(b.T, err)
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	must(b.T, err)
	l := server.Listeners{Egress: b.listen(), Agents: b.listen(), Relay: b.listen()}
	s := &running{
		Server: server.New(server.Config{
			Name: name, API: b.echo, ForwardsAPI: !b.noRouter, Certificate: certificate, Cluster: b, Log: quiet,
		}),
		egress: l.Egress.Addr().String(), agents: l.Agents.Addr().String(), relay: l.Relay.Addr().String(),
	}
	s.stop = b.background(func(ctx context.Context) { s.Serve(ctx, l) })
	b.servers[name] = s
	b.balancer.favourite.CompareAndSwap(nil, s)
	peers := tunnel.Peers{Relays: map[string]string{}}
	for name, peer := range b.servers {
		peers.Relays[name] = peer.relay
	}
	for _, peer := range b.servers {
		peer.SetPeers(peers)
	}
	return s
}

// startAgent returns when the agent is ready.
func (b *bench) startAgent(node, apiListen string) (stop func()) {
	b.Helper()
	dir := b.TempDir()
	options := agent.Options{
		Server: b.balancer.address, ServerName: tunnel.Name, APIListen: apiListen, HandOver: b.handOver + node,
		CAFile: filepath.Join(dir, "ca"), TokenFile: filepath.Join(dir, "token"),
		ReadyFile: filepath.Join(dir, "ready"),
	}
	must(b.T, errors.Join(os.WriteFile(options.CAFile, b.authority.Cert, 0o600),
		os.WriteFile(options.TokenFile, []byte(node), 0o600)))
	stop = b.background(func(ctx context.Context) {
		if err := agent.Run(ctx, options, quiet); err != nil {
			b.Error(err)
		}
	})
	b.eventually("the agent is ready", func() bool {
		_, err := os.Stat(options.ReadyFile)
		return err == nil
	})
	return stop
}

// call does what an API server does. Its error is the status line.
func (s *running) call(address string) (wire.Conn, error) {
	conn, err := net.Dial("tcp", s.egress)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(patience))
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", address)
	//nolint:bodyclose // It has none.
	response, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodConnect})
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn.(wire.Conn), nil
}

func (b *bench) mustCall(s *running, address string) wire.Conn {
	b.Helper()
	conn, err := s.call(address)
	must(b.T, err)
	b.Cleanup(func() { conn.Close() })
	return conn
}

func (b *bench) wantRefusal(s *running, address, phrase string) {
	b.Helper()
	if _, err := s.call(address); err == nil || !strings.Contains(err.Error(), phrase) {
		b.Errorf("a call to %s gave %v, want %q", address, err, phrase)
	}
}

// echoes sends a word, and checks that it comes back.
func echoes(conn net.Conn) error {
	word := rand.Text()
	back := make([]byte, len(word))
	_, err := io.WriteString(conn, word)
	if err == nil {
		_, err = io.ReadFull(conn, back)
	}
	if err == nil && string(back) != word {
		err = fmt.Errorf("sent %s, and got %s", word, back)
	}
	return err
}

// balancer favours one server, and can forget its connections as a NAT does.
type balancer struct {
	address   string
	favourite atomic.Pointer[running]
	epoch     atomic.Int32
	// bytewise passes the start of each connection on a byte at a time.
	bytewise atomic.Bool
}

func (l *balancer) pass(conn wire.Conn) {
	next, err := net.Dial("tcp", l.favourite.Load().agents)
	if err != nil {
		return
	}
	defer next.Close()
	for sent := 0; l.bytewise.Load() && sent < 200 && err == nil; sent++ {
		_, err = io.CopyN(next, conn, 1)
		time.Sleep(100 * time.Microsecond)
	}
	epoch, ended := l.epoch.Load(), make(chan struct{}, 2)
	carry := func(to, from net.Conn) {
		_, _ = io.Copy(mapped{to, l, epoch}, from)
		ended <- struct{}{}
	}
	go carry(next, conn)
	go carry(conn, next)
	// A NAT that has forgotten a connection does not pass its end on either.
	if <-ended; l.epoch.Load() != epoch {
		<-ended
	}
}

// mapped drops what is written once the balancer has forgotten it.
type mapped struct {
	to       io.Writer
	balancer *balancer
	epoch    int32
}

func (m mapped) Write(data []byte) (int, error) {
	if m.balancer.epoch.Load() != m.epoch {
		return len(data), nil
	}
	return m.to.Write(data)
}

// pattern is an endless series of bytes, which its seed decides.
func pattern(seed byte) io.Reader { return seeded.NewChaCha8([32]byte{seed}) }
