//go:build e2e

package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/drain"
	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/internal/guard"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

const stockEtcdImage = testbed.Registry + "/etcd:stock"

// staticEtcd is three stock members as kubeadm lays them out, under a QuorumGuard.
type staticEtcd struct {
	space
	t     *testing.T
	bed   testbed.Bed
	nodes []testbed.Node
}

func (e staticEtcd) manifest(node testbed.Node) string {
	var peers []string
	for _, peer := range e.nodes {
		peers = append(peers, fmt.Sprintf("%s=http://%s:2380", peer.Name(), peer.Address()))
	}
	return fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: etcd, namespace: kube-system, labels: {component: etcd, tier: control-plane}}
spec:
  hostNetwork: true
  volumes: [{name: data, hostPath: {path: /var/lib/etcd, type: DirectoryOrCreate}}]
  containers:
  - name: etcd
    image: %s
    securityContext: {runAsUser: 0}
    volumeMounts: [{name: data, mountPath: /var/lib/etcd}]
    readinessProbe: {httpGet: {host: 127.0.0.1, path: /readyz, port: 2381}, periodSeconds: 1}
    args: [--name=%s, --data-dir=/var/lib/etcd, "--listen-metrics-urls=http://127.0.0.1:2381", "--initial-cluster=%s",
      "--listen-client-urls=http://%s:2379", "--advertise-client-urls=http://%[4]s:2379",
      "--listen-peer-urls=http://%[4]s:2380", "--initial-advertise-peer-urls=http://%[4]s:2380"]
`, stockEtcdImage, node.Name(), strings.Join(peers, ","), node.Address())
}

func newStaticEtcd(t *testing.T) staticEtcd {
	bed, cluster := host(t)
	e := staticEtcd{space: space{cluster, "kube-system"}, t: t, bed: bed, nodes: bed.First(3)}
	harness.Must(t, bed.Distribute(stockEtcdImage, harness.Build(t, "test/stocketcd"), e.nodes...))
	for _, node := range e.nodes {
		harness.Must(t, node.SetStaticPod("etcd", e.manifest(node)))
	}
	t.Cleanup(func() {
		for _, node := range e.nodes {
			harness.Must(t, node.SetStaticPod("etcd", ""))
		}
		uncordonAll(cluster)
		e.kubectl("delete", "quorumguards", "--all")
		e.await("No resources found", "get", "pods", "-l", "component=etcd")
	})
	e.guard()
	return e
}

func (e staticEtcd) guard() {
	e.apply("{apiVersion: garboard.dev/v1alpha1, kind: QuorumGuard, metadata: {name: etcd}}")
	e.awaitGuards(3)
}

// awaitGuards waits until the status and the budget both count so many ready.
func (e staticEtcd) awaitGuards(ready int) {
	e.t.Helper()
	e.await(fmt.Sprintf("%d/3 2 2 %[1]d", ready), "get", "quorumguard/etcd", "pdb/etcd-guard", "-o",
		"jsonpath={.items[0].status.ready} {.items[0].status.minAvailable} "+
			"{.items[1].spec.minAvailable} {.items[1].status.currentHealthy}")
}

func (e staticEtcd) kubectlDrain(node, timeout string) harness.Result {
	return e.Kubectl("drain", node, "--pod-selector", guard.Label, "--timeout="+timeout)
}

// watchGuards fails the test if a node ever has two. It returns how many have been made or removed so far.
func (e staticEtcd) watchGuards() (comingsAndGoings func() int) {
	changes, err := e.Client().Watch(context.Background(), &corev1.PodList{},
		client.InNamespace(e.name), client.HasLabels{guard.Label})
	harness.Must(e.t, err)
	var (
		watching sync.WaitGroup
		count    atomic.Int64
	)
	e.t.Cleanup(func() { changes.Stop(); watching.Wait() })
	watching.Go(func() {
		onNode := map[string]int{}
		for change := range changes.ResultChan() {
			if pod, isPod := change.Object.(*corev1.Pod); isPod && change.Type != watch.Modified {
				count.Add(1)
				switch change.Type {
				case watch.Added:
					onNode[pod.Spec.NodeName]++
				case watch.Deleted:
					onNode[pod.Spec.NodeName]--
				}
				if onNode[pod.Spec.NodeName] > 1 || pod.Spec.NodeName == drained {
					e.t.Errorf("%s has %d guards", pod.Spec.NodeName, onNode[pod.Spec.NodeName])
				}
			}
		}
	})
	return func() int { return int(count.Load()) }
}

func TestAQuorumOfStaticPodsIsGuarded(t *testing.T) {
	e := newStaticEtcd(t)
	comingsAndGoings := e.watchGuards()
	for _, stage := range []struct {
		name string
		run  func(staticEtcd)
	}{
		{"churn", staticEtcd.churn},
		{"kubectl", staticEtcd.kubectlDrains},
		{"image", func(e staticEtcd) { e.changeImage(comingsAndGoings) }},
		{"rolling", staticEtcd.rollingMaintenance},
		{"removal", staticEtcd.removal},
	} {
		if !t.Run(stage.name, func(t *testing.T) {
			e := e
			e.t, e.Cluster = t, e.In(t)
			stage.run(e)
		}) {
			return
		}
	}
}

func (e staticEtcd) churn() {
	random := rand.New(rand.NewPCG(4, 4))
	for range 20 {
		cordoned, hit := e.nodes[random.IntN(3)].Name(), e.nodes[random.IntN(3)].Name()
		e.Kubectl("cordon", cordoned).OK()
		e.kubectl("delete", "pod", "etcd-guard-"+hit, "--ignore-not-found", "--wait=false").OK()
		if random.IntN(2) == 0 {
			e.kubectl("delete", "pod", "etcd-guard-"+cordoned, "--ignore-not-found", "--force").OK()
		}
		e.Kubectl("uncordon", cordoned).OK()
		e.await("etcd-guard-"+cordoned, "get", "pod", "etcd-guard-"+cordoned)
	}
	e.awaitGuards(3)
}

func (e staticEtcd) kubectlDrains() {
	e.kubectlDrain("node-1", "1m").OK("evicted")
	e.kubectlDrain("node-2", "2s").Exits(1, "disruption budget")
	e.kubectl("get", "pod/etcd-guard-node-1").Exits(1, "NotFound")
	uncordonAll(e.Cluster)
	e.awaitGuards(3)

	e.t.Log("With one member stopped, only its own node may go.")
	harness.Must(e.t, e.nodes[2].SetStaticPod("etcd", ""))
	e.awaitGuards(2)
	e.await("MemberMissing", "get", "quorumguard/etcd")
	e.kubectlDrain("node-1", "2s").Exits(1, "disruption budget")
	e.kubectlDrain("node-2", "2s").Exits(1, "disruption budget")
	wantVerdict(e.t, e.Garboard("drain", "node-1", "--fail-fast", "-o", "json"),
		v1alpha1.Blocked, classify.QuorumAtRisk, "the member on node-3 is out")
	e.kubectlDrain("node-3", "1m").OK("evicted")
	harness.Must(e.t, e.nodes[2].SetStaticPod("etcd", e.manifest(e.nodes[2])))
	uncordonAll(e.Cluster)
	e.awaitGuards(3)
}

func (e staticEtcd) changeImage(comingsAndGoings func() int) {
	const other = testbed.Registry + "/garboard:other"
	for _, node := range e.bed.First(testbed.Nodes) {
		tag := node.Command("ctr", "--namespace", "k8s.io", "images", "tag", "--force", testbed.GarboardImage, other)
		harness.Run(e.t, tag).OK()
	}
	before := comingsAndGoings()
	e.Garboard("install", "--image", other).OK()
	images := "jsonpath={range .items[*]}{.spec.containers[0].image} {end}"
	e.await(strings.Repeat(other+" ", 3), "get", "pods", "-l", guard.Label, "-o", images)
	e.kubectl("wait", "quorumguard/etcd", "--for=condition=Progressing=false", "--timeout=2m").OK()
	e.awaitGuards(3)
	if comingsAndGoings() != before {
		e.t.Error("a node was without its guard")
	}
}

// keepWriting fails the test if etcd takes no write for longer than a few elections.
func (e staticEtcd) keepWriting() {
	config := clientv3.Config{Logger: zap.NewNop()}
	for _, node := range e.nodes {
		config.Endpoints = append(config.Endpoints, node.Address()+":2379")
	}
	etcd, err := clientv3.New(config)
	harness.Must(e.t, err)
	var writing sync.WaitGroup
	e.t.Cleanup(func() { writing.Wait(); etcd.Close() })
	writing.Go(func() {
		for failures := 0; e.t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			_, err := etcd.Put(ctx, "k", "v")
			cancel()
			if err == nil {
				failures = 0
				continue
			}
			failures++
			if failures == 6 {
				e.t.Errorf("etcd has lost its quorum: %v", err)
			}
		}
	})
}

func (e staticEtcd) rollingMaintenance() {
	e.keepWriting()
	// The work takes the member down, and returns while it still is. It fails if another is down, and once on node-2.
	log, work := harness.File(e.t, "log", ""), `
for member in 11 12 13; do busybox wget -qO- "http://10.200.0.$member:2379/readyz" || exit 9; done
echo "$NODE" >> "$0"
if [ "$NODE" = node-2 ] && [ ! -e "$0.failed" ]; then touch "$0.failed"; exit 7; fi
member=$(cat "$0.$NODE")
kill -STOP "$member"
(sleep 8; kill -CONT "$member") > /dev/null 2>&1 &`
	for _, node := range e.nodes {
		pid, _, err := e.bed.Process("--name=" + node.Name())
		harness.Must(e.t, errors.Join(err, os.WriteFile(log+"."+node.Name(), fmt.Append(nil, pid), 0o600)))
	}
	rolling := []string{
		"drain", "node-1", "node-2", "node-3", "--timeout=2m", "-o", "json", "--", "sh", "-c", work, log,
	}
	stopped := harness.Decode[drain.Report](e.Garboard(rolling...).Exits(1, "exit status 7", "stopped at node-2"))
	wantCordoned(e.Cluster, "node-2")
	wantVerdict(e.t, e.Garboard("drain", "node-3", "--dry-run", "-o", "json"), v1alpha1.Blocked, classify.QuorumTurn)

	resumed := harness.Decode[drain.Report](e.Garboard(rolling...).OK())
	worked, err := os.ReadFile(log)
	got := fmt.Sprint(stopped.NotStarted, resumed.AlreadyDone, strings.Fields(string(worked)), err)
	if got != "[node-3] [node-1] [node-1 node-2 node-2 node-3] <nil>" {
		e.t.Errorf("not started, resumed after, and worked on: %s", got)
	}
	wantCordoned(e.Cluster)
	left := e.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.annotations}").OK().Stdout
	if strings.Contains(left, `"garboard.dev/`) {
		e.t.Errorf("the nodes keep %s", left)
	}
	e.awaitGuards(3)
}

func (e staticEtcd) removal() {
	nothingLeft := func() {
		e.t.Helper()
		e.await("No resources found", "get", "pods,pdb,configmaps", "-l", guard.Label)
	}
	e.t.Log("What a newer operator has made and recorded goes.")
	uid := e.kubectl("get", "quorumguard/etcd", "-o", "jsonpath={.metadata.uid}").OK().Stdout
	role := `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole,
  metadata: {name: "garboard:prune:configmaps", labels: {garboard.dev/installed: prune}},
  rules: [{apiGroups: [""], resources: [configmaps], verbs: [list, delete]}]}`
	novelty := fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: novelty, labels: {%s: etcd},
  ownerReferences: [{apiVersion: garboard.dev/v1alpha1, kind: QuorumGuard, name: etcd, uid: %s, controller: true}]}}`,
		guard.Label, uid)
	e.apply(role, novelty)
	recorded := `[{"op": "add", "path": "/status/inventory/-", "value": {"group": "", "kind": "ConfigMap"}}]`
	e.kubectl("patch", "quorumguard/etcd", "--subresource=status", "--type=json", "-p", recorded).OK()
	e.await("No resources found", "get", "configmaps", "-l", guard.Label)

	e.t.Log("So does everything, when the operator has no guard any more, and when it is uninstalled.")
	withoutGuard := []string{"install", "--image", testbed.GarboardImage, "--components=controlplane"}
	for _, command := range [][]string{withoutGuard, {"uninstall"}} {
		e.Garboard(command...).OK("removed QuorumGuard etcd")
		nothingLeft()
		e.Kubectl("wait", "crd/quorumguards.garboard.dev", "--for=delete", "--timeout=1m").OK()
		e.Garboard("install", "--image", testbed.GarboardImage).OK()
		e.guard()
	}
	e.kubectl("delete", "quorumguard/etcd").OK()
	nothingLeft()

	e.t.Log("With no guard, members still go one at a time, and a turn ends with its cordon.")
	e.Garboard("drain", "node-1").OK("has its quorum's turn")
	wantVerdict(e.t, e.Garboard("drain", "node-2", "--timeout=2s", "-o", "json"), v1alpha1.Blocked, classify.QuorumTurn)
	uncordonAll(e.Cluster)
	e.Kubectl("cordon", "node-1").OK()
	e.Garboard("drain", "node-2").OK("has its quorum's turn")
}
