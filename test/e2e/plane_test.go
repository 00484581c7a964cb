//go:build e2e

package e2e_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

const (
	namespace = "planes"
	single    = v1alpha1.SingleReplica
	ha        = v1alpha1.HighlyAvailable
)

var size = map[v1alpha1.AvailabilityPolicy]int{single: 1, ha: 3}

// plane is a hosted control plane.
type plane struct {
	t      testing.TB
	name   string
	bed    testbed.Bed
	host   harness.Cluster
	client client.WithWatch
}

func newPlane(t testing.TB, name string) plane {
	bed, cluster := host(t)
	restrictedNamespace(cluster, namespace)
	p := plane{t: t, name: name, bed: bed, host: cluster, client: cluster.Client()}
	p.watchPlacement()
	return p
}

// shared is the plane that most tests use, since each start costs the machine a minute.
func shared(t *testing.T, policy v1alpha1.AvailabilityPolicy) plane {
	t.Helper()
	p := newPlane(t, "shared")
	// It may be down, and a new ControlPlane then needs consent to take it over.
	p.garboard("up", "--wait=false", "--image-registry", testbed.Registry).OK()
	p.apply(policy, "")
	p.awaitSettled(policy)
	return p
}

// header is a ControlPlane up to the lines of its spec that a test chooses.
func (p plane) header() string {
	return fmt.Sprintf(`apiVersion: garboard.dev/v1alpha1
kind: ControlPlane
metadata: {name: %s, namespace: %s}
spec:
  imageRegistry: %s
`, p.name, namespace, testbed.Registry)
}

func (p plane) manifest(policy v1alpha1.AvailabilityPolicy, more string) string {
	return fmt.Sprintf("%s  availabilityPolicy: %s\n%s", p.header(), policy, more)
}

func (p plane) apply(policy v1alpha1.AvailabilityPolicy, more string) {
	p.t.Helper()
	p.host.Apply(p.manifest(policy, more), "--server-side", "--force-conflicts").OK()
}

func (p plane) kubectl(args ...string) harness.Result {
	p.t.Helper()
	return p.host.Kubectl(append([]string{"-n", namespace}, args...)...)
}

func (p plane) arguments(verb string, args ...string) []string {
	return append([]string{verb, p.name, "--hosted", "-n", namespace}, args...)
}

func (p plane) command(verb string, args ...string) *exec.Cmd {
	return p.host.Command(harness.Build(p.t, "cmd/garboard"), p.arguments(verb, args...)...)
}

func (p plane) garboard(verb string, args ...string) harness.Result {
	p.t.Helper()
	return harness.Run(p.t, p.command(verb, args...))
}

// deleteDocument deletes the ControlPlane with kubectl, and waits until all that it owned is gone.
func (p plane) deleteDocument() {
	p.t.Helper()
	p.kubectl("delete", "controlplane", p.name).OK()
	p.host.Await("No resources found", "get", "pods,services,pdb", "-n", namespace, "-l", objects.LabelPlane+"="+p.name)
}

func (p plane) dataDir(member v1alpha1.InstanceStatus) string {
	volume := p.kubectl("get", "pvc", p.podOf(member), "-o", "jsonpath={.spec.volumeName}").OK().Stdout
	return filepath.Join(p.node(member.Node).VolumeDir(volume), "etcd")
}

// processesOf finds the processes that have a pod's files mounted and run one of a plane's programs.
func (p plane) processesOf(pod corev1.Pod) (pids []int) {
	processes, err := filepath.Glob("/proc/[0-9]*")
	harness.Must(p.t, err)
	for _, process := range processes {
		mounts, _ := os.ReadFile(process + "/mountinfo")
		line, _ := os.ReadFile(process + "/cmdline")
		inPod := bytes.Contains(mounts, []byte(pod.UID)) && bytes.Contains(mounts, []byte(" /etc/garboard "))
		if inPod && bytes.HasPrefix(line, []byte("/usr/local/bin/")) {
			pid, _ := strconv.Atoi(filepath.Base(process))
			pids = append(pids, pid)
		}
	}
	return pids
}

func (p plane) patch(spec string) harness.Result {
	p.t.Helper()
	return p.kubectl("patch", "controlplane", p.name, "--type=merge", "-p", `{"spec": `+spec+`}`)
}

func (p plane) resize(policy v1alpha1.AvailabilityPolicy) {
	p.t.Helper()
	p.patch(fmt.Sprintf(`{"availabilityPolicy": %q}`, policy)).OK()
	p.awaitSettled(policy)
}

// status is empty until the operator has seen the latest spec.
func (p plane) status() v1alpha1.ControlPlaneStatus {
	p.t.Helper()
	var found v1alpha1.ControlPlane
	err := p.client.Get(p.t.Context(), client.ObjectKey{Namespace: namespace, Name: p.name}, &found)
	harness.Must(p.t, client.IgnoreNotFound(err))
	if found.Status.ObservedGeneration != found.Generation {
		return v1alpha1.ControlPlaneStatus{}
	}
	return found.Status
}

func (p plane) awaitSettled(policy v1alpha1.AvailabilityPolicy) (status v1alpha1.ControlPlaneStatus) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		status = p.status()
		return cmp.Or(harness.Settled(status, size[policy]), p.protected(size[policy]))
	})
	return status
}

func (p plane) awaitCondition(name, reason string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error { return harness.Condition(p.status(), name, reason) })
}

func (p plane) mine() []client.ListOption {
	return []client.ListOption{client.InNamespace(namespace), client.MatchingLabels{objects.LabelPlane: p.name}}
}

func (p plane) pods() []corev1.Pod {
	var pods corev1.PodList
	harness.Must(p.t, p.client.List(p.t.Context(), &pods, p.mine()...))
	return pods.Items
}

// protected says why the voters and the API servers are not each under one budget that wants their majority.
func (p plane) protected(replicas int) error {
	var budgets policyv1.PodDisruptionBudgetList
	harness.Must(p.t, p.client.List(p.t.Context(), &budgets, p.mine()...))
	for _, pod := range p.pods() {
		under, wanted := 0, map[string]int{"etcd": 1, "apiserver": 1}[pod.Labels["garboard.dev/part"]]
		for _, budget := range budgets.Items {
			if int(budget.Spec.MinAvailable.IntVal) != replicas/2+1 || int(budget.Status.CurrentHealthy) != replicas {
				return fmt.Errorf("%s wants %s and has %d",
					budget.Name, budget.Spec.MinAvailable, budget.Status.CurrentHealthy)
			}
			if labels.SelectorFromSet(budget.Spec.Selector.MatchLabels).Matches(labels.Set(pod.Labels)) {
				under++
			}
		}
		if under != wanted || pod.DeletionTimestamp != nil {
			return fmt.Errorf("%s is under %d budgets, or is ending", pod.Name, under)
		}
	}
	return nil
}

// watchPlacement fails the test if two members' pods ever have one node, whether or not they are ending.
func (p plane) watchPlacement() {
	changes, err := p.client.Watch(context.Background(), &corev1.PodList{}, client.InNamespace(namespace),
		client.MatchingLabels{objects.LabelPlane: p.name, "garboard.dev/part": "etcd"})
	harness.Must(p.t, err)
	var watching sync.WaitGroup
	p.t.Cleanup(func() { changes.Stop(); watching.Wait() })
	watching.Go(func() {
		onNode := map[string]string{}
		for change := range changes.ResultChan() {
			pod, isPod := change.Object.(*corev1.Pod)
			if !isPod || pod.Spec.NodeName == "" {
				continue
			}
			if other := onNode[pod.Spec.NodeName]; other != "" && other != pod.Name {
				p.t.Errorf("%s and %s share %s", other, pod.Name, pod.Spec.NodeName)
			}
			onNode[pod.Spec.NodeName] = pod.Name
			ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
			if change.Type == watch.Deleted || ended {
				delete(onNode, pod.Spec.NodeName)
			}
		}
	})
}

// cluster is the plane as its own users see it.
func (p plane) cluster() harness.Cluster {
	p.t.Helper()
	return harness.Cluster{T: p.t, Kubeconfig: harness.File(p.t, "kubeconfig", p.garboard("kubeconfig").OK().Stdout)}
}

func (p plane) undisturbed(during func()) {
	p.t.Helper()
	p.cluster().Undisturbed(during)
}

func (p plane) node(name string) testbed.Node {
	node, err := p.bed.NodeNamed(name)
	harness.Must(p.t, err)
	return node
}

func (p plane) podOf(instance v1alpha1.InstanceStatus) string { return p.name + "-" + instance.Name }

// IsSetAside says why a member's claim is not kept with the label for that.
func (p plane) IsSetAside(member v1alpha1.InstanceStatus) error {
	return p.kubectl("get", "pvc", "-l", "garboard.dev/set-aside").Err(p.podOf(member) + " ")
}
