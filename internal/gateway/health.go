package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
)

// IdentityHeader names the gateway in its probes, so that a backend can tell when all have seen it leave.
const IdentityHeader = "Garboard-Gateway"

// The health paths. An etcd stall fails the etcd checks of all API servers at once, and taking them
// all out would turn waiting requests into failed ones. So those count only until the first pass.
const (
	firstReadyPath = "/readyz"
	ReadyPath      = "/readyz?exclude=etcd&exclude=etcd-readiness"
	LivePath       = "/livez?exclude=etcd"
)

// hurriedInterval is the pause between probes while a client waits for a backend.
const hurriedInterval = 40 * time.Millisecond

type prober struct {
	client   *http.Client
	identity string
}

func newProber(config Config) *prober {
	return &prober{identity: rand.Text(), client: &http.Client{
		Timeout: config.Timing.Timeout,
		Transport: &http.Transport{
			TLSClientConfig: config.ProbeTLS, IdleConnTimeout: 30 * time.Second,
			TLSHandshakeTimeout: config.Timing.Timeout,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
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

// FailedChecks shortens the answer of a health path to what is wrong.
func FailedChecks(body string) string {
	var failed []string
	for line := range strings.Lines(body) {
		if check, found := strings.CutPrefix(line, "[-]"); found {
			name, _, _ := strings.Cut(check, " ")
			failed = append(failed, name)
		}
	}
	switch {
	case len(failed) == 0:
		body, _, _ = strings.Cut(body, "\n")
		return plaintext.Line(body[:min(len(body), 200)])
	case len(failed) > 3:
		failed = append(failed[:3], "more")
	}
	return plaintext.Line("failing " + strings.Join(failed, ", "))
}

func (p *prober) get(ctx context.Context, target Target, path string) error {
	_, err := p.read(ctx, target.Health, path)
	return err
}

func (p *prober) read(ctx context.Context, address, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(IdentityHeader, p.identity)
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

// watch probes one backend for as long as the pool has it.
func (g *Gateway) watch(ctx context.Context, b *backend) {
	var life lifeSigns
	path, logged := firstReadyPath, "unknown"
	for ctx.Err() == nil && !g.pool.forget(b) {
		var probed netip.Addr
		trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
			probed = got.Conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()
		}}
		err := g.prober.get(httptrace.WithClientTrace(ctx, trace), b.Target, path)
		g.pool.setReady(b, err == nil, probed)
		logged = g.logChange(b, logged, err)

		if err == nil {
			path = ReadyPath
		} else {
			err = g.prober.get(ctx, b.Target, LivePath)
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			// Whatever listens there next is a new server, which has yet to reach etcd.
			path = firstReadyPath
		}
		if life.dead(err, g.Timing, time.Now()) && ctx.Err() == nil {
			if cut := g.pool.cutAll(b); cut > 0 {
				g.Log.Warn("cut connections to a dead backend", "backend", b.Address, "connections", cut, "error", err)
			}
		}
		g.pause(ctx, b)
	}
}

func (g *Gateway) logChange(b *backend, logged string, err error) string {
	state := "ready"
	var status badStatus
	switch {
	case errors.As(err, &status):
		state = status.Error()
	case err != nil:
		state = "unreachable"
	}
	switch {
	case state == logged:
	case err == nil:
		g.Log.Info("backend is ready", "backend", b.Address)
	default:
		g.Log.Warn("backend is not ready", "backend", b.Address, "error", err)
	}
	return state
}

func (g *Gateway) pause(ctx context.Context, b *backend) {
	soonest := min(hurriedInterval, g.Timing.Interval)
	time.Sleep(soonest)
	select {
	case <-time.After(g.Timing.Interval - soonest):
	case <-b.wake:
	case <-ctx.Done():
	}
}

// lifeSigns decides from the answers of /livez when a backend's connections are beyond hope.
type lifeSigns struct{ failingSince, refusingSince time.Time }

func (l *lifeSigns) dead(err error, timing Timing, now time.Time) bool {
	var status badStatus
	switch {
	case err == nil || errors.As(err, &status) && status.code < http.StatusInternalServerError:
		*l = lifeSigns{}
		return false
	case errors.Is(err, syscall.ECONNREFUSED):
		// A server closes its listener before its last requests end. Had it died, its kernel would have closed them.
		l.failingSince = time.Time{}
		return lasted(&l.refusingSince, now) >= timing.Drain
	}
	return lasted(&l.failingSince, now) >= timing.Dead
}

func lasted(since *time.Time, now time.Time) time.Duration {
	if since.IsZero() {
		*since = now
	}
	return now.Sub(*since)
}
