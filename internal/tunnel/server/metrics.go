package server

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	registry             *prometheus.Registry
	calls                *prometheus.CounterVec
	moves, refusedAgents prometheus.Counter
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(prometheus.WrapRegistererWithPrefix("garboard_tunnel_", registry))
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "agents", Help: "Ready nodes whose agent is connected to this server."},
		func() float64 { return float64(s.Status().Agents) })
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "open_calls", Help: "Connections of the API server that are open."},
		func() float64 { return float64(s.openCalls()) })
	return &metrics{
		registry: registry,
		calls: add.NewCounterVec(prometheus.CounterOpts{
			Name: "calls_total", Help: "Connections that the API server has asked for.",
		}, []string{"result"}),
		moves: add.NewCounter(prometheus.CounterOpts{
			Name: "moved_calls_total", Help: "Calls that have moved to another agent or session without ending.",
		}),
		refusedAgents: add.NewCounter(prometheus.CounterOpts{
			Name: "refused_agents_total", Help: "Connections whose token was not accepted.",
		}),
	}
}

func (m *metrics) countCall(err error) {
	result := "connected"
	if errors.As(err, &noAgentError{}) {
		result = "no_agent"
	} else if err != nil {
		result = "failed"
	}
	m.calls.WithLabelValues(result).Inc()
}

func (s *Server) openCalls() (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, node := range s.nodes {
		count += len(node.calls)
	}
	return count
}
