package drain

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster/clustertest"
	"github.com/garboard/garboard/internal/drain/classify"
)

// testLimit ends a test that would otherwise hang.
const testLimit = 20 * time.Second

const (
	twoNodes = `
Node n1
Node n2
`
	webPod = `
ReplicaSet shop/web {spec: {replicas: 1}}
Pod shop/web-1 app=web ^ReplicaSet/web on:n1
`
	strictBudget = `
PDB shop/web {spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}},
  status: {expectedPods: 1, currentHealthy: 1, desiredHealthy: 1}}
`
)

// silent is an Observer that ignores everything.
type silent struct{}

func (silent) Did(string, string)                     {}
func (silent) Found(string, []classify.Blocker, bool) {}
func (silent) Stands(string, classify.Outcome)        {}

func newDrainer(server *clustertest.Server) *Drainer {
	discard := func(context.Context, *corev1.Pod, map[string][]byte) (string, error) { return "nowhere", nil }
	return &Drainer{Client: server.Client, Manager: CommandManager, Observer: silent{}, Evidence: discard}
}

func requestsFor(nodes ...string) (requests []Request) {
	for _, node := range nodes {
		requests = append(requests, Request{NodeDrainSpec: v1alpha1.NodeDrainSpec{Node: node}})
	}
	return requests
}

// interruptOnEviction refuses evictions, and calls interrupt at the first.
func interruptOnEviction(server *clustertest.Server, interrupt func()) {
	server.Intercept(func(c clustertest.Call) error {
		if c.Resource != "pods/eviction" {
			return nil
		}
		interrupt()
		return clustertest.Refusal(http.StatusTooManyRequests, "not now")
	})
}

func wantCordoned(t *testing.T, server *clustertest.Server, want ...string) {
	t.Helper()
	var cordoned []string
	for _, node := range server.Snapshot().Nodes.All() {
		if node.Spec.Unschedulable {
			cordoned = append(cordoned, node.Name)
		}
	}
	if !slices.Equal(cordoned, want) {
		t.Errorf("the cordoned nodes are %v, want %v", cordoned, want)
	}
}
