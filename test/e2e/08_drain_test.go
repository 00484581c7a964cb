//go:build e2e

package e2e_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/test/harness"
)

func heldSpace(t *testing.T, name string) space {
	_, cluster := host(t)
	t.Cleanup(func() { uncordonAll(cluster) })
	s := newSpace(cluster, name)
	s.apply(s.workload("Deployment", 1, podSpec("", preferring(drained))), budget("app", "minAvailable: 1"))
	s.awaitReady(1)
	return s
}

func TestADrainCordonsOnlyWhatItCanAndUndoesOnlyItsOwn(t *testing.T) {
	s := heldSpace(t, "own")
	s.Garboard("drain", drained, "node-99").Refuses(`no node "node-99"`)
	s.Kubectl("create", "clusterrole", "half", "--verb=get,list,watch,patch", "--resource=nodes,pods").OK()
	s.Kubectl("create", "clusterrolebinding", "half", "--clusterrole=half", "--user=half").OK()
	t.Cleanup(func() { s.Kubectl("delete", "clusterrole/half", "clusterrolebinding/half").OK() })
	harness.Eventually(t, func() error { return s.drain(drained, "--as=half").Ended(2, "create pods/eviction in own") })
	wantVerdict(t, s.drain(drained, "--dry-run"), v1alpha1.Blocked, classify.SingleReplica)
	wantCordoned(s.Cluster)

	t.Log("Ctrl-C undoes our cordon, and not an admin's.")
	s.Kubectl("cordon", "node-3").OK()
	running := s.StartGarboard(s.drainArgs(drained, "node-3")...)
	running.Await(classify.SingleReplica)
	harness.Must(t, running.Cmd.Process.Signal(syscall.SIGINT))
	running.Wait().Exits(1, "cancelled")
	wantCordoned(s.Cluster, "node-3")

	t.Log("It does not fight whoever uncordons.")
	running = s.StartGarboard(s.drainArgs(drained)...)
	running.Await(classify.SingleReplica)
	uncordonAll(s.Cluster)
	running.Wait().Exits(1, classify.Uncordoned)
	wantCordoned(s.Cluster)
}

func TestADrainRidesOutAnAPIServerRestartAndSeesALatePod(t *testing.T) {
	s := heldSpace(t, "restart")
	bed, _ := host(t)
	running := s.StartGarboard(s.drainArgs(drained, "--force")...)
	running.Await(classify.SingleReplica)
	m := &harness.Machine{T: t, Program: harness.Build(t, "cmd/garboard"), Env: bed.Env()}
	m.Garboard("down", "host").OK()
	running.Await(classify.APIUnavailable)
	m.Garboard("up", "host").OK()
	s.apply(s.pod("late", "", podSpec("", "nodeName: "+drained+",")))
	s.kubectl("delete", "pdb/app").OK()
	wantVerdict(t, running.Wait(), v1alpha1.Drained, "", "evicted restart/late")
}

func TestANodeDrainHasTheVerdictAsItsStatus(t *testing.T) {
	s := heldSpace(t, "declared")
	request := func(name, spec string) harness.Result {
		return s.Apply("---\n{apiVersion: garboard.dev/v1alpha1, kind: NodeDrain, " +
			"metadata: {name: " + name + "}, spec: {" + spec + "}}")
	}
	t.Cleanup(func() { s.Kubectl("delete", "nodedrains", "--all").OK() })
	request("bad", "node: node-1, timeout: soon").Exits(1, "spec.timeout")
	request("unknown", "node: node-99").OK()
	s.Await(classify.CannotBegin, "get", "nodedrain/unknown")

	request("first", "node: node-4, podSelector: case=declared, failFast: true").OK()
	s.Await("Blocked   SingleReplica", "get", "nodedrain/first")
	s.Garboard("uninstall").Exits(1, "NodeDrain")

	t.Log("The cordon stays while either of two wants it.")
	request("second", "node: node-4, podSelector: case=declared").OK()
	s.Await(classify.SingleReplica, "get", "nodedrain/second")
	s.Kubectl("delete", "nodedrain/first").OK()
	wantCordoned(s.Cluster, drained)

	t.Log("The next operator goes on, with the same deadline.")
	began := []string{"get", "nodedrain/second", "-o", "jsonpath={.status.startedAt}"}
	before := s.Kubectl(began...).OK().Stdout
	s.Kubectl("delete", "pods", "--all", "-n", install.DefaultNamespace).OK()
	s.kubectl("scale", "deployment/app", "--replicas=2").OK()
	s.Kubectl("wait", "nodedrain/second", "--for=condition=Drained", "--timeout=2m").OK()
	described := s.Kubectl("describe", "nodedrain/second").OK().Stdout
	if s.Kubectl(began...).OK().Stdout != before || !strings.Contains(described, "evicted declared/app-") {
		t.Errorf("it began at %s, and is now %s", before, s.Kubectl("describe", "nodedrain/second"))
	}
	s.Kubectl("delete", "nodedrain/second").OK()
	wantCordoned(s.Cluster)
}
