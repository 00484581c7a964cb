//go:build e2e

// Package e2e_test hosts control planes on the test bed. In a shell of `make testbed` it uses that bed.
package e2e_test

import (
	"flag"
	"fmt"
	"sync"
	"testing"

	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

var (
	rounds = flag.Int("rounds", 1, "rounds of single, HA, single under the drill")
	churn  = flag.Int("churn", 100, "CNI adds and deletes beside an eager reaper")
)

var notIsolated error

func TestMain(m *testing.M) {
	notIsolated = testbed.Isolate()
	harness.Main(m)
}

var (
	setUp  sync.Once
	usable bool
)

// host is the bed's own cluster, with the operator installed.
func host(t testing.TB) (testbed.Bed, harness.Cluster) {
	t.Helper()
	if notIsolated != nil {
		harness.Lacks(t, notIsolated.Error())
	}
	bed, up := testbed.Current()
	cluster := harness.Cluster{T: t, Kubeconfig: bed.Kubeconfig()}
	setUp.Do(func() {
		if !up {
			harness.Must(t, bed.Up(harness.Build(t, "cmd/garboard")))
		}
		restrictedNamespace(cluster, install.DefaultNamespace)
		cluster.Garboard("install", "--image", testbed.GarboardImage).OK()
		usable = true
	})
	if !usable {
		t.Fatal("the bed did not come up")
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(cluster.Kubectl("get", "nodes,controlplanes,pods,pdb,pvc", "-A", "-o", "wide"))
			t.Log(cluster.Kubectl("logs", "-n", install.DefaultNamespace,
				"-l", "app.kubernetes.io/name=garboard-operator", "--tail=40"))
			t.Log(planeLogs(cluster))
		}
	})
	return bed, cluster
}

// restrictedNamespace refuses any pod that does not meet the restricted Pod Security level.
func restrictedNamespace(cluster harness.Cluster, name string) {
	cluster.T.Helper()
	cluster.Apply(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}",
		name, "pod-security.kubernetes.io/enforce: restricted")).OK()
}

// withoutOperator stops the installed operator until the test ends.
func withoutOperator(t *testing.T, cluster harness.Cluster) {
	scale := func(replicas string) {
		cluster.Garboard("install", "--image", testbed.GarboardImage, "--replicas", replicas).OK()
	}
	t.Cleanup(func() { scale("2") })
	scale("0")
	harness.Eventually(t, func() error {
		return cluster.Kubectl("get", "pods", "-n", install.DefaultNamespace).Err("No resources found")
	})
}

// planeLogs returns the last lines of the members and API servers of every plane.
func planeLogs(host harness.Cluster) harness.Result {
	return host.Kubectl("logs", "-n", namespace, "-l", "garboard.dev/part in (etcd,apiserver)",
		"--all-containers", "--prefix", "--ignore-errors", "--tail=20")
}
