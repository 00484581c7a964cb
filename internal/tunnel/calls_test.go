package tunnel_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/tunnel"
	"github.com/garboard/garboard/internal/tunnel/server"
	"github.com/garboard/garboard/internal/tunnel/wire"
)

func TestAgentsFindEveryServerBehindABalancerThatFavoursOne(t *testing.T) {
	b := newBench(t)
	b.balancer.bytewise.Store(true)
	first, second := b.startServer("1"), b.startServer("2")
	b.startAgent("a", "")
	// This one is called before the agent has heard of it.
	third := b.startServer("3")
	for _, s := range []*running{third, first, second} {
		must(t, echoes(b.mustCall(s, b.echo)))
	}
}

func TestEachEndOfACallIsPassedOn(t *testing.T) {
	b := newBench(t)
	s := b.startServer("1")
	b.startAgent("a", "")
	conn := b.mustCall(s, b.echo)
	_, err := io.WriteString(conn, "last words")
	must(t, errors.Join(err, conn.CloseWrite()))
	if rest, err := io.ReadAll(conn); string(rest) != "last words" || err != nil {
		t.Errorf("after the half-close came %q, %v", rest, err)
	}

	stopped := make(chan struct{})
	endless := b.serve(func(conn wire.Conn) {
		flood(conn)
		close(stopped)
	})
	b.mustCall(s, endless).Close()
	select {
	case <-stopped:
	case <-time.After(patience):
		t.Error("a download goes on after its reader has gone")
	}

	closed := b.listen()
	closed.Close()
	b.wantRefusal(s, closed.Addr().String(), "the node a cannot connect: dial tcp")
}

func flood(conn net.Conn) {
	for chunk, err := make([]byte, 64<<10), error(nil); err == nil; {
		_, err = conn.Write(chunk)
	}
}

// fill writes until the connection takes no more, and returns how much it took.
func fill(conn net.Conn, content io.Reader) (written int64, _ error) {
	defer func() { _ = conn.SetWriteDeadline(time.Now().Add(patience)) }()
	for written < 1<<30 {
		_ = conn.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
		n, err := io.CopyN(conn, content, 32<<10)
		if written += n; errors.Is(err, os.ErrDeadlineExceeded) {
			return written, nil
		} else if err != nil {
			return written, err
		}
	}
	return written, errors.New("a stalled call takes a GiB, so nothing holds its sender back")
}

func TestStalledCallsHoldUpNoOther(t *testing.T) {
	b := newBench(t)
	s := b.startServer("1")
	b.startAgent("a", "")
	filled := make(chan error, 1)
	b.mustCall(s, b.serve(func(conn wire.Conn) {
		_, err := fill(conn, pattern(1))
		filled <- err
		<-t.Context().Done()
	}))
	_, err := fill(b.mustCall(s, b.serve(func(wire.Conn) { <-t.Context().Done() })), pattern(2))
	must(t, errors.Join(err, <-filled))
	for range 50 {
		must(t, echoes(b.mustCall(s, b.echo)))
	}
}

func TestAKubeletIsReachedOnlyThroughItsOwnAgent(t *testing.T) {
	own := &server.Node{Name: "own", Ready: true, Linux: true, Addresses: []string{"own"}, InternalIP: "127.0.0.1"}
	other := &server.Node{Name: "other", Ready: true, Linux: true}
	b := newBench(t, own, other)
	_, own.KubeletPort, _ = net.SplitHostPort(b.echo)
	own.PodRanges = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/24")}
	s := b.startServer("1")
	b.startAgent("other", "")
	if status := s.Status(); status.ReadyNodes != 2 || status.Agents != 1 || status.Missing[0] != "own" {
		t.Errorf("the status is %+v", status)
	}
	b.wantRefusal(s, "own:"+own.KubeletPort, "the tunnel agent of the node own is not connected")
	b.startAgent("own", "")
	must(t, echoes(b.mustCall(s, "own:"+own.KubeletPort)))
}

func TestACallWithNoAgentSaysSo(t *testing.T) {
	b := newBench(t)
	s := b.startServer("1")
	// An agent counts only while its Node exists.
	b.startAgent("deleted", "")
	b.wantRefusal(s, b.echo, "503 no tunnel agent is connected")
}

func TestANodeHasALimitOfCalls(t *testing.T) {
	b := newBench(t)
	s := b.startServer("1")
	b.startAgent("a", "")
	var last wire.Conn
	for range wire.MaxCalls {
		last = b.mustCall(s, b.echo)
	}
	b.wantRefusal(s, b.echo, "which is its limit")
	last.Close()
	b.eventually("a call that has ended makes room", func() bool {
		_, err := s.call(b.echo)
		return err == nil
	})
}

func TestCallsWorkAgainAfterANATForgets(t *testing.T) {
	b := newBench(t)
	s := b.startServer("1")
	b.startAgent("a", "")
	idle := b.mustCall(s, b.echo)
	b.balancer.epoch.Add(1)
	b.eventually("a call works", func() bool {
		conn, err := s.call(b.echo)
		return err == nil && echoes(conn) == nil
	})
	// The API server would otherwise keep it in its pool.
	if _, err := idle.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("a call on the lost session gives %v, want its end", err)
	}
}

func TestOnlyTheEngineMayNamePeers(t *testing.T) {
	s := newBench(t).startServer("1")
	answer := httptest.NewRecorder()
	body := strings.NewReader(`{"relays": {"x": "127.0.0.1:1"}}`)
	s.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodPut, "https://server"+tunnel.PeersPath, body))
	if answer.Code != http.StatusUnauthorized {
		t.Errorf("a caller with no certificate got %d", answer.Code)
	}
}
