//go:build linux

package tunnel_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/garboard/garboard/internal/tunnel"
	"github.com/garboard/garboard/internal/tunnel/wire"
)

// wantBack reads the start of a pattern.
func wantBack(conn net.Conn, seed byte, size int64) error {
	want, got := make([]byte, size), make([]byte, size)
	_, _ = pattern(seed).Read(want)
	if _, err := io.ReadFull(conn, got); err != nil {
		return err
	}
	if !bytes.Equal(got, want) {
		return errors.New("the bytes that came back differ")
	}
	return nil
}

// unbroken keeps an idle, a stalled, a streaming and a chatty connection to the echo open, and makes
// new ones, while something happens. No byte of any may be lost, repeated or changed.
func (b *bench) unbroken(connect func() (net.Conn, error), during func()) {
	b.Helper()
	var conns [4]net.Conn
	for at := range conns {
		conn, err := connect()
		must(b.T, err)
		defer conn.Close()
		must(b.T, errors.Join(conn.SetDeadline(time.Now().Add(patience)), echoes(conn)))
		conns[at] = conn
	}
	idle, stalled, streaming, chatty := conns[0], conns[1], conns[2], conns[3]
	held, err := fill(stalled, pattern(1))
	must(b.T, err)

	var load errgroup.Group
	var over atomic.Bool
	repeat := func(name string, once func() error) {
		load.Go(func() error {
			for ; !over.Load(); time.Sleep(time.Millisecond) {
				if err := once(); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			return nil
		})
	}
	repeat("chatty", func() error { return echoes(chatty) })
	repeat("streaming", func() error {
		const size = 1 << 20
		var sending errgroup.Group
		sending.Go(func() error {
			_, err := io.CopyN(streaming, pattern(2), size)
			return err
		})
		return errors.Join(wantBack(streaming, 2, size), sending.Wait())
	})
	repeat("new", func() error {
		conn, err := connect()
		if err != nil {
			return err
		}
		defer conn.Close()
		return echoes(conn)
	})
	during()
	over.Store(true)
	must(b.T, errors.Join(load.Wait(), echoes(idle), wantBack(stalled, 1, held)))
}

func TestARollOfTheAgentsEndsNoCall(t *testing.T) {
	b := newBench(t)
	b.startServer("1")
	relayed := b.startServer("2")
	stop := b.startAgent("a", "")
	b.unbroken(func() (net.Conn, error) { return relayed.call(b.echo) }, func() {
		for range 10 {
			next := b.startAgent("a", "")
			stop()
			stop = next
		}
	})
}

func TestAnAgentThatIsDeletedWaitsForItsSuccessor(t *testing.T) {
	b := newBench(t)
	b.startServer("1")
	free := b.listen()
	free.Close()
	podPort := free.Addr().String()
	stop := b.startAgent("a", podPort)
	b.unbroken(func() (net.Conn, error) { return net.Dial("tcp", podPort) }, func() {
		for range 5 {
			var stopping errgroup.Group
			old := stop
			stopping.Go(func() error { old(); return nil })
			stop = b.startAgent("a", podPort)
			must(t, stopping.Wait())
		}
	})
}

func TestAServerThatLeavesEndsNoCallOfTheOnesThatItRelays(t *testing.T) {
	b := newBench(t)
	front, staying := b.startServer("0"), b.startServer("staying")
	b.startAgent("a", "")
	b.unbroken(func() (net.Conn, error) { return staying.call(b.echo) }, func() {
		for number := range 5 {
			next := b.startServer(fmt.Sprint(number + 1))
			b.eventually("the agent reaches the new server", func() bool { return next.Status().Agents == 1 })
			b.balancer.favourite.Store(next)
			front.stop()
			front = next
		}
		// The last one can leave too, when the balancer leads straight to the one that stays.
		b.balancer.favourite.Store(staying)
		front.stop()
	})
}

// blackHole is an address whose queue of connections is full, so that the kernel drops all further ones.
func blackHole(t *testing.T) string {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { unix.Close(socket) })
	must(t, errors.Join(unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(socket, 0)))
	bound, err := unix.Getsockname(socket)
	must(t, err)
	address := fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port)
	only, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { only.Close() })
	return address
}

func TestADialThatHangsKeepsNoCallFromMoving(t *testing.T) {
	b := newBench(t)
	front, staying := b.startServer("0"), b.startServer("staying")
	b.startAgent("a", "")
	open, hole := b.mustCall(staying, b.echo), blackHole(t)
	go func() { _, _ = staying.call(hole) }()
	// Nothing shows when the dial has begun. If it has not, the test passes and shows less.
	time.Sleep(100 * time.Millisecond)
	must(t, echoes(b.mustCall(staying, b.echo)))
	b.balancer.favourite.Store(staying)
	front.stop()
	must(t, echoes(open))
}

func TestWithNoRouterTheTunnelsPortDoesNotLeadToTheAPI(t *testing.T) {
	b := newBench(t)
	b.noRouter = true
	b.startServer("1")
	free := b.listen()
	free.Close()
	b.startAgent("a", free.Addr().String())
	conn, err := net.Dial("tcp", free.Addr().String())
	must(t, err)
	defer conn.Close()
	if echoes(conn) == nil {
		t.Error("the API has answered")
	}
}

// An agent is a tenant's program, so this one asks for what no agent of Garboard's would.
func TestAnAgentCanReachNothingThroughAServer(t *testing.T) {
	b := newBench(t)
	s := b.startServer("1")
	b.startAgent("a", "")
	others := b.mustCall(s, b.echo)
	var reached atomic.Bool
	private := b.serve(func(wire.Conn) { reached.Store(true) })
	greet := func(purpose wire.Purpose) (*tls.Conn, error) {
		tcp, err := net.Dial("tcp", s.agents)
		must(t, err)
		t.Cleanup(func() { tcp.Close() })
		config := b.authority.Trust()
		config.ServerName, config.NextProtos = tunnel.Name, purpose.Protocols()
		conn := tls.Client(&wire.Transport{Conn: tcp}, config)
		if err := wire.Send(conn, wire.Greeting{Token: "b"}); err != nil {
			return nil, err
		}
		return conn, wire.AwaitReply(conn)
	}
	if _, err := greet(wire.Purpose{Server: private}); err == nil {
		t.Error("a server that the engine has not named was relayed to")
	}
	conn, err := greet(wire.Purpose{})
	must(t, err)
	session, err := wire.NewSession(conn, wire.AgentSide)
	must(t, err)
	for _, request := range []wire.Request{
		{Verb: wire.Dial, Address: private}, {Verb: wire.Park, Call: 1}, {Verb: wire.Resume, Call: 1},
	} {
		if _, err := session.Ask(request); !errors.As(err, new(wire.Refusal)) {
			t.Errorf("%+v gave %v, want a refusal", request, err)
		}
	}
	if must(t, echoes(others)); reached.Load() {
		t.Error("the server has connected where the agent asked")
	}
}
