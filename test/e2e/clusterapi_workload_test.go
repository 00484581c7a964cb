//go:build e2e

package e2e_test

import (
	"fmt"
	"strings"

	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// workload is a Cluster, alone in its namespace.
type workload struct {
	space
	m       management
	cluster string
}

// newWorkload returns one that does not exist yet. It is deleted when the test ends.
func (m management) newWorkload(namespace, name string) workload {
	w := workload{space: space{m.Cluster, namespace}, m: m, cluster: name}
	restrictedNamespace(m.Cluster, namespace)
	m.T.Cleanup(func() {
		if m.T.Failed() {
			m.T.Log(w.describe(), w.garboard("status"),
				w.kubectl("get", outer, "-o", "jsonpath={.items[*].status}"))
		}
		w.kubectl("patch", "cluster", name, "--type=merge", "-p", `{"spec": {"paused": false}}`)
		w.kubectl("delete", "clusters", "--all", "--timeout=3m").OK()
		m.Kubectl("delete", "namespace", namespace, "--timeout=2m").OK()
	})
	return w
}

// bedSettings are what a plane needs on the bed, as lines of a spec.
var bedSettings = "deletionPolicy: Delete\naddons: {kubeProxy: {extraArgs: [" +
	strings.Join(testbed.KubeProxyArgs, ", ") + "]}}\n"

// withSettings adds lines to the spec of the control plane in a template's output, which has them at some depth.
func withSettings(manifests string, depth int, lines string) string {
	indent := "\n" + strings.Repeat(" ", depth)
	added := indent + strings.ReplaceAll(strings.TrimSpace(lines), "\n", indent)
	return strings.Replace(manifests, indent+"imageRegistry:", added+indent+"imageRegistry:", 1)
}

func (w workload) generate(template, version string, workers int) string {
	return w.m.clusterctl("generate", "cluster", w.cluster, "--from", w.m.releaseFile(template), "-n", w.name,
		"--kubernetes-version", "v"+version, "--worker-machine-count", fmt.Sprint(workers)).OK().Stdout
}

func bedObject(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: %s}", bedVersion, kind, name, spec)
}

const emptyTemplate = "{template: {spec: {bed: true}}}"

// create applies the release's cluster template, with more lines in the control plane's spec.
func (w workload) create(version string, workers int, lines string) {
	w.T.Helper()
	w.apply(withSettings(w.generate("cluster-template.yaml", version, workers), 2, bedSettings+lines),
		bedObject("BedCluster", w.cluster, "{}"), bedObject("BedMachineTemplate", w.cluster+"-workers", emptyTemplate))
}

func (w workload) createFromClass(version string, workers int) {
	w.T.Helper()
	class := w.m.clusterctl("generate", "yaml", "--from", w.m.releaseFile("clusterclass-garboard.yaml")).OK().Stdout
	w.apply(bedObject("BedClusterTemplate", "garboard", emptyTemplate),
		bedObject("BedMachineTemplate", "garboard-workers", emptyTemplate), withSettings(class, 6, bedSettings))
	w.apply(w.generate("cluster-template-topology.yaml", version, workers))
}

func (w workload) garboard(verb string, args ...string) harness.Result {
	w.T.Helper()
	return w.Garboard(append([]string{verb, provider.PlaneName(w.cluster), "--hosted", "-n", w.name}, args...)...)
}

func (w workload) describe() harness.Result {
	return w.m.clusterctl("describe", "cluster", w.cluster, "-n", w.name, "--color=false")
}

// tenant is the cluster as its own users see it.
func (w workload) tenant() harness.Cluster {
	w.T.Helper()
	kubeconfig := w.m.clusterctl("get", "kubeconfig", w.cluster, "-n", w.name).OK().Stdout
	return harness.Cluster{T: w.T, Kubeconfig: harness.File(w.T, "kubeconfig", kubeconfig)}
}

// field returns a field of the only object of a kind.
func (w workload) field(kind, path string) string {
	w.T.Helper()
	return w.kubectl("get", kind, "-o", "jsonpath={.items[0]"+path+"}").OK().Stdout
}

func (w workload) awaitField(kind, path, value string) {
	w.T.Helper()
	w.await("<"+value+">", "get", kind, "-o", "jsonpath=<{.items[*]"+path+"}>")
}

// awaitCondition waits for a condition of the only object of a kind to have a status, and phrases in its reason or
// its message.
func (w workload) awaitCondition(kind, name, status string, phrases ...string) {
	w.T.Helper()
	path := fmt.Sprintf(`jsonpath={.items[*].status.conditions[?(@.type==%q)]}`, name)
	harness.Eventually(w.T, func() error {
		return w.kubectl("get", kind, "-o", path).Err(append(phrases, `"status":"`+status+`"`)...)
	})
}

func (w workload) patch(kind, spec string) harness.Result {
	w.T.Helper()
	return w.kubectl("patch", kind, w.field(kind, ".metadata.name"), "--type=merge", "-p", `{"spec": `+spec+`}`)
}

// awaitSettled waits until the plane has some replicas, and Cluster API finds no change under way.
func (w workload) awaitSettled(replicas int) {
	w.T.Helper()
	w.await(fmt.Sprintf("%d/%[1]d", replicas), "get", "controlplanes", "-o", "jsonpath={.items[*].status.voters}")
	w.kubectl("wait", "controlplanes", "--all", "--for=condition=Ready", "--timeout=4m").OK()
	w.awaitField("cluster", ".status.controlPlane.availableReplicas", fmt.Sprint(replicas))
	for _, change := range []string{"RollingOut", "ScalingUp", "ScalingDown"} {
		w.awaitCondition("cluster", change, "False")
	}
	w.awaitCondition("cluster", "Available", "True")
}
