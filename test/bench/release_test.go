package bench_test

import (
	"testing"
	"time"

	"github.com/garboard/garboard/test/harness"
)

// BenchmarkBesideRelease has this build and the released one take turns at the life of a plane.
func BenchmarkBesideRelease(b *testing.B) {
	harness.Once(b)
	programs := []string{harness.Build(b, "cmd/garboard"), harness.Released(b)}
	samples := [2]map[string][]float64{{}, {}}
	// The differences are smaller than those between two turns, so there are many, and each program leads in half.
	for turn := range 2 * turns {
		for _, at := range []int{turn % 2, 1 - turn%2} {
			for unit, value := range measureLife(b, programs[at]) {
				samples[at][unit] = append(samples[at][unit], value)
			}
		}
	}
	for unit := range samples[0] {
		ours, released := harness.Median(samples[0][unit]), harness.Median(samples[1][unit])
		b.ReportMetric(ours, unit)
		b.ReportMetric(released, "released-"+unit)
		harness.AtMost(b, ours/released, 1, "x-released-"+unit)
	}
}

// measureLife returns figures by unit. The memory is that of the supervisor and the gateways of an idle HA plane.
func measureLife(b *testing.B, program string) map[string]float64 {
	m, figures := harness.NewMachine(b), map[string]float64{}
	m.Program = program
	timed := func(unit string, args ...string) {
		began := time.Now()
		m.Garboard(args...).OK()
		figures[unit] = time.Since(began).Seconds()
	}
	timed("up-s", "up")
	timed("1to3-s", "set", "--availability", "ha")
	time.Sleep(5 * time.Second)
	var memory harness.Memory
	status := m.Status()
	for _, instance := range append(status.Gateways, *status.Supervisor) {
		memory.Add(b, instance.PID)
	}
	figures["RSS-MiB"] = memory.Resident
	timed("3to1-s", "set", "--availability", "single")
	m.Garboard("delete", "--yes").OK()
	return figures
}
