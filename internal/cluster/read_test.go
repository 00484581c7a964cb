package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

const threePods = `
Node n1
Pod a/p app=web on:n1
Pod a/q on:n2
Pod b/r on:n1
`

func keys(pods []*corev1.Pod) string {
	var all []string
	for _, pod := range pods {
		all = append(all, cluster.Key(pod))
	}
	return fmt.Sprint(all)
}

func refuseAll(code int) func(clustertest.Call) error {
	return func(clustertest.Call) error { return clustertest.Refusal(code, "refused") }
}

func TestAReadingKnowsWhatItHasNotSeen(t *testing.T) {
	type scope = cluster.Scope
	for name, test := range map[string]struct {
		scope   scope
		refusal int
		pods    string
		// absent is whether the pod a/none is known not to exist.
		absent, lacking, unserved, fails bool
	}{
		"all pods":              {pods: "[a/p a/q b/r]", absent: true},
		"its namespace":         {scope: scope{Namespace: "a"}, pods: "[a/p a/q]", absent: true},
		"another namespace":     {scope: scope{Namespace: "b"}, pods: "[b/r]"},
		"a label selector":      {scope: scope{Labels: "app=web"}, pods: "[a/p]"},
		"a field selector":      {scope: scope{Fields: "spec.nodeName=n1"}, pods: "[a/p b/r]"},
		"its name":              {scope: scope{Namespace: "a", Name: "none"}, pods: "[]", absent: true},
		"another name":          {scope: scope{Namespace: "a", Name: "p"}, pods: "[a/p]"},
		"a name that is a path": {scope: scope{Namespace: "a", Name: "../pods/p"}, pods: "[]"},
		"no permission":         {refusal: http.StatusForbidden, pods: "[]", lacking: true},
		"no needed permission": {
			scope: scope{Needed: true}, refusal: http.StatusForbidden, pods: "[]", lacking: true, fails: true,
		},
		"no such kind": {refusal: http.StatusNotFound, pods: "[]", lacking: true, unserved: true},
		"an outage":    {refusal: http.StatusBadGateway, pods: "[]", lacking: true, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			server := clustertest.Serve(t, threePods)
			server.Client.PageSize = 2
			if test.refusal != 0 {
				server.Intercept(refuseAll(test.refusal))
			}
			test.scope.Kind = cluster.Pod
			r := server.Client.NewReading()
			if err := r.Read(t.Context(), test.scope); test.fails != (err != nil) {
				t.Errorf("the read ended with %v", err)
			}
			if got := keys(r.Pods.All()); got != test.pods {
				t.Errorf("it holds %s, want %s", got, test.pods)
			}
			if got := r.Pods.Absent("a", "none"); got != test.absent {
				t.Errorf("a/none is known to be absent: %t", got)
			}
			if test.lacking != (r.Pods.Lacking != "") || test.unserved != r.Pods.Unserved {
				t.Errorf("the coverage is %+v", r.Pods.Coverage)
			}
		})
	}
}

func TestAListThatBreaksOffCountsForNothing(t *testing.T) {
	server := clustertest.Serve(t, threePods)
	server.Client.PageSize = 1
	server.Intercept(func(clustertest.Call) error {
		if len(server.Calls("list")) == 2 {
			return clustertest.Refusal(http.StatusGone, "the continue token has expired")
		}
		return nil
	})
	r := server.Client.NewReading()
	err := r.Read(t.Context(), cluster.Scope{Kind: cluster.Pod})
	if err == nil || r.Count(cluster.Pod) > 0 || r.Pods.Any() {
		t.Errorf("got %v and %s", err, keys(r.Pods.All()))
	}
}

func TestReadAllFollowsReferencesAndReadsEachScopeOnce(t *testing.T) {
	server := clustertest.Serve(t, threePods)
	r := server.Client.NewReading()
	err := r.ReadAll(t.Context(), func(s *cluster.Snapshot) []cluster.Scope {
		scopes := []cluster.Scope{{Kind: cluster.Pod}}
		for _, pod := range s.Pods.All() {
			scopes = append(scopes, cluster.Scope{Kind: cluster.Node, Name: pod.Spec.NodeName})
		}
		return scopes
	})
	if err != nil || !r.Holds(cluster.Node, "", "n1") || !r.Nodes.Absent("", "n2") {
		t.Errorf("got %v and the nodes %v", err, r.Nodes.All())
	}
	if calls := server.Calls("list", "get"); len(calls) != 3 {
		t.Errorf("the calls are %v", calls)
	}
}

func TestACustomResourceIsDecodedAndTrimmed(t *testing.T) {
	server := clustertest.Serve(t, "IPPool k/one {spec: {range: 10.0.0.0/24}}\nIPPool k/two a=b")
	server.Client.PageSize = 1
	r := server.Client.NewReading()
	r.Trim = func(object metav1.Object) { object.SetLabels(nil) }
	if err := r.Read(t.Context(), cluster.Scope{Kind: cluster.Pool}); err != nil {
		t.Fatal(err)
	}
	if pools := r.Pools.All(); len(pools) != 2 || pools[0].Spec.Range != "10.0.0.0/24" || pools[1].Labels != nil {
		t.Errorf("got %+v", pools)
	}
}

func TestFollowBringsASnapshotUpToDate(t *testing.T) {
	server := clustertest.Serve(t, threePods)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	r := server.Client.NewReading()
	scopes := []cluster.Scope{{Kind: cluster.Pod, Fields: "spec.nodeName=n1"}, {Kind: cluster.Node, Name: "n1"}}
	if err := r.Read(ctx, scopes...); err != nil {
		t.Fatal(err)
	}
	if got := keys(r.PodsOn("n1")); got != "[a/p b/r]" {
		t.Fatalf("the node has %s", got)
	}
	// These changes fall between the read and the watch.
	server.Remove(cluster.Pod, "a", "p")
	server.Put("Pod a/late on:n1\nNode n1 {spec: {unschedulable: true}}")
	changes := r.Follow(ctx, scopes...)
	for range 3 {
		select {
		case change := <-changes:
			r.Apply(change)
		case <-ctx.Done():
			t.Fatal("a change was not seen")
		}
	}
	got := keys(r.PodsOn("n1"))
	if got != "[a/late b/r]" || !r.Pods.Absent("a", "p") || !r.Nodes.Get("", "n1").Spec.Unschedulable {
		t.Errorf("the node has %s, and is %+v", got, r.Nodes.Get("", "n1").Spec)
	}

	server.Intercept(refuseAll(http.StatusGone))
	if r.Apply(<-r.Follow(ctx, scopes[0])) {
		t.Error("a watch that failed does not ask for another read")
	}
}

func TestRemoveFinalizers(t *testing.T) {
	server := clustertest.Serve(t, "Pod a/p {metadata: {finalizers: [a.test/x, a.test/y]}}")
	stale := server.Snapshot().Pods.Get("a", "p")
	pod, err := server.Client.RemoveFinalizers(t.Context(), stale, "a.test/x")
	if err != nil || !slices.Equal(pod.Finalizers, []string{"a.test/y"}) {
		t.Fatalf("got %v and %v", pod.Finalizers, err)
	}
	if _, err := server.Client.RemoveFinalizers(t.Context(), stale, "a.test/y"); err == nil {
		t.Error("a stale copy has put a finalizer back")
	}
}
