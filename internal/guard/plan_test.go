package guard

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

// world keeps what the plan has made, and shows it beside the nodes and members of the moment.
type world struct {
	t       *testing.T
	guard   *v1alpha1.QuorumGuard
	image   string
	members string
	budget  *policyv1.PodDisruptionBudget
	pods    map[string]*corev1.Pod
}

func mirrors(nodes ...string) (text string) {
	for _, node := range nodes {
		text += fmt.Sprintf("Node %s\nPod kube-system/etcd-%[1]s component=etcd on:%[1]s ", node)
		text += "{metadata: {annotations: {kubernetes.io/config.mirror: x}}}\n"
	}
	return text
}

func newWorld(t *testing.T, nodes ...string) *world {
	g := clustertest.Parse(t, "QuorumGuard kube-system/etcd").QuorumGuards.All()[0]
	return &world{t: t, guard: g, image: "one", members: mirrors(nodes...), pods: map[string]*corev1.Pod{}}
}

func (w *world) snapshot() *cluster.Snapshot {
	s := clustertest.Parse(w.t, w.members)
	if w.budget != nil {
		s.Add(cluster.Budget, w.budget)
	}
	for _, pod := range w.pods {
		s.Add(cluster.Pod, pod)
	}
	return s
}

// pass takes the steps of one pass, which must be these.
func (w *world) pass(want ...string) {
	w.t.Helper()
	var got []string
	s := w.snapshot()
	steps := plan(s, w.guard, w.image)
	w.guard.Status = describe(s, w.guard, w.image)
	for _, step := range steps {
		got = append(got, string(step.verb)+" "+strings.TrimPrefix(step.object.GetName(), "etcd-"))
		gone := step.verb == remove || step.verb == evict
		if budget, is := step.object.(*policyv1.PodDisruptionBudget); is {
			w.budget = budget
			if gone {
				w.budget = nil
			}
			continue
		}
		w.pods[step.object.GetName()] = step.object.(*corev1.Pod)
		if gone {
			delete(w.pods, step.object.GetName())
		}
	}
	if strings.Join(got, ", ") != strings.Join(want, ", ") {
		w.t.Fatalf("want the steps %q, got %v", want, steps)
	}
}

// run starts the containers of some guards.
func (w *world) run(ready corev1.ConditionStatus, nodes ...string) {
	for _, node := range nodes {
		pod := w.pods["etcd-guard-"+node]
		pod.Status = corev1.PodStatus{
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}},
			ContainerStatuses: []corev1.ContainerStatus{
				{Name: containerName, ContainerID: pod.Spec.Containers[0].Image},
			},
		}
	}
}

func (w *world) want(minAvailable int32, degraded string) {
	w.t.Helper()
	got := meta.FindStatusCondition(w.guard.Status.Conditions, v1alpha1.Degraded)
	if got.Reason != degraded || w.budget.Spec.MinAvailable.IntVal != minAvailable {
		w.t.Fatalf("want minAvailable %d and %s, got %s and %+v",
			minAvailable, degraded, w.budget.Spec.MinAvailable, got)
	}
}

func guarded(t *testing.T) *world {
	w := newWorld(t, "a", "b", "c")
	w.pass("create guard")
	w.pass("create guard-a", "create guard-b", "create guard-c")
	w.run(corev1.ConditionTrue, "a", "b", "c")
	w.pass()
	w.want(2, "AsSpecified")
	return w
}

func TestMissingMembersNeverLowerTheBudget(t *testing.T) {
	w := guarded(t)
	w.members = mirrors("a") + "Node b\nNode c"
	w.pass()
	w.want(2, "MemberMissing")
	w.members = mirrors("a") + "Node b"
	w.pass("remove guard-c")
	w.want(2, "MemberMissing")

	w.guard.Spec.Members = 1
	w.pass("remove guard")
	w.pass("remove guard-b", "update guard-a")
	w.pass()
}

func TestTheBudgetRisesBeforeNewGuardsCome(t *testing.T) {
	w := guarded(t)
	w.members = mirrors("a", "b", "c", "d", "e")
	w.pass("update guard")
	w.pass("create guard-d", "create guard-e")
	w.want(3, "MemberOut")
}

func TestACordonedNodeGetsNoGuard(t *testing.T) {
	w := guarded(t)
	delete(w.pods, "etcd-guard-b")
	w.members += "Node b {spec: {unschedulable: true}}"
	w.image = "two"
	w.pass()
	w.want(2, "MemberOut")
	w.members = mirrors("a", "b", "c")
	w.pass("create guard-b")
}

func TestAnImageRollsInPlaceAndABadOneStopsAtTheFirstGuard(t *testing.T) {
	w := guarded(t)
	w.image = "bad"
	w.pass("update guard-a")
	// Still ready, by its old container.
	w.pass()
	w.run(corev1.ConditionFalse, "a")
	w.pass()
	w.image = "good"
	for _, node := range []string{"a", "b", "c"} {
		w.pass("update guard-" + node)
		w.run(corev1.ConditionTrue, node)
	}
	w.pass()
}

func TestANewSpecRollsThroughTheBudget(t *testing.T) {
	w := guarded(t)
	w.guard.Spec.Port = 3000
	w.pass("evict guard-a")
	w.pass("create guard-a")
	w.pass()
	w.run(corev1.ConditionTrue, "a")
	w.pass("evict guard-b")
}
