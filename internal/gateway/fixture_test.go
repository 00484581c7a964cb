package gateway_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/gateway"
)

// patience ends a test that hangs.
const patience = 30 * time.Second

// backend greets with its name and then echoes. Its health is on another port, and the test sets it.
type backend struct {
	gateway.Target
	name     string
	listener net.Listener
	health   *httptest.Server
	// unready fails /readyz, dead /livez too, and etcdDown all that does not exclude etcd.
	unready, dead, etcdDown atomic.Bool
	// hangsUp answers the first byte and closes.
	hangsUp atomic.Bool
	// hangs leaves probes unanswered.
	hangs atomic.Bool
	// crashes has each probe meet a crash.
	crashes atomic.Bool
	// probed is the newest connection to the health port.
	probed atomic.Pointer[tls.Conn]
	// last is what the latest probe said of the other backends.
	last   atomic.Bool
	probes atomic.Int64
}

func newBackend(t *testing.T, name string) *backend {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	b := &backend{name: name, listener: listener}
	b.health = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" {
			b.probes.Add(1)
		}
		b.last.Store(r.Header.Get(gateway.LastBackendHeader) != "")
		if b.hangs.Load() {
			<-r.Context().Done()
		}
		if b.crashes.Load() {
			b.crash()
		}
		etcdFails := b.etcdDown.Load() && r.URL.Query().Get("exclude") != "etcd"
		if b.dead.Load() || b.unready.Load() && r.URL.Path == "/readyz" || etcdFails {
			http.Error(w, "[-]something failed", http.StatusInternalServerError)
		}
	}))
	b.health.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			b.probed.Store(conn.(*tls.Conn))
		}
	}
	b.health.StartTLS()
	byName := strings.NewReplacer("127.0.0.1", "localhost").Replace
	b.Target = gateway.Target{
		Address: byName(listener.Addr().String()), Health: byName(b.health.Listener.Addr().String()),
	}
	t.Cleanup(func() { listener.Close(); b.health.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				fmt.Fprintln(conn, name)
				if b.hangsUp.Load() {
					_, _ = conn.Read(make([]byte, 1))
					fmt.Fprintln(conn, "enough")
					return
				}
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return b
}

// crash drops the probes' connection as a killed process does. The ports stay open, as after a quick restart.
func (b *backend) crash() { _ = b.probed.Load().NetConn().Close() }

// noticed waits until the gateway has acted on the backend's health as it now is.
func (b *backend) noticed(t *testing.T, probes int64) {
	from := b.probes.Load()
	eventually(t, "more probes of "+b.name, func() bool { return b.probes.Load() >= from+probes })
}

type front struct {
	*gateway.Gateway
	t       *testing.T
	address string
}

var quick = gateway.Timing{
	Interval: 10 * time.Millisecond, Timeout: patience, Dead: 50 * time.Millisecond, Drain: patience, Hold: patience,
}

func newFront(t *testing.T, timing gateway.Timing, backends ...*backend) *front {
	listener, err := gateway.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	config := gateway.Config{
		ProbeTLS: &tls.Config{InsecureSkipVerify: true}, Timing: timing, Log: slog.New(slog.DiscardHandler),
	}
	f := &front{Gateway: gateway.New(config), t: t, address: listener.Addr().String()}
	go func() { _ = f.Serve(t.Context(), listener) }()
	f.set(backends...)
	return f
}

func (f *front) set(backends ...*backend) {
	var targets []gateway.Target
	for _, b := range backends {
		targets = append(targets, b.Target)
	}
	f.SetBackends(f.t.Context(), targets)
}

func (f *front) metrics() string {
	recorder := httptest.NewRecorder()
	f.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

func (f *front) awaitMetric(name string, b *backend, value int) {
	f.t.Helper()
	line := fmt.Sprintf("garboard_gateway_backend_%s{backend=%q} %d\n", name, b.Target, value)
	eventually(f.t, line, func() bool { return strings.Contains(f.metrics(), line) })
}

type client struct {
	*net.TCPConn
	answers *bufio.Reader
}

func (f *front) dial() client {
	conn, err := net.Dial("tcp", f.address)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return client{conn.(*net.TCPConn), bufio.NewReader(conn)}
}

// connect returns a connection, which must have reached the backend.
func (f *front) connect(want *backend) client {
	f.t.Helper()
	c := f.dial()
	if got := c.line(); got != want.name {
		f.t.Fatalf("reached %q, want %s", got, want.name)
	}
	return c
}

func (c client) line() string {
	line, err := c.answers.ReadString('\n')
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(line)
}

func (c client) echoes() bool {
	fmt.Fprintln(c, "ping")
	return c.line() == "ping"
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never saw", what)
		}
	}
}
