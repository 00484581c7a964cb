package supervisor

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
)

const socketName = "supervisor.sock"

func atSocket(folder process.Folder, use func(path string) error) error {
	return process.AtSocket(folder.Dir, socketName, use)
}

func (s *supervisor) serveSocket() (stop func(), err error) {
	var listener *net.UnixListener
	err = atSocket(s.store.Folder, func(path string) (err error) {
		// Only the holder of the supervisor's lock gets here, so a socket that is there is a dead one's.
		os.Remove(path)
		if listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path}); err != nil {
			return atomicfile.WriteError(s.store.Path(socketName), err)
		}
		listener.SetUnlinkOnClose(false)
		return os.Chmod(path, 0o600)
	})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /report", s.serveReport)
	mux.HandleFunc("POST /retry", s.serveRetry)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { server.Close() }, nil
}

func (s *supervisor) serveReport(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	report := s.report
	s.mu.Unlock()
	// The only error left is that the caller has gone.
	_ = json.NewEncoder(w).Encode(report)
}

func (s *supervisor) serveRetry(w http.ResponseWriter, r *http.Request) {
	passed := make(chan struct{})
	select {
	case s.retries <- passed:
	case <-r.Context().Done():
		return
	}
	select {
	case <-passed:
		s.serveReport(w, r)
	case <-r.Context().Done():
	}
}

func (h *Handle) ask(ctx context.Context, method, path string, patience time.Duration) (client.StatusReport, error) {
	var report client.StatusReport
	dial := func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
		err = atSocket(h.folder, func(path string) (err error) {
			conn, err = (&net.Dialer{}).DialContext(ctx, "unix", path)
			return err
		})
		return conn, err
	}
	caller := http.Client{Timeout: patience, Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(ctx, method, "http://supervisor"+path, nil)
	if err != nil {
		return report, err
	}
	response, err := caller.Do(request)
	if err != nil {
		return report, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&report)
	return report, err
}

// Report returns the plane as of the supervisor's last pass.
func (h *Handle) Report(ctx context.Context) (client.StatusReport, error) {
	return h.ask(ctx, http.MethodGet, "/report", 2*time.Second)
}

// Retry has the supervisor read the spec and forget past failures. It returns after the next pass.
func (h *Handle) Retry(ctx context.Context) {
	// A supervisor that does not answer is replaced by one that has no failures to forget.
	_, _ = h.ask(ctx, http.MethodPost, "/retry", silenceLimit)
}
