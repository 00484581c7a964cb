//go:build e2e

package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/reconciler"
	"github.com/garboard/garboard/internal/drill"
	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// measuredPlane is a settled plane that is deleted when the benchmark ends.
func measuredPlane(b *testing.B, policy v1alpha1.AvailabilityPolicy) plane {
	harness.Once(b)
	p := newPlane(b, "measured")
	b.Cleanup(func() { p.garboard("delete", "--yes").OK() })
	p.apply(policy, "")
	p.awaitSettled(policy)
	return p
}

// BenchmarkHostedRounds resizes and restarts a plane three times under every kind of client.
func BenchmarkHostedRounds(b *testing.B) {
	p := measuredPlane(b, single)
	var resizes []float64
	timed := func(policy v1alpha1.AvailabilityPolicy) float64 {
		began := time.Now()
		p.resize(policy)
		return time.Since(began).Seconds()
	}
	report := p.cluster().Lossless(func() {
		for range 3 {
			up := timed(ha)
			p.garboard("restart").OK()
			resizes = append(resizes, up+timed(single))
			p.garboard("restart").OK()
		}
	}, "--samplers=all", "--rate=40", "--controllers")
	var keepAlive, others float64
	for _, sampler := range report.Samplers {
		if strings.HasSuffix(sampler.Name, "-keepalive") {
			keepAlive += float64(sampler.Failed)
		} else {
			others += float64(sampler.Failed)
		}
	}
	b.ReportMetric(float64(report.Requests), "requests")
	b.ReportMetric(float64(report.Deferred), "deferred")
	b.ReportMetric(report.LongestStallSeconds, "stall-s")
	b.ReportMetric(keepAlive, "failed-keepalive")
	harness.AtMost(b, others, 0, "failed-others")
	harness.AtMost(b, report.Controllers.LongestPauseSeconds, 3, "controllers-s")
	harness.AtMost(b, harness.Median(resizes), 40, "there-and-back-s")
}

// nodeWithoutOperator returns a node that has a member and an API server, and not the acting operator.
func (p plane) nodeWithoutOperator() testbed.Node {
	operators := func(args ...string) string {
		return p.host.Kubectl(append([]string{"get", "-n", install.DefaultNamespace}, args...)...).OK().Stdout
	}
	acting, _, _ := strings.Cut(operators("lease", reconciler.LeaseName, "-o=jsonpath={.spec.holderIdentity}"), "_")
	spared := operators("pod", acting, "-o=jsonpath={.spec.nodeName}")
	status := p.status()
	for _, member := range status.Members {
		beside := func(server v1alpha1.InstanceStatus) bool { return server.Node == member.Node }
		if member.Node != spared && slices.ContainsFunc(status.APIServers, beside) {
			return p.node(member.Node)
		}
	}
	p.t.Fatalf("every node with a member and an API server has the operator: %+v", status)
	return testbed.Node{}
}

// failingFor is the time from a fault until the last failure of the samplers whose names end in a suffix.
func failingFor(report drill.Report, fault time.Time, suffix string) (seconds float64) {
	for _, outage := range report.Outages {
		if strings.HasSuffix(outage.Sampler, suffix) {
			seconds = max(seconds, outage.End.Sub(fault).Seconds())
		}
	}
	return seconds
}

// BenchmarkNodeLoss takes a node from an HA plane for 40 s, and drills its loss and its return apart.
func BenchmarkNodeLoss(b *testing.B) {
	for name, fault := range map[string]struct{ lose, regain func(testbed.Node) error }{
		"cut-off":     {testbed.Node.Partition, testbed.Node.Reconnect},
		"powered-off": {testbed.Node.PowerOff, testbed.Node.PowerOn},
	} {
		b.Run(name, func(b *testing.B) {
			p := measuredPlane(b, ha)
			node := p.nodeWithoutOperator()
			flags := []string{"--samplers=all", "--rate=40", "--request-timeout=5s"}
			var lost time.Time
			loss, _ := p.cluster().Drill(func() {
				lost = time.Now()
				harness.Must(b, fault.lose(node))
				time.Sleep(40 * time.Second)
			}, flags...)
			comeback := p.cluster().Lossless(func() {
				harness.Must(b, fault.regain(node))
				time.Sleep(30 * time.Second)
				p.awaitSettled(ha)
			}, flags...)
			for _, outage := range loss.Outages {
				if began := outage.Start.Sub(lost); strings.HasSuffix(outage.Sampler, "-new") && began > 4*time.Second {
					b.Logf("%s failed %.1f s after the fault: %s", outage.Sampler, began.Seconds(), outage.Cause)
				}
			}
			b.ReportMetric(float64(loss.Requests), "requests")
			b.ReportMetric(float64(loss.Failed), "failed")
			harness.AtMost(b, float64(loss.LostWrites), 0, "lost")
			harness.AtMost(b, failingFor(loss, lost, "-new"), 4, "new-connections-s")
			harness.AtMost(b, float64(comeback.Failed), 0, "failed-on-return")
		})
	}
}

// BenchmarkPeersBlocked measures how long writes wait when only one member's peer traffic is lost.
// Each role gets a plane of its own, because a member's connections to its peers take some seconds
// to return after a block.
func BenchmarkPeersBlocked(b *testing.B) {
	for _, role := range []v1alpha1.MemberRole{v1alpha1.Follower, v1alpha1.Leader} {
		b.Run(string(role), func(b *testing.B) {
			p := measuredPlane(b, ha)
			report := p.cluster().Lossless(func() {
				defer p.blockPeers(harness.Member(b, p.awaitSettled(ha), role))()
				time.Sleep(15 * time.Second)
			}, "--samplers=write-new,write-reused", "--rate=40")
			gap := max(report.Samplers[0].LongestGapSeconds, report.Samplers[1].LongestGapSeconds)
			b.ReportMetric(float64(report.Failed), "failed")
			harness.AtMost(b, gap, 3, "gap-s")
		})
	}
}
