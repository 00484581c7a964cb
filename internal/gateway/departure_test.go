package gateway_test

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/gateway"
)

// answer is larger than what a link reads ahead during a hold.
var answer = strings.Repeat("0123456789", 10_000)

// leaver is a server that shuts down as kube-apiserver does, at moments that the test chooses.
type leaver struct {
	*httptest.Server
	signalled atomic.Bool
	served    atomic.Int64
}

func newLeaver(t *testing.T) *leaver {
	l := &leaver{}
	l.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/readyz" && l.signalled.Load():
			http.Error(w, "[-]shutdown failed: reason withheld", http.StatusInternalServerError)
		case r.URL.Path == "/slow":
			select {
			case <-time.After(1500 * time.Millisecond):
			case <-r.Context().Done():
				w.WriteHeader(http.StatusGatewayTimeout)
			}
		case r.Header.Get(gateway.IdentityHeader) == "":
			l.served.Add(1)
			fmt.Fprint(w, answer)
		}
	}))
	l.EnableHTTP2, l.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	l.StartTLS()
	t.Cleanup(l.Close)
	return l
}

// noted shows the bytes that have reached a client, whether or not its TLS can use them yet.
type noted struct {
	net.Conn
	buffered *bufio.Reader
}

// Read never reads past the end of a record, as OpenSSL does not.
func (n noted) Read(buffer []byte) (int, error) { return n.buffered.Read(buffer[:1]) }

func keepAliveClient(f *front) (raw noted, get func() (string, error)) {
	c := f.dial()
	raw = noted{Conn: c.TCPConn, buffered: c.answers}
	secure := tls.Client(raw, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"http/1.1"}})
	answers := bufio.NewReader(secure)
	return raw, func() (string, error) {
		if _, err := io.WriteString(secure, "GET /api HTTP/1.1\r\nHost: api\r\n\r\n"); err != nil {
			return "", err
		}
		response, err := http.ReadResponse(answers, nil)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
}

func (l *leaver) target() gateway.Target {
	return gateway.Target{Address: l.Listener.Addr().String(), Health: l.Listener.Addr().String()}
}

func frontOf(t *testing.T, l *leaver, delay time.Duration) *front {
	timing := quick
	timing.ShutdownDelay = delay
	f := newFront(t, timing)
	f.SetBackends(t.Context(), []gateway.Target{l.target()})
	return f
}

func TestAnIdleHTTP1ConnectionBecomesReadableAndStillWorks(t *testing.T) {
	l := newLeaver(t)
	raw, get := keepAliveClient(frontOf(t, l, time.Second))
	if _, err := get(); err != nil {
		t.Fatal(err)
	}
	l.signalled.Store(true)
	for range 3 {
		// This is how urllib3 and curl decide to drop a connection.
		if _, err := raw.buffered.Peek(1); err != nil {
			t.Fatal(err)
		}
		if got, err := get(); got != answer {
			t.Fatalf("got %d bytes, %v", len(got), err)
		}
	}
}

func TestAnUnusedHTTP1ConnectionEndsBeforeItsServerCloses(t *testing.T) {
	t.Parallel()
	l := newLeaver(t)
	f := frontOf(t, l, 1200*time.Millisecond)
	usedOnce, get := keepAliveClient(f)
	if _, err := get(); err != nil {
		t.Fatal(err)
	}
	neverUsed := f.dial().TCPConn
	if err := tls.Client(neverUsed, &tls.Config{InsecureSkipVerify: true}).HandshakeContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	l.signalled.Store(true)
	for _, conn := range []net.Conn{usedOnce, neverUsed} {
		if _, err := io.Copy(io.Discard, conn); err != nil {
			t.Error(err)
		}
	}
}

func TestASlowFirstRequestIsNotTakenForAnUnusedConnection(t *testing.T) {
	t.Parallel()
	l := newLeaver(t)
	f := frontOf(t, l, 1200*time.Millisecond)
	// With a cache, the client asks for a session ticket, which the server sends before its answer.
	config := &tls.Config{InsecureSkipVerify: true, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	secure := tls.Client(&batched{Conn: f.dial().TCPConn}, config)
	if _, err := io.WriteString(secure, "GET /slow HTTP/1.1\r\nHost: api\r\n\r\n"); err != nil {
		t.Fatal(err)
	}
	l.signalled.Store(true)
	response, err := http.ReadResponse(bufio.NewReader(secure), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("the request was cancelled: %s", response.Status)
	}
}

// batched sends what was written only at the next read, so that the end of a handshake and a request leave together.
type batched struct {
	net.Conn
	written bytes.Buffer
}

func (b *batched) Write(data []byte) (int, error) { return b.written.Write(data) }

func (b *batched) Read(buffer []byte) (int, error) {
	if _, err := b.written.WriteTo(b.Conn); err != nil {
		return 0, err
	}
	return b.Conn.Read(buffer)
}

func TestABusyHTTP1ClientGetsItsLastAnswerWithTheClose(t *testing.T) {
	l := newLeaver(t)
	raw, get := keepAliveClient(frontOf(t, l, time.Millisecond))
	if _, err := get(); err != nil {
		t.Fatal(err)
	}
	l.signalled.Store(true)
	var closed atomic.Bool
	for deadline := time.Now().Add(patience); !closed.Load(); {
		if time.Now().After(deadline) {
			t.Fatal("no answer was held")
		}
		// The server closes only while an answer is being held.
		held := time.AfterFunc(100*time.Millisecond, func() { closed.Store(true); l.Close() })
		got, err := get()
		if held.Stop(); got != answer {
			t.Fatalf("got %d bytes, %v", len(got), err)
		}
	}
	if _, err := io.Copy(io.Discard, raw); err != nil {
		t.Error(err)
	}
}

func TestAHeldHTTP2RequestGoesToAnotherServer(t *testing.T) {
	l, successor := newLeaver(t), newLeaver(t)
	f, client := frontOf(t, l, time.Millisecond), l.Client()
	post := func() {
		response, err := client.Post("https://"+f.address, "text/plain", strings.NewReader("change"))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if got, err := io.ReadAll(response.Body); string(got) != answer || response.ProtoMajor != 2 {
			t.Fatalf("got %d bytes by %s, %v", len(got), response.Proto, err)
		}
	}
	post()
	f.SetBackends(t.Context(), []gateway.Target{l.target(), successor.target()})
	l.signalled.Store(true)
	sent := int64(1)
	for deadline := time.Now().Add(patience); successor.served.Load() == 0; sent++ {
		if time.Now().After(deadline) {
			t.Fatal("no request was held")
		}
		held := time.AfterFunc(100*time.Millisecond, func() { _ = l.Config.Shutdown(t.Context()) })
		post()
		held.Stop()
	}
	if served := l.served.Load() + successor.served.Load(); served != sent {
		t.Errorf("%d requests were sent, and %d served", sent, served)
	}
}
