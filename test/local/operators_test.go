package local_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/garboard/garboard/test/harness"
)

// standIns is a plane with no kubelets, in which the test plays the kubelets and the operators.
type standIns struct{ harness.Cluster }

func newStandIns(t *testing.T) standIns {
	spec := harness.SpecFile(t, "  controllerManager: {extraArgs: [--node-monitor-grace-period=1h]}")
	c := standIns{up(t, "-f", spec).Cluster()}
	c.Kubectl("wait", "--for=create", "serviceaccount/default").OK()
	for _, node := range []string{"db-a", "db-b", "disk-a", "disk-b"} {
		c.Apply(fmt.Sprintf("{apiVersion: v1, kind: Node, metadata: {name: %s}}", node)).OK()
		c.markReady("node/"+node, "")
	}
	for _, kind := range []string{
		"postgresql.cnpg.io v1 Cluster", "longhorn.io v1beta2 InstanceManager", "longhorn.io v1beta2 Replica",
	} {
		group, version, name := strings.Fields(kind)[0], strings.Fields(kind)[1], strings.Fields(kind)[2]
		c.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %[1]ss.%[2]s}, spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]ss},
  versions: [{name: %[4]s, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			strings.ToLower(name), group, name, version)).OK()
	}
	c.Kubectl("wait", "--for=condition=Established", "crd", "--all").OK()
	return c
}

func (c standIns) markReady(object, more string) {
	c.Kubectl("patch", object, "--subresource=status", "-p",
		`{"status": {`+more+`"conditions": [{"type": "Ready", "status": "True"}]}}`).OK()
}

// owner creates an operator's object, and returns the metadata of what it owns.
func (c standIns) owner(apiVersion, kind, name, rest string) string {
	uid := c.Apply(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", apiVersion, kind, name, rest),
		"-o=jsonpath={.metadata.uid}").OK().Stdout
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}],",
		apiVersion, kind, name, uid)
}

// runPod creates a ready pod that needs no kubelet to end.
func (c standIns) runPod(name, node, role, owner string) {
	c.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {%s name: %s, labels: {role: %s}},
  spec: {nodeName: %s, terminationGracePeriodSeconds: 0, containers: [{name: c, image: none}]}}`,
		owner, name, role, node)).OK()
	c.markReady("pod/"+name, `"phase": "Running", `)
}

func (c standIns) protect(role, owner string) {
	c.Apply(fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {%s name: %s},
  spec: {minAvailable: 1, selector: {matchLabels: {role: %[2]s}}}}`, owner, role)).OK()
	c.Kubectl("wait", "pdb/"+role, "--for=jsonpath={.status.currentHealthy}=1").OK()
}

func TestADrainWaitsForTheOperatorOfABudget(t *testing.T) {
	t.Parallel()
	c := newStandIns(t)
	database := c.owner("postgresql.cnpg.io/v1", "Cluster", "books",
		"spec: {instances: 2}, status: {currentPrimary: books-1}")
	c.runPod("books-1", "db-a", "primary", database)
	c.runPod("books-2", "db-b", "replica", database)
	c.protect("primary", database)
	c.runPod("storage", "disk-a", "storage", c.owner("longhorn.io/v1beta2", "InstanceManager", "storage", "spec: {}"))
	c.runPod("gallery", "disk-a", "web", "")
	c.protect("storage", "")
	c.owner("longhorn.io/v1beta2", "Replica", "photos-a", "spec: {nodeID: disk-a, volumeName: photos, healthyAt: x}")
	c.Garboard("doctor").OK("No findings")

	t.Log("The operator of the database switches over after the cordon.")
	c.Garboard("drain", "db-a", "--dry-run").OK("Drained", "HeldByOperator")
	c.Garboard("drain", "db-a", "--timeout=1s").
		Exits(1, "Cluster default/books", "cnpg promote books books-2", "can cost data")
	draining := c.StartGarboard("drain", "db-a", "--fail-fast")
	draining.Await("HeldByOperator")
	c.Garboard("doctor").OK("No findings")
	c.Kubectl("label", "--overwrite", "pod/books-1", "role=replica").OK()
	draining.Wait().OK("Drained")

	t.Log("The operator of the storage lifts its budget once the users have left and the volume has another replica.")
	draining = c.StartGarboard("drain", "disk-a", "--fail-fast", "--force")
	draining.Await("the only healthy replica of the volume photos")
	c.Kubectl("wait", "pod/gallery", "--for=delete").OK()
	c.Kubectl("delete", "pdb/storage").OK()
	draining.Wait().OK("Drained")
}
