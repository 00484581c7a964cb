//go:build e2e

package e2e_test

import (
	"bufio"
	"cmp"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/test/harness"
)

// BenchmarkDrain takes turns with kubectl on 100 real pods, whose replacements have nowhere to start.
func BenchmarkDrain(b *testing.B) {
	_, cluster := host(b)
	b.Cleanup(func() { uncordonAll(cluster) })
	harness.Once(b)
	s := newSpace(cluster, "hundred")
	// The pods end on SIGTERM, so that their grace period is not what is measured.
	s.apply(s.workload("Deployment", 100, podSpec("trap exit TERM; sleep 100000 & wait", only(drained))))
	api, onNode := cluster.Client(), client.MatchingFields{"spec.nodeName": drained}
	seconds := map[string][]float64{}
	for range 3 {
		for _, contender := range []struct {
			name string
			run  func()
		}{
			{"kubectl", func() { s.Kubectl("drain", drained, "--pod-selector=case=hundred").OK() }},
			{"garboard", func() { s.Garboard("drain", drained, "--pod-selector=case=hundred").OK() }},
			// No drain can beat one request that deletes them all: the rest is the kubelet's work.
			{"floor", func() {
				s.Kubectl("cordon", drained).OK()
				harness.Must(b, api.DeleteAllOf(b.Context(), &corev1.Pod{}, client.InNamespace(s.name), onNode))
				harness.Eventually(b, func() error {
					var left corev1.PodList
					err := api.List(b.Context(), &left, client.InNamespace(s.name), onNode, client.Limit(1))
					if err != nil || len(left.Items) > 0 {
						return cmp.Or(err, errors.New("pods are left"))
					}
					return nil
				})
			}},
		} {
			uncordonAll(cluster)
			s.awaitReady(100)
			began := time.Now()
			contender.run()
			seconds[contender.name] = append(seconds[contender.name], time.Since(began).Seconds())
		}
	}
	b.ReportMetric(harness.Median(seconds["floor"]), "floor-s")
	b.Log(seconds)
	b.ReportMetric(harness.Median(seconds["kubectl"]), "kubectl-s")
	b.ReportMetric(harness.Median(seconds["garboard"]), "garboard-s")
	harness.AtMost(b, harness.Median(seconds["garboard"])/harness.Median(seconds["kubectl"]), 0.5, "ratio")

	uncordonAll(cluster)
	s.awaitReady(100)
	s.apply(budget("strict", "maxUnavailable: 0"))
	for range 3 {
		cmd := s.Command(harness.Build(b, "cmd/garboard"), s.drainArgs(drained, "--fail-fast")...)
		said, err := cmd.StderrPipe()
		harness.Must(b, err)
		began := time.Now()
		harness.Background(b, cmd)
		for lines := bufio.NewScanner(said); lines.Scan(); {
			if strings.Contains(lines.Text(), classify.BudgetNeverAllows) {
				seconds["named"] = append(seconds["named"], time.Since(began).Seconds())
			}
		}
	}
	if len(seconds["named"]) != 3 {
		b.Fatalf("the budget was named at %v", seconds["named"])
	}
	harness.AtMost(b, harness.Median(seconds["named"]), 2, "budget-named-s")
}
