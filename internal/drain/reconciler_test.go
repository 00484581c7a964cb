package drain

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

var drainKey = client.ObjectKey{Name: "d"}

// newReconciler makes one for a cluster with a single NodeDrain.
func newReconciler(t *testing.T, server *clustertest.Server, spec v1alpha1.NodeDrainSpec) *reconciler {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	object := &v1alpha1.NodeDrain{
		ObjectMeta: metav1.ObjectMeta{Name: drainKey.Name, UID: "uid", Generation: 1}, Spec: spec,
	}
	api := fake.NewClientBuilder().WithScheme(scheme).WithObjects(object).WithStatusSubresource(object).Build()
	return &reconciler{
		Client: api, live: api, cluster: server.Client, events: &events.FakeRecorder{},
		life: limited(t), engines: map[string]*engine{},
	}
}

// settle reconciles the NodeDrain and waits for its engine. It returns nil if the object has gone.
func settle(t *testing.T, c *reconciler) *v1alpha1.NodeDrain {
	t.Helper()
	if _, err := c.Reconcile(t.Context(), reconcile.Request{NamespacedName: drainKey}); err != nil {
		t.Fatal(err)
	}
	if running := c.engines[drainKey.Name]; running != nil {
		<-running.ended
	}
	object := &v1alpha1.NodeDrain{}
	err := c.Get(t.Context(), drainKey, object)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func TestANodeDrainIsAdvisedInFields(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spec           v1alpha1.NodeDrainSpec
		objects        string
		reason, advice string
		drained        bool
	}{
		"for a blocker": {
			spec:    v1alpha1.NodeDrainSpec{Node: "n1"},
			objects: "Pod shop/bare on:n1",
			reason:  "BarePod", advice: "`force: true`",
		},
		"for a leftover": {
			spec:    v1alpha1.NodeDrainSpec{Node: "n1", SkipWaitForDeleteSeconds: 30},
			objects: heldPod,
			reason:  "DrainedWithLeftovers", advice: "`removeFinalizers: [a.test/keep], consentFor: [shop/held]`",
			drained: true,
		},
		"for an unknown node": {
			spec:   v1alpha1.NodeDrainSpec{Node: "n9"},
			reason: "CannotBegin", advice: "change this NodeDrain's spec",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := clustertest.Serve(t, twoNodes+test.objects)
			status := settle(t, newReconciler(t, server, test.spec)).Status
			drained := meta.FindStatusCondition(status.Conditions, conditionDrained)
			if drained.Reason != test.reason || test.drained != (drained.Status == metav1.ConditionTrue) {
				t.Errorf("the condition is %+v", drained)
			}
			if !meta.IsStatusConditionFalse(status.Conditions, v1alpha1.Progressing) {
				t.Errorf("it still progresses: %+v", status.Conditions)
			}
			if next := append(status.Blockers, status.Leftovers...)[0].NextStep; !strings.Contains(next, test.advice) {
				t.Errorf("the next step is %q, want %s in it", next, test.advice)
			}
		})
	}
}

func TestTheLifeOfANodeDrain(t *testing.T) {
	t.Parallel()
	server := clustertest.Serve(t, twoNodes+webPod+"Pod shop/bare on:n1")
	c := newReconciler(t, server, v1alpha1.NodeDrainSpec{Node: "n1"})
	settle(t, c)
	wantCordoned(t, server, "n1")

	// A new operator does not repeat a drain that has its verdict.
	c.engines = map[string]*engine{}
	object := settle(t, c)
	if len(c.engines) > 0 || object.Status.Verdict != v1alpha1.Blocked {
		t.Fatalf("%d engines were started, and the verdict is %q", len(c.engines), object.Status.Verdict)
	}

	// A change to the spec drains again.
	object.Spec.Force = true
	object.Generation++
	if err := c.Update(t.Context(), object); err != nil {
		t.Fatal(err)
	}
	object = settle(t, c)
	if object.Status.Verdict != v1alpha1.Drained || len(object.Status.Evicted) != 2 {
		t.Fatalf("the status is %+v", object.Status)
	}

	if err := c.Delete(t.Context(), object); err != nil {
		t.Fatal(err)
	}
	if left := settle(t, c); left != nil {
		t.Errorf("the NodeDrain is held by %v", left.Finalizers)
	}
	wantCordoned(t, server)
}
