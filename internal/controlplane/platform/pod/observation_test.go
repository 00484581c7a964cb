package pod

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	text = strings.ReplaceAll(text, "EPOCH", epoch.Format(time.RFC3339))
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

const someNodes = `
- {metadata: {name: cordoned}, spec: {unschedulable: true}, status: {conditions: [{type: Ready, status: "True"}]}}
- {metadata: {name: down}, status: {conditions: [{type: Ready, status: Unknown, lastTransitionTime: EPOCH}]}}
- {metadata: {name: fast, labels: {disk: fast}}, status: {conditions: [{type: Ready, status: "True"}]}}
- metadata: {name: tainted}
  spec: {taints: [{key: gpu, effect: NoSchedule}]}
  status: {conditions: [{type: Ready, status: "True"}]}
- {metadata: {name: up}, status: {conditions: [{type: Ready, status: "True"}]}}
`

func TestWhatAPodSaysOfItsInstance(t *testing.T) {
	const (
		ready         = `status: {conditions: [{type: Ready, status: "True"}]}}`
		unschedulable = `{status: {conditions: [{type: PodScheduled, status: "False", ` +
			`message: "no volume. preemption: no"}]}}`
		deleted    = `{metadata: {deletionTimestamp: EPOCH, deletionGracePeriodSeconds: 30}, spec: {nodeName: up}}`
		containers = `{spec: {nodeName: up}, status: {containerStatuses: `
	)
	for name, c := range map[string]struct {
		pod, lastNode string
		after         time.Duration
		want          string
	}{
		"ready": {
			`{spec: {nodeName: up}, ` + ready, "", 0, "running ready"},
		"on a cordoned node": {`{spec: {nodeName: cordoned}, ` + ready, "", 0, "running cordoned ready"},
		"tolerating a cordon": {
			`{spec: {nodeName: cordoned, tolerations: [{operator: Exists}]}, ` + ready, "", 0, "running ready",
		},
		"its node just went":    {`{spec: {nodeName: down}}`, "", time.Second, "running node-down"},
		"its node is long gone": {`{spec: {nodeName: down}}`, "", time.Minute, "running node-down node-lost"},
		"briefly unschedulable": {unschedulable, "", time.Second, "running: its pod has no node: no volume."},
		"waiting for a node": {
			unschedulable, "", 3 * time.Minute, "running blocked pending: its pod has no node: no volume.",
		},
		"pulling slowly": {
			`{spec: {nodeName: up}, status: {conditions: [` +
				`{type: PodScheduled, status: "True", lastTransitionTime: EPOCH}]}}`,
			"", 3 * time.Minute,
			"running pending: its pod on up does not have its volumes or its images yet; see the pod's Events",
		},
		"just scheduled, after a long wait": {
			`{spec: {nodeName: up}, status: {conditions: [` +
				`{type: PodScheduled, status: "True", lastTransitionTime: "2026-01-01T00:03:00Z"}]}}`,
			"", 3 * time.Minute,
			"running pending: its pod on up does not have its volumes or its images yet; see the pod's Events",
		},
		"never mounted": {
			`{spec: {nodeName: up}, status: {conditions: [` +
				`{type: PodScheduled, status: "True", lastTransitionTime: EPOCH}]}}`,
			"", time.Hour,
			"running blocked: its pod on up does not have its volumes or its images yet; see the pod's Events",
		},
		"its sidecar fails": {
			`{spec: {nodeName: up}, status: {initContainerStatuses: [{name: s, restartCount: 2, ` +
				`state: {terminated: {exitCode: 1, message: bad}}}]}}`,
			"", 0, "running blocked: its sidecar s keeps exiting: bad",
		},
		"never had a node": {unschedulable, "", time.Hour, "running blocked: its pod has no node: no volume."},
		"cannot return to a node": {
			unschedulable, "cordoned", time.Hour, "running blocked stuck: its pod has no node: no volume.",
		},
		"evicted":      {deleted, "", 0, "stopping"},
		"never ending": {deleted, "", time.Minute, "stopping stuck: its pod on up does not end"},
		"given up by its kubelet": {
			`{spec: {nodeName: up}, status: {phase: Failed, message: low on memory}}`, "", 0, "stopped: low on memory",
		},
		"crashing, beside a sidecar": {
			containers + `[{name: a-sidecar, state: {running: {}}},
				{name: etcd, restartCount: 2,
			 lastState: {terminated: {exitCode: 1, message: "I0101 starting\nError: bad flag\n"}}}]}}`,
			"", 0, "crashing crashed, 3 exits: bad flag",
		},
		"killed once": {
			containers + `[{name: etcd, restartCount: 1, state: {running: {}}, ` +
				`lastState: {terminated: {exitCode: 137, reason: Error}}}]}}`,
			"", 0, "running, 1 exits: Error, exit code 137",
		},
		"on a full disk": {
			containers + `[{name: etcd, state: {terminated: {exitCode: 67, message: full}}}]}}`, "", 0,
			"crashing crashed disk-full, 1 exits: full",
		},
		"without its data": {
			containers + `[{name: etcd, state: {terminated: {exitCode: 66, message: gone}}}]}}`, "", 0,
			"crashing crashed data-lost, 1 exits: gone",
		},
		"no image": {
			containers + `[{name: etcd, image: a/b, state: {waiting: {reason: ImagePullBackOff}}}]}}`,
			"", 0,
			"running blocked pending: the image a/b cannot be pulled; see the pod's Events, and spec.imageRegistry",
		},
	} {
		pod := parse[corev1.Pod](t, c.pod)
		pod.CreationTimestamp = metav1.NewTime(epoch)
		observation := podObservation{
			Instance: state.Instance{Part: plan.Etcd, Node: c.lastNode}, pod: &pod, container: "etcd",
			nodes: parse[Nodes](t, someNodes), now: epoch.Add(c.after), deadline: defaultProgressDeadline,
		}
		if got := inWords(observation.run()); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func inWords(run platform.Run) string {
	flags := map[string]bool{
		"ready": run.Ready, "cordoned": run.Cordoned, "blocked": run.Blocked, "stuck": run.StuckOnNode,
		"pending": run.Pending, "node-down": run.NodeDown, "node-lost": run.NodeLost, "data-lost": run.DataLost,
		"crashed": run.LastExit.Crashed, "disk-full": run.LastExit.DiskFull,
	}
	maps.DeleteFunc(flags, func(_ string, set bool) bool { return !set })
	phases := map[plan.Phase]string{
		plan.Running: "running", plan.Stopping: "stopping", plan.Stopped: "stopped", plan.Crashing: "crashing",
	}
	words := strings.Join(append([]string{phases[run.Phase]}, slices.Sorted(maps.Keys(flags))...), " ")
	if run.Exits > 0 {
		words += fmt.Sprintf(", %d exits", run.Exits)
	}
	return strings.TrimSuffix(words+": "+run.Problem+run.LastExit.Reason, ": ")
}

func TestCapacity(t *testing.T) {
	all := parse[Nodes](t, someNodes)
	for _, c := range []struct {
		pods string
		// members has the node of each, or nothing for one that has none yet.
		members []string
		want    int
		why     string
	}{
		{`{}`, nil, 2, "2 free, 1 not ready, 1 cordoned, 1 tainted"},
		{`{}`, []string{"up", ""}, 0, "1 free, 1 with a member"},
		{`{tolerations: [{key: gpu, operator: Exists}]}`, nil, 3, "3 free"},
		{`{nodeSelector: {disk: fast}}`, nil, 1, "2 outside the nodeSelector"},
	} {
		plane := state.New(v1alpha1.ControlPlaneSpec{Pods: parse[v1alpha1.Pods](t, c.pods)})
		for _, node := range c.members {
			plane.Instances = append(plane.Instances, state.Instance{Part: plan.Etcd, Node: node})
		}
		if got, why := all.Capacity(plane); got != c.want || !strings.Contains(why, c.why) {
			t.Errorf("%s: got %d, %q", c.pods, got, why)
		}
	}
}
