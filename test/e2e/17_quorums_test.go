//go:build e2e

package e2e_test

import (
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/test/harness"
)

func TestAGuardFollowsAQuorumThatSurgesAndShrinks(t *testing.T) {
	e := newStaticEtcd(t)
	etcd, err := clientv3.NewFromURL("http://" + e.nodes[0].Address() + ":2379")
	harness.Must(t, err)
	defer etcd.Close()

	grown, fourth := e, e.bed.Node(4)
	grown.nodes = e.bed.First(4)
	harness.Must(t, e.bed.Distribute(stockEtcdImage, harness.Build(t, "test/stocketcd"), fourth))
	var added *clientv3.MemberAddResponse
	harness.Eventually(t, func() error {
		added, err = etcd.MemberAdd(t.Context(), []string{"http://" + fourth.Address() + ":2380"})
		return err
	})
	joining := strings.Replace(grown.manifest(fourth), "args: [", "args: [--initial-cluster-state=existing, ", 1)
	harness.Must(t, fourth.SetStaticPod("etcd", joining))
	t.Cleanup(func() { harness.Must(t, fourth.SetStaticPod("etcd", "")) })
	e.await("4/4", "get", "quorumguard/etcd")

	harness.Eventually(t, func() error {
		_, err := etcd.MemberRemove(t.Context(), added.Member.ID)
		return err
	})
	harness.Must(t, fourth.SetStaticPod("etcd", ""))
	e.awaitGuards(3)
	e.kubectlDrain("node-1", "1m").OK("evicted")
}

func TestAQuorumIsPresumedFromTheNodesLabels(t *testing.T) {
	bed, cluster := host(t)
	const label = "node-role.kubernetes.io/etcd"
	cluster.Kubectl("label", "nodes", "node-1", "node-2", "node-3", label+"=true").OK()
	t.Cleanup(func() { cluster.Kubectl("label", "nodes", "--all", label+"-").OK() })
	cluster.Garboard("drain", "node-1", "--dry-run", "--force", "--delete-emptydir-data").OK(classify.QuorumPresumed)

	harness.Must(t, bed.Node(3).PowerOff())
	t.Cleanup(func() {
		uncordonAll(cluster)
		harness.Must(t, bed.Node(3).PowerOn())
		cluster.Kubectl("wait", "node/node-3", "--for=condition=Ready", "--timeout=2m").OK()
	})
	cluster.Kubectl("wait", "node/node-3", "--for=condition=Ready=Unknown", "--timeout=2m").OK()
	refused := cluster.Garboard("drain", "node-1", "--fail-fast", "--force", "--delete-emptydir-data", "-o", "json")
	wantVerdict(t, refused, v1alpha1.Blocked, "", classify.QuorumAtRisk, "the member on node-3 is out", "presumes")
}
