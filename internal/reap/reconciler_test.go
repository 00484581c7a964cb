package reap

import (
	"net/http"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

// policyTest is a reconciler for a cluster with two finished pods and a single ReapPolicy.
type policyTest struct {
	*reconciler
	t        *testing.T
	server   *clustertest.Server
	policy   *v1alpha1.ReapPolicy
	registry *prometheus.Registry
}

func newPolicyTest(t *testing.T, spec v1alpha1.ReapPolicySpec) policyTest {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	p := policyTest{
		t:        t,
		server:   clustertest.Serve(t, finishedPods("p", "q")),
		policy:   &v1alpha1.ReapPolicy{ObjectMeta: metav1.ObjectMeta{Name: "all", UID: "uid", Generation: 1}},
		registry: prometheus.NewRegistry(),
	}
	// The API server would fill these in.
	spec.MinAge, spec.Interval = &metav1.Duration{}, &metav1.Duration{}
	p.policy.Spec = spec
	api := fake.NewClientBuilder().WithScheme(scheme).WithObjects(p.policy).WithStatusSubresource(p.policy).Build()
	p.reconciler = &reconciler{
		Client: api, live: api, cluster: p.server.Client, events: &events.FakeRecorder{},
		gauges: newGauges(p.registry), reapers: map[string]*Reaper{},
	}
	return p
}

// pass reconciles once, and reads the policy again.
func (p policyTest) pass() {
	p.t.Helper()
	key := client.ObjectKeyFromObject(p.policy)
	if _, err := p.Reconcile(p.t.Context(), reconcile.Request{NamespacedName: key}); err != nil {
		p.t.Fatal(err)
	}
	if err := p.Get(p.t.Context(), key, p.policy); client.IgnoreNotFound(err) != nil {
		p.t.Fatal(err)
	}
}

func (p policyTest) reason(condition string) string {
	if found := meta.FindStatusCondition(p.policy.Status.Conditions, condition); found != nil {
		return found.Reason
	}
	return ""
}

func TestAPolicysStatus(t *testing.T) {
	t.Parallel()
	type spec = v1alpha1.ReapPolicySpec
	apply := spec{Mode: v1alpha1.Apply}
	for name, test := range map[string]struct {
		spec            spec
		intercept       func(clustertest.Call) error
		clean, degraded string
		removed         int64
	}{
		"reporting removes nothing": {clean: "LeftoversFound", degraded: "AsSpecified"},
		"applying removes all":      {spec: apply, clean: "NothingLeft", degraded: "AsSpecified", removed: 2},
		"a cap leaves some": {
			spec:  spec{Mode: v1alpha1.Apply, MaxRemovals: new(int32(1))},
			clean: "LeftoversFound", degraded: "AsSpecified", removed: 1,
		},
		"a removal fails": {
			spec: apply, intercept: refusing("delete pods p", http.StatusForbidden, "no"),
			clean: "LeftoversFound", degraded: "RemovalFailed", removed: 1,
		},
		"a permission is missing": {
			spec: apply, intercept: refusing("list jobs", http.StatusForbidden, "no"),
			clean: "CannotObserve", degraded: "CannotObserve",
		},
		"the API server is down": {
			spec: apply, intercept: refusing("list pods", http.StatusBadGateway, "down"), degraded: "CannotObserve",
		},
		"the selector is invalid": {
			spec: spec{Mode: v1alpha1.Apply, ReapFilter: v1alpha1.ReapFilter{Selector: "!!"}}, degraded: "InvalidSpec",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPolicyTest(t, test.spec)
			p.server.Intercept(test.intercept)
			p.pass()
			if p.reason(conditionClean) != test.clean || p.reason(v1alpha1.Degraded) != test.degraded {
				t.Errorf("the conditions are %+v", p.policy.Status.Conditions)
			}
			gone := int64(2 - p.server.Snapshot().Count(cluster.Pod))
			if p.policy.Status.Removed != test.removed || gone != test.removed {
				t.Errorf("%d pods have gone, and the status says %d", gone, p.policy.Status.Removed)
			}
		})
	}
}

func TestAPolicyThatChangesDuringTheLookRemovesNothing(t *testing.T) {
	t.Parallel()
	p := newPolicyTest(t, v1alpha1.ReapPolicySpec{Mode: v1alpha1.Apply})
	changed := p.policy.DeepCopy()
	changed.Generation++
	p.server.Intercept(func(c clustertest.Call) error {
		if c.String() == "list pods" {
			return p.Update(t.Context(), changed)
		}
		return nil
	})
	p.pass()
	if writes := p.server.Writes(); len(writes) > 0 || p.policy.Status.Leftovers != 2 {
		t.Errorf("it made the calls %v, and has the status %+v", writes, p.policy.Status)
	}
}

func TestADeletedPolicyLeavesNoMetrics(t *testing.T) {
	t.Parallel()
	p := newPolicyTest(t, v1alpha1.ReapPolicySpec{Mode: v1alpha1.Apply, MaxRemovals: new(int32(1))})
	p.pass()
	if families, err := p.registry.Gather(); err != nil || len(families) != 2 {
		t.Fatalf("want the leftovers and the removals, got %v and %v", families, err)
	}
	if err := p.Delete(t.Context(), p.policy); err != nil {
		t.Fatal(err)
	}
	p.pass()
	if families, err := p.registry.Gather(); err != nil || len(families) > 0 {
		t.Errorf("got %v and %v", families, err)
	}
}
