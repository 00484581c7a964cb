package reap

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type gauges struct {
	used, leaked, capacity, leftovers *prometheus.GaugeVec
	removals                          *prometheus.CounterVec
}

func newGauges(registry prometheus.Registerer) *gauges {
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		options := prometheus.GaugeOpts{Name: "garboard_reap_" + name, Help: help}
		return promauto.With(registry).NewGaugeVec(options, append([]string{"policy"}, labels...))
	}
	return &gauges{
		used:      gauge("pool_used_addresses", "The entries of a whereabouts pool.", "pool_namespace", "pool"),
		leaked:    gauge("pool_leaked_addresses", "Those of them that no pod uses.", "pool_namespace", "pool"),
		capacity:  gauge("pool_capacity_addresses", "The addresses that it can hand out.", "pool_namespace", "pool"),
		leftovers: gauge("leftovers", "What the last run found and left, with what is only reported.", "class"),
		removals: promauto.With(registry).NewCounterVec(
			prometheus.CounterOpts{Name: "garboard_reap_removals_total", Help: "Attempts to remove a leftover."},
			[]string{"policy", "class", "outcome"}),
	}
}

func (g *gauges) set(policy string, report Report) {
	g.forget(policy, false)
	for _, pool := range report.Pools {
		g.used.WithLabelValues(policy, pool.Namespace, pool.Name).Set(float64(pool.Used))
		g.leaked.WithLabelValues(policy, pool.Namespace, pool.Name).Set(float64(pool.Leaked))
		g.capacity.WithLabelValues(policy, pool.Namespace, pool.Name).Set(float64(pool.Capacity))
	}
	for _, item := range report.Leftovers {
		if item.Outcome != Found {
			g.removals.WithLabelValues(policy, string(item.Class), string(item.Outcome)).Inc()
		}
		if item.Outcome == Found || item.Outcome == Failed {
			g.leftovers.WithLabelValues(policy, string(item.Class)).Inc()
		}
	}
	for _, reported := range report.Reported {
		g.leftovers.WithLabelValues(policy, string(reported.Class)).Inc()
	}
}

// forget drops a policy's gauges, and if it is gone its counters too.
func (g *gauges) forget(policy string, gone bool) {
	for _, gauge := range []*prometheus.GaugeVec{g.used, g.leaked, g.capacity, g.leftovers} {
		gauge.DeletePartialMatch(prometheus.Labels{"policy": policy})
	}
	if gone {
		g.removals.DeletePartialMatch(prometheus.Labels{"policy": policy})
	}
}
