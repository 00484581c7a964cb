package bench_test

import (
	"flag"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/drill"
	"github.com/garboard/garboard/test/harness"
)

var (
	samplers  = flag.String("samplers", "all", "the drill's samplers")
	busyLoops = flag.Int("busy-loops", 100, "how many loops BenchmarkStarved runs for each core")
)

// eachRelease runs a benchmark on this build, and then on the released one.
func eachRelease(b *testing.B, measure func(*testing.B, *harness.Machine)) {
	b.Run("ours", func(b *testing.B) {
		harness.Once(b)
		measure(b, harness.NewMachine(b))
	})
	b.Run("released", func(b *testing.B) {
		harness.Once(b)
		m := harness.NewMachine(b)
		m.Program = harness.Released(b)
		measure(b, m)
	})
}

func reportCounts(b *testing.B, report drill.Report) {
	b.ReportMetric(float64(report.Requests), "requests")
	harness.AtMost(b, float64(report.Failed), 0, "failed")
	harness.AtMost(b, float64(report.Deferred), 0, "deferred")
	for _, sampler := range report.Samplers {
		if sampler.Failed+sampler.Deferred > 0 {
			b.ReportMetric(float64(sampler.Failed), sampler.Name+"-failed")
			b.ReportMetric(float64(sampler.Deferred), sampler.Name+"-deferred")
		}
	}
}

// BenchmarkRounds resizes and restarts a plane under every kind of client.
func BenchmarkRounds(b *testing.B) {
	eachRelease(b, func(b *testing.B, m *harness.Machine) {
		m.Garboard("up").OK()
		// The controllers' first start is no pause.
		m.Cluster().Kubectl("wait", "--for=create", "serviceaccount/default").OK()
		leaders := 0
		report := m.Cluster().Lossless(func() {
			for range *rounds {
				leaders = max(leaders, m.MostLeaders(m.Round))
			}
		}, "--samplers", *samplers, "--rate=120", "--controllers")
		reportCounts(b, report)
		harness.AtMost(b, report.LongestStallSeconds, 1, "stall-s")
		harness.AtMost(b, report.Controllers.LongestPauseSeconds, 3, "controllers-s")
		harness.AtMost(b, float64(leaders), 1, "leaders")
	})
}

// BenchmarkLargeStore changes a plane that holds 400 MB in 20,000 objects, under 500 watches.
func BenchmarkLargeStore(b *testing.B) {
	eachRelease(b, func(b *testing.B, m *harness.Machine) {
		m.Garboard("up").OK()
		cluster := m.Cluster()
		cluster.Store(20_000, 400)
		var report drill.Report
		watches := cluster.Watching(500, func() {
			report = cluster.Lossless(func() {
				m.Garboard("set", "--availability", "ha", "--timeout=20m").OK()
				m.Garboard("restart", "--timeout=20m").OK()
				m.Garboard("set", "--availability", "single", "--timeout=20m").OK()
			}, "--samplers", *samplers)
		})
		reportCounts(b, report)
		b.ReportMetric(report.DurationSeconds, "change-s")
		b.ReportMetric(report.LongestStallSeconds, "stall-s")
		b.ReportMetric(float64(watches.Refused.Load()), "watches-refused")
		b.ReportMetric(float64(watches.Expired.Load()), "watches-expired")
	})
}

// BenchmarkStarved leaves a drilled plane next to no CPU for a minute.
func BenchmarkStarved(b *testing.B) {
	eachRelease(b, func(b *testing.B, m *harness.Machine) {
		m.Garboard("up").OK()
		var starved harness.Starvation
		// The released build kills its API server, so its watch may miss events. That is a figure, and no error.
		report, _ := m.Cluster().Drill(func() { starved = m.Starve(*busyLoops, time.Minute) })
		if report.AcknowledgedWrites == 0 || report.LostWrites+report.UnverifiedWrites > 0 {
			b.Errorf("of %d acknowledged writes, %d are lost and %d unverified",
				report.AcknowledgedWrites, report.LostWrites, report.UnverifiedWrites)
		}
		harness.AtMost(b, float64(report.MissedWatchEvents), 0, "missed-events")
		b.ReportMetric(float64(report.Requests), "requests")
		b.ReportMetric(float64(report.Failed), "failed")
		b.Log("killed:", starved.Killed, "exited:", starved.Exited)
		harness.AtMost(b, float64(len(starved.Killed)), 0, "killed")
		harness.AtMost(b, starved.Recovery.Seconds(), 5, "recovery-s")
	})
}

// BenchmarkEtcdGateway measures how long writes wait when the gateway to etcd is frozen or killed.
func BenchmarkEtcdGateway(b *testing.B) {
	eachRelease(b, func(b *testing.B, m *harness.Machine) {
		m.Garboard("up", "--availability", "ha").OK()
		for name, signal := range map[string]syscall.Signal{"frozen": syscall.SIGSTOP, "killed": syscall.SIGKILL} {
			gateways := m.Status().Gateways
			toEtcd := func(i v1alpha1.InstanceStatus) bool { return i.Name == "etcd-gateway" }
			gateway := gateways[slices.IndexFunc(gateways, toEtcd)]
			report := m.Cluster().Lossless(func() {
				harness.Signal(b, gateway, signal)
				m.AwaitReplaced(gateway, 3)
				time.Sleep(5 * time.Second)
			})
			b.ReportMetric(float64(report.Failed), name+"-failed")
			b.ReportMetric(report.LongestStallSeconds, name+"-stall-s")
		}
	})
}

// BenchmarkQuietWatches stops the API server of some watches soon after the others have started, and long after.
func BenchmarkQuietWatches(b *testing.B) {
	for name, overlap := range map[string]time.Duration{"at-once": 0, "after-a-bookmark": 70 * time.Second} {
		b.Run(name, func(b *testing.B) {
			harness.Once(b)
			m := harness.NewMachine(b)
			m.Garboard("up").OK()
			m.Cluster().Store(100, 1)
			old := m.Status().APIServers[0]
			watches := m.Cluster().Watching(100, func() {
				m.Garboard("set", "--availability", "ha").OK()
				time.Sleep(overlap)
				harness.Signal(b, old, syscall.SIGTERM)
				m.AwaitReplaced(old, 3)
			})
			b.ReportMetric(float64(watches.Expired.Load()), "expired-of-100")
		})
	}
}
