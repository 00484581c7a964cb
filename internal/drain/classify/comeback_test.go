package classify_test

import (
	"strings"
	"testing"

	"github.com/garboard/garboard/internal/cluster/clustertest"
	"github.com/garboard/garboard/internal/drain/classify"
)

func TestANodeIsBackOnlyOnFreshEvidence(t *testing.T) {
	member := func(node, container, ready string) string {
		return "\nPod kube-system/etcd-" + node + " component=etcd on:" + node +
			" {metadata: {annotations: {kubernetes.io/config.mirror: x}}, status: {phase: Running," +
			" conditions: [{type: Ready, status: '" + ready + "'}]," +
			" containerStatuses: [{containerID: " + container + "}]}}"
	}
	const (
		heard    = "\nLease kube-node-lease/n1 {metadata: {resourceVersion: '2'}}"
		rebooted = "\nNode n1 {status: {nodeInfo: {bootID: second}}}"
	)
	before := "Node n1\nNode n2\nLease kube-node-lease/n1 {metadata: {resourceVersion: '1'}}" +
		member("n1", "old", "True") + member("n2", "old", "True")
	for name, test := range map[string]struct{ changes, lacks string }{
		"a silent kubelet":       {"", "has not been heard"},
		"a node that is down":    {heard + "\nNode n1 {status: {conditions: []}}", "not Ready"},
		"a stale mirror pod":     {heard + rebooted, "has not started again"},
		"another member is out":  {heard + member("n2", "old", "False"), "on n2 is out"},
		"back without a reboot":  {heard, ""},
		"back with a new member": {heard + rebooted + member("n1", "new", "True"), ""},
	} {
		comeback := classify.Comeback{Before: clustertest.Parse(t, before)}
		comeback.Lacks(comeback.Before, "n1")
		got := comeback.Lacks(clustertest.Parse(t, before+test.changes), "n1")
		if !strings.Contains(got, test.lacks) || test.lacks == "" && got != "" {
			t.Errorf("%s: it lacks %q, want %q", name, got, test.lacks)
		}
	}
}
