package guard

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/plaintext"
)

// askLimit is below the timeout of the kubelet's probe, so that the kubelet gets the reason.
const askLimit = 2500 * time.Millisecond

// member is the static pod on this node.
type member struct {
	url    *url.URL
	client http.Client
	membership
}

// Serve answers for the member at an address, until ctx ends: whether it is ready, and how many members it knows.
func Serve(ctx context.Context, listener net.Listener, address string, log *slog.Logger) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" || parsed.Host == "" {
		return fmt.Errorf("%q is not an address such as http://127.0.0.1:2381", address)
	}
	// No proxy and no redirect: the answer must be this node's.
	m := &member{url: parsed, client: http.Client{
		Transport:     &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	var (
		// The port is open to the network, so callers take turns and cannot flood the member.
		turn sync.Mutex
		last string
	)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), askLimit)
		defer cancel()
		turn.Lock()
		defer turn.Unlock()
		answer, code := "ready", http.StatusOK
		if err := m.ready(ctx); err != nil {
			answer, code = plaintext.Line(err.Error()), http.StatusServiceUnavailable
		}
		if answer != last {
			last = answer
			log.Info(answer)
		}
		http.Error(w, answer, code)
	})
	mux.HandleFunc("GET "+membersPath, func(w http.ResponseWriter, _ *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		if size, known := m.size(time.Now()); known {
			fmt.Fprintln(w, size)
		} else {
			http.Error(w, "the member has not been followed for long enough", http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

var errNoSuchPath = errors.New("404 Not Found")

// ready asks for a linearizable read, which a member that is cut off from the others cannot make.
func (m *member) ready(ctx context.Context) error {
	if m.url.Path != "" && m.url.Path != "/" {
		_, err := m.get(ctx, m.url.RequestURI())
		return err
	}
	_, err := m.get(ctx, "/readyz")
	if errors.Is(err, errNoSuchPath) {
		// Before 3.5.11. A full member still votes.
		_, err = m.get(ctx, "/health?exclude=NOSPACE")
	}
	if err != nil {
		return err
	}
	// Only the /readyz of later releases fails for a learner.
	metrics, err := m.get(ctx, "/metrics")
	if err == nil {
		m.read(metrics, time.Now())
	}
	for lines := bufio.NewScanner(bytes.NewReader(metrics)); lines.Scan(); {
		if lines.Text() == "etcd_server_is_learner 1" {
			return errors.New("the member is a learner")
		}
	}
	if errors.Is(err, errNoSuchPath) {
		return nil
	}
	return err
}

func (m *member) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.url.Host+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := m.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the member does not answer: %w", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 16<<20))
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, fmt.Errorf("the member answers %s with %w", path, errNoSuchPath)
	case response.StatusCode/100 != 2:
		said := plaintext.Clip(string(body), 300)
		return nil, fmt.Errorf("the member answers %s with %s: %s", path, response.Status, said)
	}
	return body, err
}
