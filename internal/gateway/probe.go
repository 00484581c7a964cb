package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
)

// The headers of a probe.
const (
	// IdentityHeader names the gateway, so that a backend can tell when all have seen it leave.
	IdentityHeader = "Garboard-Gateway"
	// LastBackendHeader is present if no other backend is ready. Clients that are sent away then have nowhere to go.
	LastBackendHeader = "Garboard-Last-Backend"
)

// handshakeLimit lets a slow server finish a handshake after its probe has timed out. The next probe uses it.
const handshakeLimit = 10 * time.Second

type prober struct {
	client   *http.Client
	tls      *tls.Config
	identity string
}

// newProber returns a prober with connections of its own. It calls dropped when a server drops one of them.
func (g *Gateway) newProber(dropped func()) *prober {
	dialer := net.Dialer{Timeout: g.Timing.Timeout}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return probeConn{conn, dropped}, nil
	}
	return &prober{identity: g.identity, tls: g.ProbeTLS, client: &http.Client{
		Timeout: g.Timing.Timeout,
		Transport: &http.Transport{
			DialContext:     dial,
			TLSClientConfig: g.ProbeTLS, IdleConnTimeout: 30 * time.Second, TLSHandshakeTimeout: handshakeLimit,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// probeConn reports at once that the server has dropped it, because net/http reads from idle connections too.
// A server that still runs says goodbye in TLS first, and then no read gets as far as the end of the stream.
type probeConn struct {
	net.Conn
	dropped func()
}

func (c probeConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		c.dropped()
	}
	return n, err
}

// outcome is how a probe ended.
type outcome int

const (
	passed outcome = iota
	// denied is an answer below 500. It proves that the server is alive.
	denied
	failing
	// refused means that the port is closed.
	refused
	// silent means that no answer came in time, whether the server, its host or the gateway is at fault.
	silent
)

// result is what one probe found.
type result struct {
	outcome outcome
	err     error
	// address is the one that answered.
	address      netip.Addr
	shuttingDown bool
}

func (p *prober) probe(ctx context.Context, target Target, path string, last bool) result {
	var r result
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) {
			r.address = got.Conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()
		},
	})
	_, r.err = p.read(ctx, target.Health, path, last)
	status, answered := errors.AsType[badStatus](r.err)
	switch {
	case r.err == nil:
	case answered && status.code < http.StatusInternalServerError:
		r.outcome = denied
	case answered:
		r.outcome, r.shuttingDown = failing, ShuttingDown(status.body)
	case errors.Is(r.err, syscall.ECONNREFUSED):
		r.outcome = refused
	default:
		r.outcome = silent
	}
	return r
}

func (p *prober) read(ctx context.Context, address, path string, last bool) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(IdentityHeader, p.identity)
	if last {
		request.Header.Set(LastBackendHeader, "true")
	}
	response, err := p.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 16<<10))
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, badStatus{code: response.StatusCode, body: string(body)}
	}
	return body, err
}

// refusesHTTP2 is true only of a server that has been seen to choose HTTP/1.1, as with --disable-http2-serving.
func (p *prober) refusesHTTP2(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, p.client.Timeout)
	defer cancel()
	dialer := tls.Dialer{Config: p.tls.Clone()}
	dialer.Config.NextProtos = []string{"h2", "http/1.1"}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().NegotiatedProtocol != "h2"
}

// badStatus is an answer other than 200.
type badStatus struct {
	code int
	body string
}

func (s badStatus) Error() string {
	if s.code == http.StatusUnauthorized || s.code == http.StatusForbidden {
		return fmt.Sprintf("status %d: allow anonymous health checks, or give the gateway a client certificate", s.code)
	}
	return fmt.Sprintf("status %d: %s", s.code, FailedChecks(s.body))
}

// failedNames reads the answer of a health path, in which Kubernetes lists each failed check as [-]NAME.
func failedNames(body string) []string {
	var names []string
	for line := range strings.Lines(body) {
		if check, found := strings.CutPrefix(line, "[-]"); found {
			name, _, _ := strings.Cut(check, " ")
			names = append(names, name)
		}
	}
	return names
}

// ShuttingDown says whether an answer of /readyz is that of a server that has got SIGTERM.
func ShuttingDown(body string) bool { return slices.Contains(failedNames(body), "shutdown") }

// FailedChecks shortens the answer of a health path to what is wrong.
func FailedChecks(body string) string {
	names := failedNames(body)
	switch {
	case len(names) == 0:
		body, _, _ = strings.Cut(body, "\n")
		return plaintext.Line(body[:min(len(body), 200)])
	case len(names) > 3:
		names = append(names[:3], "more")
	}
	return plaintext.Line("failing " + strings.Join(names, ", "))
}
