package cluster_test

import (
	"fmt"
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/cluster/clustertest"
)

func TestFailing(t *testing.T) {
	const (
		loops   = "its container c crash-loops with exit code 3"
		crashed = "lastState: {terminated: {exitCode: 3, startedAt: @-20s, finishedAt: @-10s}}"
	)
	for name, test := range map[string]struct{ status, want string }{
		"starting":          {"state: {waiting: {reason: ContainerCreating}}", ""},
		"backing off":       {"state: {waiting: {reason: CrashLoopBackOff}}, " + crashed, loops},
		"between crashes":   {"restartCount: 2, state: {running: {}}, " + crashed, loops},
		"ready again":       {"restartCount: 2, ready: true, state: {running: {}}, " + crashed, ""},
		"restarted once":    {"restartCount: 1, state: {running: {}}, " + crashed, ""},
		"crashed again":     {"restartCount: 1, state: {terminated: {exitCode: 3}}", loops},
		"ended well":        {"restartCount: 1, state: {terminated: {exitCode: 0}}", ""},
		"without its image": {"state: {waiting: {reason: ErrImagePull}}", "its container c cannot pull its image"},
		"after a long life": {
			"restartCount: 5, state: {running: {}}, lastState: {terminated: {startedAt: @-1h, finishedAt: @-1m}}", "",
		},
	} {
		s := clustertest.Parse(t, "Pod a/p {status: {containerStatuses: [{name: c, "+test.status+"}]}}")
		if got := cluster.Failing(s.Pods.Get("a", "p")); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWorkloadOf(t *testing.T) {
	for objects, want := range map[string]string{
		"Pod a/p": "Pod a/p 0",
		"Pod a/p pod-template-hash=7d9 ^ReplicaSet/web-7d9":                       "Deployment a/web 0",
		"Pod a/p ^ReplicaSet/r\nReplicaSet a/r ^Rollout/o {spec: {replicas: 3}}":  "Rollout a/o 3",
		"Pod a/p ^ReplicaSet/r\nReplicaSet a/r ^Rollout/o {metadata: {uid: new}}": "ReplicaSet a/r 0",
		"Pod a/p ^StatefulSet/db\nStatefulSet a/db":                               "StatefulSet a/db 1",
		"Pod a/p ^Operator/db\nStatefulSet a/db":                                  "Operator a/db 0",
		"Pod a/p ^Node/n1":                                                        "Node n1 0",
	} {
		s := clustertest.Parse(t, objects)
		w := s.WorkloadOf(s.Pods.Get("a", "p"))
		if got := fmt.Sprint(w.Ref, " ", w.Replicas); got != want {
			t.Errorf("%q: got %s, want %s", objects, got, want)
		}
	}
}

func TestAForceDeletedPodHasEndedOnlyOnProof(t *testing.T) {
	const fence = "spec: {taints: [{key: node.kubernetes.io/out-of-service, effect: NoExecute}]}"
	before := clustertest.Parse(t, "Pod a/p\nNode n1 {status: {nodeInfo: {bootID: one}}}")
	key, written := cluster.ForcedAnnotation(before.Nodes.Get("", "n1"), before.Pods.Get("a", "p"), metav1.Now())
	for name, test := range map[string]struct {
		node, record string
		ended        bool
	}{
		"the same boot":      {"status: {nodeInfo: {bootID: one}}", written, false},
		"an unknown boot":    {"", written, false},
		"another boot":       {"status: {nodeInfo: {bootID: two}}", written, true},
		"fenced":             {fence + ", status: {conditions: []}", written, true},
		"tainted, but Ready": {fence, written, false},
		"a newer format":     {"", `{"format": 2, "fenced": true}`, false},
		"a damaged record":   {"", `{"format": 1, "fenced": true, "pod": 7}`, false},
	} {
		node := clustertest.Parse(t, "Node n1 {"+test.node+"}").Nodes.Get("", "n1")
		node.Annotations = map[string]string{key: test.record, "other": "{}"}
		records := cluster.ForcedFrom(node)
		if len(records) != 1 || records[key].Ended(node) != test.ended {
			t.Errorf("%s: the records are %+v, want ended to be %t", name, records, test.ended)
		}
	}
}

func TestWhichWebhooksSeeEvictions(t *testing.T) {
	rule := func(operation, resource string) string {
		return fmt.Sprintf("rules: [{operations: [%q], apiGroups: [''], resources: [%q]}]", operation, resource)
	}
	evictions := rule("CREATE", "pods/eviction")
	for hook, want := range map[string]bool{
		evictions:                       true,
		rule("*", "*/*"):                true,
		rule("*", "*"):                  false,
		rule("DELETE", "pods/eviction"): false,
		evictions + ", namespaceSelector: {matchLabels: {team: x}}": true,
		evictions + ", namespaceSelector: {matchLabels: {team: y}}": false,
		evictions + ", objectSelector: {matchLabels: {team: x}}":    false,
	} {
		for _, kind := range []*cluster.Kind{cluster.ValidatingWebhook, cluster.MutatingWebhook} {
			s := clustertest.Parse(t, "Namespace a team=x\n"+kind.Kind+" c {webhooks: [{name: w, "+hook+"}]}")
			found := s.Find(cluster.Admitter{Name: "w"})
			if found.SeesEvictionsIn(s.Namespaces.Get("", "a")) != want || found.Configuration.Kind != kind.Kind {
				t.Errorf("%s of %s: want %t", hook, found.Configuration, want)
			}
		}
	}
}

func TestAdmitterIn(t *testing.T) {
	for message, want := range map[string]cluster.Admitter{
		`admission webhook "w.test" denied the request: no`:                 {Name: "w.test"},
		`Internal error occurred: failed calling webhook "w.test": timeout`: {Name: "w.test", Down: true},
		`ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no`: {Name: "p", Policy: true},
		`pods "webhook" not found`:                                          {},
	} {
		if got, found := cluster.AdmitterIn(message); got != want || found != (want.Name != "") {
			t.Errorf("%s: got %+v, %t", message, got, found)
		}
	}
}

func TestLastEventIgnoresAnEarlierPodOfTheName(t *testing.T) {
	s := clustertest.Parse(t, `
Pod a/p
Event a/first {reason: R, involvedObject: {namespace: a, name: p, uid: p}, lastTimestamp: @-9m}
Event a/last {reason: R, involvedObject: {namespace: a, name: p}, lastTimestamp: @-5m}
Event a/namesake {reason: R, involvedObject: {namespace: a, name: p, uid: earlier}, lastTimestamp: @-1m}
Event a/unrelated {reason: Other, involvedObject: {namespace: a, name: p}, lastTimestamp: @-1m}`)
	if got := s.LastEvent(s.Pods.Get("a", "p"), "R"); got == nil || got.Name != "last" {
		t.Errorf("got %v", got)
	}
}

func TestKindOf(t *testing.T) {
	for _, test := range []struct {
		apiVersion, name string
		want             *cluster.Kind
	}{
		{"policy/v1beta1", "PodDisruptionBudget", cluster.Budget},
		{"extensions/v1beta1", "DaemonSet", cluster.DaemonSet},
		{"cluster.x-k8s.io/v1beta2", "Machine", cluster.ClusterAPIMachine},
		{"machine.openshift.io/v1beta1", "Machine", cluster.OpenShiftMachine},
		{"serving.knative.dev/v1", "Service", nil},
	} {
		if got := cluster.KindOf(test.apiVersion, test.name); got != test.want {
			t.Errorf("%s %s: got %v", test.apiVersion, test.name, got)
		}
	}
}

func TestTrimKeepsWhatIsJudged(t *testing.T) {
	s := clustertest.Parse(t, `
Pod a/full {spec: {volumes: [{name: s, secret: {}}, {name: d, emptyDir: {}}],
  containers: [{name: c, args: [x], workingDir: /w, resources: {requests: {cpu: 1}, limits: {cpu: 2}}}]},
  status: {containerStatuses: [{name: c, imageID: i, restartCount: 2, state: {running: {}}}]}}
Pod a/trimmed {spec: {volumes: [{name: d, emptyDir: {}}],
  containers: [{name: c, args: [x], resources: {requests: {cpu: 1}}}]},
  status: {containerStatuses: [{name: c, restartCount: 2, state: {running: {}}}]}}`)
	got, want := s.Pods.Get("a", "full"), s.Pods.Get("a", "trimmed")
	cluster.Trim(got)
	if !reflect.DeepEqual(got.Spec, want.Spec) || !reflect.DeepEqual(got.Status, want.Status) {
		t.Errorf("got %v, want %v", got, want)
	}
}
