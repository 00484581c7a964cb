package harness

import (
	"slices"
	"testing"
)

// Median returns the middle sample, or the higher of the two middle ones.
func Median(samples []float64) float64 {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// AtMost reports a figure, and says so if it misses its target.
func AtMost(b *testing.B, value, target float64, unit string) {
	b.Helper()
	if b.ReportMetric(value, unit); value > target {
		b.Logf("MISSED: %.2f %s, and the target is at most %g", value, unit, target)
	}
}

// AtLeast is AtMost for a figure that should be high.
func AtLeast(b *testing.B, value, target float64, unit string) {
	b.Helper()
	if b.ReportMetric(value, unit); value < target {
		b.Logf("MISSED: %.2f %s, and the target is at least %g", value, unit, target)
	}
}

// Once is for benchmarks that repeat by themselves, for which the time of a whole run says nothing.
func Once(b *testing.B) {
	if b.N > 1 {
		b.Fatal("run with -benchtime=1x")
	}
	b.ReportMetric(0, "ns/op")
}
