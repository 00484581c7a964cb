package pod

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "EPOCH", epoch.Format(time.RFC3339))), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

const someNodes = `
- {metadata: {name: cordoned}, spec: {unschedulable: true}, status: {conditions: [{type: Ready, status: "True"}]}}
- {metadata: {name: down}, status: {conditions: [{type: Ready, status: Unknown, lastTransitionTime: EPOCH}]}}
- {metadata: {name: fast, labels: {disk: fast}}, status: {conditions: [{type: Ready, status: "True"}]}}
- {metadata: {name: tainted}, spec: {taints: [{key: gpu, effect: NoSchedule}]}, status: {conditions: [{type: Ready, status: "True"}]}}
- {metadata: {name: up}, status: {conditions: [{type: Ready, status: "True"}]}}
`

func TestAPodInThePlannersTerms(t *testing.T) {
	const ready, unschedulable = `status: {conditions: [{type: Ready, status: "True"}]}`, `status: {conditions: [{type: PodScheduled, status: "False", message: "no volume. preemption: no"}]}`
	answers := controlplane.Probe{Answered: true, Ready: true}
	type verdict struct {
		phase                     plan.Phase
		ready, cordoned, stranded bool
		failures                  int
		problem                   string
	}
	for name, c := range map[string]struct {
		pod, lastNode string
		probe         controlplane.Probe
		after         time.Duration
		want          verdict
	}{
		"ready":                   {pod: `{spec: {nodeName: up}, ` + ready + `}`, probe: answers, want: verdict{phase: plan.Running, ready: true}},
		"ready by the kubelet":    {pod: `{spec: {nodeName: up}, ` + ready + `}`, probe: controlplane.Silent, after: time.Hour, want: verdict{phase: plan.Running, problem: "it does not answer"}},
		"on a cordoned node":      {pod: `{spec: {nodeName: cordoned}, ` + ready + `}`, probe: answers, want: verdict{phase: plan.Running, ready: true, cordoned: true}},
		"tolerating a cordon":     {pod: `{spec: {nodeName: cordoned, tolerations: [{operator: Exists}]}, ` + ready + `}`, probe: answers, want: verdict{phase: plan.Running, ready: true}},
		"its node just went":      {pod: `{spec: {nodeName: down}, ` + ready + `}`, after: time.Second, want: verdict{phase: plan.Running, problem: "its node down is not ready"}},
		"its node is long gone":   {pod: `{spec: {nodeName: down}}`, after: time.Minute, want: verdict{phase: plan.Running, stranded: true, problem: "its node down is not ready"}},
		"only its kubelet died":   {pod: `{spec: {nodeName: down}, ` + ready + `}`, probe: answers, after: time.Hour, want: verdict{phase: plan.Running, ready: true}},
		"briefly unschedulable":   {pod: `{` + unschedulable + `}`, after: time.Second, want: verdict{phase: plan.Running, problem: "its pod has no node: no volume."}},
		"never had a node":        {pod: `{` + unschedulable + `}`, after: time.Hour, want: verdict{phase: plan.Running, failures: plan.Hopeless, problem: "its pod has no node: no volume."}},
		"cannot return to a node": {pod: `{` + unschedulable + `}`, lastNode: "cordoned", after: time.Hour, want: verdict{phase: plan.Running, stranded: true, failures: plan.Hopeless, problem: "its pod has no node: no volume."}},
		"evicted":                 {pod: `{metadata: {deletionTimestamp: EPOCH, deletionGracePeriodSeconds: 30}, spec: {nodeName: up}}`, want: verdict{phase: plan.Stopping}},
		"never ending":            {pod: `{metadata: {deletionTimestamp: EPOCH, deletionGracePeriodSeconds: 30}, spec: {nodeName: up}}`, after: time.Minute, want: verdict{phase: plan.Stopping, stranded: true, problem: "its pod on up does not end"}},
		"given up by its kubelet": {pod: `{spec: {nodeName: up}, status: {phase: Failed, message: low on memory}}`, want: verdict{phase: plan.Stopped, problem: "low on memory"}},
		"crashing": {pod: `{spec: {nodeName: up}, status: {containerStatuses: [{restartCount: 2, lastState: {terminated: {exitCode: 1, message: "I0101 starting\nError: bad flag\n"}}}]}}`,
			want: verdict{phase: plan.Crashing, failures: 3, problem: "bad flag"}},
		"no image": {pod: `{spec: {nodeName: up}, status: {containerStatuses: [{image: a/b, state: {waiting: {reason: ImagePullBackOff}}}]}}`,
			want: verdict{phase: plan.Running, failures: plan.Hopeless, problem: "the image a/b cannot be pulled; see the pod's Events, and spec.imageRegistry"}},
	} {
		pod := parse[corev1.Pod](t, c.pod)
		pod.UID, pod.CreationTimestamp = "a", metav1.NewTime(epoch)
		s := sight{record: record{Part: plan.Etcd, Node: c.lastNode}, pod: &pod, nodes: parse[nodes](t, someNodes), probe: c.probe, now: epoch.Add(c.after)}
		i := new(history).instance(s)
		if got := (verdict{i.Phase, i.Ready, i.Cordoned, i.Stranded, i.Failures, i.Problem}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestRoom(t *testing.T) {
	all := parse[nodes](t, someNodes)
	for _, c := range []struct {
		pods           string
		taken          []string
		unplaced, want int
		why            string
	}{
		{`{}`, nil, 0, 2, "2 free, 1 not ready, 1 cordoned, 1 tainted"},
		{`{}`, []string{"up"}, 1, 0, "1 free, 1 with a member"},
		{`{tolerations: [{key: gpu, operator: Exists}]}`, nil, 0, 3, "3 free"},
		{`{nodeSelector: {disk: fast}}`, nil, 0, 1, "2 outside the nodeSelector"},
	} {
		if got, why := all.room(parse[v1alpha1.Pods](t, c.pods), c.taken, c.unplaced); got != c.want || !strings.Contains(why, c.why) {
			t.Errorf("%s: got %d, %q", c.pods, got, why)
		}
	}
}
