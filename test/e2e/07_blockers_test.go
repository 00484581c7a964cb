//go:build e2e

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// drained is the node on which the cases meet.
const drained = "node-4"

// blockerCase sets its pods up, and returns what to do once all cases have, since that cordons the node.
type blockerCase func(testbed.Bed, space) func()

// The cases run side by side, as several wait for a pod to become overdue.
func TestEachBlockerIsNamed(t *testing.T) {
	bed, cluster := host(t)
	t.Cleanup(func() { uncordonAll(cluster) })
	var arranged, ended sync.WaitGroup
	arranged.Add(len(blockerCases))
	for name, arrange := range blockerCases {
		ended.Go(func() {
			done := sync.OnceFunc(arranged.Done)
			defer done()
			t.Run(name, func(t *testing.T) {
				act := arrange(bed, newSpace(cluster.In(t), name))
				done()
				arranged.Wait()
				act()
			})
		})
	}
	ended.Wait()
	wantCordoned(cluster, drained)
}

// blocked checks that the dry run foresees a class, and that the drain then ends on it.
func (s space) blocked(class string, phrases ...string) {
	s.T.Helper()
	wantVerdict(s.T, s.drain(drained, "--dry-run=server"), v1alpha1.Blocked, class)
	wantVerdict(s.T, s.drain(drained, "--fail-fast"), v1alpha1.Blocked, class, phrases...)
}

var blockerCases = map[string]blockerCase{
	"never": func(_ testbed.Bed, s space) func() {
		s.apply(s.workload("Deployment", 1, podSpec("", only(drained))), budget("strict", "maxUnavailable: 0"))
		s.awaitReady(1)
		return func() {
			s.blocked(classify.BudgetNeverAllows, "strict")
			held := s.drain(drained,
				"--timeout=7s", "--force", "--force-delete", "--disable-eviction", "--consent-for=never/other")
			wantVerdict(s.T, held, v1alpha1.Blocked, classify.BudgetNeverAllows)
			if strings.Count(held.Stderr, classify.BudgetNeverAllows) != 1 {
				s.T.Errorf("want the blocker said once, got %s", held)
			}
			wantVerdict(s.T, s.drain(drained, "--disable-eviction"), v1alpha1.Drained, classify.BudgetNeverAllows)
		}
	},
	"overlap": func(_ testbed.Bed, s space) func() {
		s.apply(s.workload("Deployment", 1, podSpec("", only(drained))),
			budget("one", "minAvailable: 0"), budget("two", "minAvailable: 0"))
		s.awaitReady(1)
		return func() { s.blocked(classify.OverlappingBudgets, "one and two") }
	},
	"crashing": func(_ testbed.Bed, s space) func() {
		s.apply(s.workload("Deployment", 1, podSpec("exit 3", only(drained))), budget("app", "minAvailable: 1"))
		s.await("CrashLoopBackOff", "get", "pods")
		return func() {
			harness.Eventually(s.T, func() error {
				return s.drain(drained, "--dry-run").Ended(1, classify.UnreadyUnderBrokenBudget)
			})
			wantVerdict(s.T, s.drain(drained, "--fail-fast"),
				v1alpha1.Blocked, classify.UnreadyUnderBrokenBudget, "exit code 3")
		}
	},
	"nowhere": func(_ testbed.Bed, s space) func() {
		s.apply(s.workload("Deployment", 2, podSpec("", only(drained))), budget("app", "minAvailable: 1"))
		s.awaitReady(2)
		s.await("[1]", "get", "pdb/app", "-o", "jsonpath=[{.status.disruptionsAllowed}]")
		return func() { s.blocked(classify.ReplacementUnschedulable, "nodes are available") }
	},
	"finalizer": func(_ testbed.Bed, s space) func() {
		s.apply(s.pod("held", "finalizers: [example.test/keep],", podSpec("", only(drained))))
		s.awaitReady(1)
		return func() {
			s.blocked(classify.BarePod)
			wantVerdict(s.T, s.drain(drained, "--force", "--fail-fast"),
				v1alpha1.Blocked, classify.Finalizer, "example.test/keep")
			var thawed atomic.Bool
			s.Webhook("frozen.example.test", s.name, "UPDATE", "pods", func(*admissionv1.AdmissionRequest) string {
				if thawed.Load() {
					return ""
				}
				return "frozen"
			})
			harness.Eventually(s.T, func() error {
				return s.kubectl("label", "pod/held", "a=b", "--dry-run=server").Ended(1, "frozen")
			})
			wantVerdict(s.T, s.drain(drained, "--remove-finalizer=example.test/keep", "--fail-fast"),
				v1alpha1.Blocked, classify.FinalizerUnremovable, "frozen.example.test")
			thawed.Store(true)
			wantVerdict(s.T, s.drain(drained, "--remove-finalizer=example.test/keep"),
				v1alpha1.Drained, classify.Finalizer)
		}
	},
	"tolerant": func(_ testbed.Bed, s space) func() {
		s.apply(s.workload("Deployment", 1, podSpec("", only(drained)+"tolerations: [{operator: Exists}],")))
		s.awaitReady(1)
		return func() {
			s.blocked(classify.ToleratesCordon, "Deployment tolerant/app")
			wantVerdict(s.T, s.drain(drained, "--leave-returning"),
				v1alpha1.DrainedWithLeftovers, classify.ToleratesCordon)
		}
	},
	"refusing": func(_ testbed.Bed, s space) func() {
		s.apply(s.workload("Deployment", 1, podSpec("", only(drained))))
		var real atomic.Int32
		const hook = "refusing.example.test"
		s.Webhook(hook, s.name, "CREATE", "pods/eviction", func(request *admissionv1.AdmissionRequest) string {
			if !*request.DryRun {
				real.Add(1)
			}
			return "not \x1b[31mtoday"
		})
		s.awaitReady(1)
		return func() {
			wantVerdict(s.T, s.drain(drained, "--dry-run=server"), v1alpha1.Blocked, classify.WebhookRefuses)
			if real.Load() != 0 {
				s.T.Error("the webhook took the dry run for an eviction")
			}
			shown := s.drain(drained, "--fail-fast", "-o", "text").Exits(1, classify.WebhookRefuses, hook, "today")
			if strings.Contains(shown.String(), "\x1b") {
				s.T.Errorf("the webhook's words reached the terminal as they were: %q", shown)
			}
		}
	},
	"down": func(_ testbed.Bed, s space) func() {
		s.apply(s.workload("Deployment", 1, podSpec("", only(drained))))
		s.Webhook("down.example.test", s.name, "CREATE", "pods/eviction", nil)
		s.awaitReady(1)
		return func() {
			wantVerdict(s.T, s.drain(drained, "--timeout=10s"),
				v1alpha1.Blocked, classify.WebhookDown, "down.example.test")
		}
	},
	// The webhook holds the eviction until the pod has a successor of the same name elsewhere.
	"successor": func(_ testbed.Bed, s space) func() {
		s.apply(s.workload("StatefulSet", 1, podSpec("", preferring(drained))))
		s.awaitReady(1)
		s.kubectl("get", "pod/app-0", "-o", "wide").OK(drained)
		asked, answer := make(chan struct{}, 100), make(chan struct{})
		s.Webhook("slow.example.test", s.name, "CREATE", "pods/eviction", func(*admissionv1.AdmissionRequest) string {
			asked <- struct{}{}
			select {
			case <-answer:
				return ""
			case <-time.After(8 * time.Second):
				return "not yet"
			}
		})
		return func() {
			running := s.StartGarboard(s.drainArgs(drained)...)
			<-asked
			s.kubectl("delete", "pod/app-0", "--force").OK()
			s.await("node-", "get", "pod/app-0", "-o", "jsonpath={.spec.nodeName}")
			identity := []string{"get", "pod/app-0", "-o", "jsonpath={.metadata.uid} {.metadata.deletionTimestamp}"}
			successor := s.kubectl(identity...).OK().Stdout
			close(answer)
			wantVerdict(s.T, running.Wait(), v1alpha1.Drained, "")
			if now := s.kubectl(identity...).OK().Stdout; now != successor || !strings.HasSuffix(now, " ") {
				s.T.Errorf("the successor was %q and is %q", successor, now)
			}
		}
	},
	"catalog": func(bed testbed.Bed, s space) func() {
		owner := s.catalogSource()
		s.apply(s.pod("registry", owner, podSpec("exec sleep 100001", only(drained))))
		s.awaitReady(1)
		return func() {
			s.blocked(classify.NonWorkloadOwner, "CatalogSource catalog/community")
			freezeShim(s.T, bed, "100001")
			evidence := s.T.TempDir()
			wantVerdict(s.T, s.drain(drained, "--force", "--fail-fast", "--evidence-dir", evidence),
				v1alpha1.Blocked, classify.OverdueOnReadyNode, "the kubelet on "+drained, "CatalogSource")
			phrases := map[string]string{
				"pod.yaml": "deletionTimestamp", "events.yaml": "Killing", "kubelet.log": "catalog/registry",
			}
			for file, phrase := range phrases {
				paths, _ := filepath.Glob(filepath.Join(evidence, "*", file))
				if content, _ := os.ReadFile(strings.Join(paths, "")); !strings.Contains(string(content), phrase) {
					s.T.Errorf("want %q in %s, of %v", phrase, file, paths)
				}
			}
			wantVerdict(s.T, s.drain(drained, "--skip-wait-for-delete-timeout=10"),
				v1alpha1.DrainedWithLeftovers, classify.OverdueOnReadyNode)
			wantVerdict(s.T, s.drain(drained, "--force-delete", "--consent-for=catalog/registry"),
				v1alpha1.Drained, classify.OverdueOnReadyNode)
			annotations := s.Kubectl("get", "node", drained, "-o", "jsonpath={.metadata.annotations}")
			annotations.OK("force-deleted.garboard.dev/", "catalog/registry")
		}
	},
}

// catalogSource makes one, and returns the metadata of a pod that it owns and does not control.
func (s space) catalogSource() string {
	s.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: catalogsources.operators.coreos.com},
  spec: {group: operators.coreos.com, scope: Namespaced, names: {kind: CatalogSource, plural: catalogsources},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`)
	s.kubectl("wait", "crd/catalogsources.operators.coreos.com", "--for=condition=Established").OK()
	s.apply("{apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, metadata: {name: community}}")
	uid := s.kubectl("get", "catalogsource/community", "-o", "jsonpath={.metadata.uid}").OK().Stdout
	return fmt.Sprintf("ownerReferences: [{apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, "+
		"name: community, uid: %s, controller: false}],", uid)
}

// freezeShim stops the runtime's shim of the pod that has an argument, until the test ends.
func freezeShim(t testing.TB, bed testbed.Bed, argument string) {
	_, shim, err := bed.Process(argument)
	harness.Must(t, err)
	harness.Signal(t, v1alpha1.InstanceStatus{Name: "the shim", PID: shim}, syscall.SIGSTOP)
	t.Cleanup(func() { _ = syscall.Kill(shim, syscall.SIGCONT) })
}

func TestADeadNodeNeedsFencing(t *testing.T) {
	bed, cluster := host(t)
	s, node := newSpace(cluster, "dead"), bed.Node(4)
	s.apply(s.workload("StatefulSet", 1, podSpec("", preferring(drained))))
	s.awaitReady(1)
	harness.Must(t, node.PowerOff())
	t.Cleanup(func() {
		cluster.Kubectl("taint", "node", drained, "node.kubernetes.io/out-of-service-")
		harness.Must(t, node.PowerOn())
		cluster.Kubectl("wait", "node", drained, "--for=condition=Ready", "--timeout=2m").OK()
		uncordonAll(cluster)
	})
	wantVerdict(t, s.drain(drained, "--force-delete", "--fail-fast"),
		v1alpha1.Blocked, classify.NodeUnreachable, "needs fencing", "StatefulSet would start a second copy")
	cluster.Kubectl("taint", "node", drained, "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute").OK()
	wantVerdict(t, s.drain(drained), v1alpha1.Drained, "")
}
