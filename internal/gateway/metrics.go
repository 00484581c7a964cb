package gateway

import (
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// backendSeries is read from the pool at each scrape, so a backend's series go when it does.
var backendSeries = []struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(*backend) float64
}{
	{backendDesc("ready", "Whether it gets new connections."), prometheus.GaugeValue, func(b *backend) float64 {
		if b.isReady() {
			return 1
		}
		return 0
	}},
	{backendDesc("open_connections", "Connections that are open now."), prometheus.GaugeValue,
		func(b *backend) float64 { return float64(len(b.links)) }},
	{backendDesc("connections_total", "Connections that were routed to the backend."), prometheus.CounterValue,
		func(b *backend) float64 { return float64(b.routed) }},
	{backendDesc("failed_dials_total", "Dials that failed and were tried again elsewhere."), prometheus.CounterValue,
		func(b *backend) float64 { return float64(b.refused) }},
	{backendDesc("cut_connections_total",
		"Connections that were cut because the backend was dead."), prometheus.CounterValue,
		func(b *backend) float64 { return float64(b.cut) }},
}

func backendDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("garboard_gateway_backend_"+name, help, []string{"backend"}, nil)
}

type metrics struct {
	pool       *pool
	turnedAway prometheus.Counter
}

func newMetrics(pool *pool) *metrics {
	return &metrics{pool: pool, turnedAway: prometheus.NewCounter(prometheus.CounterOpts{
		Name: "garboard_gateway_turned_away_total",
		Help: "Connections that were closed because no backend became ready.",
	})}
}

func (m *metrics) Describe(descs chan<- *prometheus.Desc) {
	for _, series := range backendSeries {
		descs <- series.desc
	}
}

func (m *metrics) Collect(collected chan<- prometheus.Metric) {
	m.pool.mu.Lock()
	defer m.pool.mu.Unlock()
	for _, b := range m.pool.backends {
		for _, series := range backendSeries {
			collected <- prometheus.MustNewConstMetric(series.desc, series.kind, series.value(b), b.String())
		}
	}
}

// Handler serves /metrics, /livez, and /readyz, which passes while any backend is ready. It changes nothing.
func (g *Gateway) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(g.metrics, g.metrics.turnedAway, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !g.pool.anyReady() {
			http.Error(w, "no backend is ready", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
