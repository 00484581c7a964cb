//go:build e2e

package e2e_test

import (
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/test/harness"
)

// BenchmarkHosted takes turns with a local plane of the same policy, which is the same programs without a kubelet.
func BenchmarkHosted(b *testing.B) {
	p := newPlane(b, "measured")
	b.ReportMetric(0, "ns/op")
	for _, policy := range []v1alpha1.AvailabilityPolicy{single, ha} {
		samples := map[string][]float64{}
		add := func(unit string, value float64) { samples[unit] = append(samples[unit], value) }
		for range 3 {
			began := time.Now()
			p.apply(policy, "")
			harness.Eventually(b, func() error { return harness.Condition(p.status(), v1alpha1.Available, "Serving") })
			add("available-s", time.Since(began).Seconds())
			harness.Eventually(b, func() error { return harness.Settled(p.status(), size[policy]) })
			add("settled-s", time.Since(began).Seconds())
			time.Sleep(5 * time.Second)
			memory := p.memory()
			add("RSS-MiB", memory.Resident)
			add("PSS-MiB", memory.Proportional)
			p.garboard("delete", "--yes").OK()

			m, binaries := harness.NewMachine(b), harness.Binaries(b, kubeversion.Default)
			began = time.Now()
			m.Garboard("up", "--availability", string(policy),
				"--version", kubeversion.Default, "--binaries", binaries).OK()
			add("local-settled-s", time.Since(began).Seconds())
			time.Sleep(5 * time.Second)
			var local harness.Memory
			for _, instance := range harness.Instances(m.Status()) {
				local.Add(b, instance.PID)
			}
			add("local-RSS-MiB", local.Resident)
			m.Garboard("delete", "--yes").OK()
		}
		for unit, values := range samples {
			b.ReportMetric(harness.Median(values), string(policy)+"-"+unit)
		}
	}
}

func (p plane) memory() (sum harness.Memory) {
	for _, pod := range p.pods() {
		for _, pid := range p.processesOf(pod) {
			sum.Add(p.t, pid)
		}
	}
	return sum
}
