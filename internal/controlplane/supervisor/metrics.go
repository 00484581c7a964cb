package supervisor

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/gauges"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/scrape"
	"github.com/garboard/garboard/internal/member/control"
)

// metricsSource is a scrape.Source of the supervisor's one plane.
type metricsSource struct{ *supervisor }

func (s metricsSource) Planes(context.Context) ([]v1alpha1.ControlPlane, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return []v1alpha1.ControlPlane{s.report.Plane}, nil
}

func (s metricsSource) Keys(ctx context.Context, _ plan.Ref) (pki.Bundle, error) {
	return s.store.ActiveKeys(ctx)
}

func (metricsSource) Locate(_ plan.Ref, _ plan.Part, address string) (control.Address, string, error) {
	at, err := control.ParseAddress(address)
	return at, "localhost", err
}

// serveMetrics listens on loopback. A plane is looked after all the same if the port is taken.
func (s *supervisor) serveMetrics(address string) (stop func()) {
	registry := prometheus.NewRegistry()
	s.gauges = gauges.New(registry)
	listener, err := net.Listen("tcp", address)
	if err != nil {
		s.note("cannot serve metrics: " + err.Error())
		return func() {}
	}
	s.status.Supervisor.Address = address
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("GET "+scrape.Prefix, scrape.Handler{Source: metricsSource{s}})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { server.Close() }
}
