//go:build e2e

package e2e_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// BenchmarkBehindNAT times calls beside stalled transfers, and after a fault. The kubelet, the webhook and
// the stalled transfers are all on one worker, so they share one session.
func BenchmarkBehindNAT(b *testing.B) {
	harness.Once(b)
	c := localTenant(b, tunnelWith(testbed.GarboardImage))
	c.addWorkers(1)
	c.awaitExtension()
	config := c.Config()
	config.QPS = -1
	api, err := kubernetes.NewForConfig(config)
	harness.Must(b, err)
	calls := extensionCalls(c.Cluster)
	calls["logs"] = func(ctx context.Context) error {
		return api.CoreV1().Pods("default").GetLogs("talker",
			&corev1.PodLogOptions{TailLines: new(int64(1))}).Do(ctx).Error()
	}
	callAll := func() (seconds float64, _ error) {
		began := time.Now()
		for _, call := range calls {
			if err := call(b.Context()); err != nil {
				return 0, err
			}
		}
		return time.Since(began).Seconds(), nil
	}
	sample := func(times *[]float64) {
		for range 100 {
			seconds, err := callAll()
			harness.Must(b, err)
			*times = append(*times, seconds)
		}
		c.Kubectl("exec", "talker", "--", "echo").OK()
	}
	var free, beside []float64
	for range 3 {
		sample(&free)
		end := c.stall()
		sample(&beside)
		end()
	}
	b.ReportMetric(1000*harness.Median(free), "ms-of-four-calls")
	harness.AtMost(b, harness.Median(beside)/harness.Median(free), 1.1, "x-beside-stalled")

	recovery := func(fault func()) float64 {
		fault()
		began := time.Now()
		harness.Eventually(b, func() error {
			_, err := callAll()
			return err
		})
		return time.Since(began).Seconds()
	}
	var forgotten float64
	for number := range 5 {
		forgotten = max(forgotten, recovery(func() { harness.Must(b, c.bed.ForgetConnections(number+1)) }))
		time.Sleep(time.Duration(number+5) * 300 * time.Millisecond)
	}
	harness.AtMost(b, forgotten, 5, "s-after-the-NAT-forgets")
	// The kubelet restarts a container at once only the first time.
	harness.AtMost(b, recovery(func() { c.signalAgents(syscall.SIGKILL) }), 5, "s-after-a-kill")
}
