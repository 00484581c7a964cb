package bench_test

import (
	"flag"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/garboard/garboard/test/harness"
)

var rounds = flag.Int("rounds", 10, "rounds of single, HA, restart, single, restart in BenchmarkRounds")

func BenchmarkResize(b *testing.B) {
	harness.Once(b)
	m := harness.NewMachine(b)
	m.Garboard("up").OK()
	seconds := map[string][]float64{}
	for range turns {
		for _, policy := range []string{"ha", "single"} {
			began := time.Now()
			m.Garboard("set", "--availability", policy).OK()
			seconds[policy] = append(seconds[policy], time.Since(began).Seconds())
		}
	}
	b.ReportMetric(harness.Median(seconds["ha"]), "1to3-s")
	harness.AtMost(b, slices.Max(seconds["ha"]), 20, "1to3-worst-s")
	b.ReportMetric(harness.Median(seconds["single"]), "3to1-s")
}

// BenchmarkMemory reads the supervisor and the gateways of a HighlyAvailable plane that is under load.
func BenchmarkMemory(b *testing.B) {
	harness.Once(b)
	m := harness.NewMachine(b)
	m.Garboard("up").OK()
	var resident, proportional float64
	m.Cluster().Undisturbed(func() {
		m.Garboard("set", "--availability", "ha").OK()
		status := m.Status()
		for range 20 {
			time.Sleep(time.Second)
			var now harness.Memory
			for _, instance := range append(status.Gateways, *status.Supervisor) {
				now.Add(b, instance.PID)
			}
			resident, proportional = max(resident, now.Resident), max(proportional, now.Proportional)
		}
	})
	harness.AtMost(b, resident, 100, "RSS-MiB")
	b.ReportMetric(proportional, "PSS-MiB")
}

// BenchmarkKill measures the longest time with no acknowledged write around a kill -9.
func BenchmarkKill(b *testing.B) {
	harness.Once(b)
	m := harness.NewMachine(b)
	m.Garboard("up", "--availability", "ha").OK()
	for _, victim := range harness.Victims {
		gap := 0.0
		report, _ := m.Cluster().Drill(func() {
			for range 3 {
				instance := victim.In(b, m.Status())
				harness.Signal(b, instance, syscall.SIGKILL)
				m.AwaitReplaced(instance, 3)
				time.Sleep(2 * time.Second)
			}
		})
		for _, sampler := range report.Samplers {
			if strings.Contains(sampler.Name, "write") {
				gap = max(gap, sampler.LongestGapSeconds)
			}
		}
		if gap == 0 || report.LostWrites+report.UnverifiedWrites > 0 {
			b.Errorf("%s: %+v", victim.Name, report)
		}
		harness.AtMost(b, gap, 3, victim.Name+"-s")
	}
}
