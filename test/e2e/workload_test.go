//go:build e2e

package e2e_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/drain"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// space is a namespace of workloads, whose pods all have its name as the label case.
type space struct {
	harness.Cluster
	name string
}

func newSpace(c harness.Cluster, name string) space {
	c.T.Helper()
	c.Kubectl("create", "namespace", name).OK()
	c.T.Cleanup(func() { c.Kubectl("delete", "namespace", name, "--wait=false").OK() })
	c.Await("default", "-n", name, "get", "serviceaccount", "default")
	return space{c, name}
}

func (s space) kubectl(args ...string) harness.Result {
	s.T.Helper()
	return s.Kubectl(append([]string{"-n", s.name}, args...)...)
}

func (s space) await(phrase string, args ...string) {
	s.T.Helper()
	s.Await(phrase, append([]string{"-n", s.name}, args...)...)
}

func (s space) apply(manifests ...string) {
	s.T.Helper()
	s.Apply("---\n"+strings.Join(manifests, "\n---\n"), "-n", s.name).OK()
}

func (s space) awaitReady(pods int) {
	s.T.Helper()
	s.await("["+strings.Repeat("True", pods)+"]", "get", "pods",
		"-o", `jsonpath=[{range .items[*]}{.status.conditions[?(@.type=="Ready")].status}{end}]`)
}

// podSpec runs a script, or sleeps, and ends at once. more has more fields, each with its comma.
func podSpec(script, more string) string {
	return fmt.Sprintf(`{%s terminationGracePeriodSeconds: 1, `+
		`containers: [{name: main, image: %q, command: [sh, -c, %q]}]}`,
		more, testbed.ToolboxImage, cmp.Or(script, "exec sleep 100000"))
}

func only(node string) string { return "nodeSelector: {kubernetes.io/hostname: " + node + "}," }

func preferring(node string) string {
	return "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, " +
		"preference: {matchFields: [{key: metadata.name, operator: In, values: [" + node + "]}]}}]}},"
}

func (s space) pod(name, metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {%s name: %s, labels: {case: %s}}, spec: %s}",
		metadata, name, s.name, spec)
}

func (s space) workload(kind string, replicas int, spec string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: app}, "+
		"spec: {replicas: %d, selector: {matchLabels: {case: %s}}, "+
		"template: {metadata: {labels: {case: %[3]s}}, spec: %s}}}",
		kind, replicas, s.name, spec)
}

func budget(name, terms string) string {
	return fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %s}, "+
		"spec: {%s, selector: {}}}",
		name, terms)
}

// drainArgs drain only the space's pods.
func (s space) drainArgs(node string, flags ...string) []string {
	return append([]string{
		"drain", node, "--pod-selector=case=" + s.name, "-o", "json", "--timeout=2m", "--evidence-dir", s.T.TempDir(),
	}, flags...)
}

func (s space) drain(node string, flags ...string) harness.Result {
	s.T.Helper()
	return s.Garboard(s.drainArgs(node, flags...)...)
}

// wantVerdict checks the first node of a report, and that it has a blocker or leftover of a class, if one is given.
func wantVerdict(t testing.TB, r harness.Result, verdict v1alpha1.Verdict, class string, phrases ...string) {
	t.Helper()
	code := 0
	if verdict == v1alpha1.Blocked {
		code = 1
	}
	node := harness.Decode[drain.Report](r.Exits(code, phrases...)).Nodes[0]
	all := slices.Concat(node.Blockers, node.Leftovers, node.Overridden)
	found := slices.ContainsFunc(all, func(b v1alpha1.Blocker) bool {
		return b.Class == class && b.Pod != "" && b.Object.Name != "" && !b.Since.IsZero() && b.NextStep != ""
	})
	if node.Verdict != verdict || class != "" && !found {
		t.Fatalf("want %s by %s, got %s", verdict, class, r)
	}
}

func wantCordoned(c harness.Cluster, nodes ...string) {
	c.T.Helper()
	got := c.Kubectl("get", "nodes", "--field-selector=spec.unschedulable=true",
		"-o", "jsonpath={.items[*].metadata.name}").OK().Stdout
	if got != strings.Join(nodes, " ") {
		c.T.Fatalf("want %v cordoned, got %q", nodes, got)
	}
}

func uncordonAll(c harness.Cluster) { c.Kubectl("uncordon", "-l", "kubernetes.io/os").OK() }
