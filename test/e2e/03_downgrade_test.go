//go:build e2e

package e2e_test

import (
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// nextRelease builds a Garboard that also creates a ConfigMap for each plane, and installs the permissions for that.
func nextRelease(t *testing.T) string {
	return harness.BuildWithFiles(t, map[string]string{
		"internal/controlplane/platform/pod/objects/next.go": harness.Source(t, "test/e2e/testdata/next.go"),
		"internal/install/chart/templates/next.yaml":         harness.Source(t, "test/e2e/testdata/next.yaml"),
	})
}

func TestAnOlderOperatorRemovesWhatANewerOneMade(t *testing.T) {
	p := shared(t, single)
	const image = testbed.Registry + "/garboard:next"
	next := nextRelease(t)
	harness.Must(t, p.bed.Distribute(image, next, p.bed.First(testbed.Nodes)...))
	awaitRolledTo := func(image string) {
		harness.Eventually(t, func() error {
			return p.kubectl("get", "pods", "-l", "garboard.dev/control-plane=shared,garboard.dev/part=etcd",
				"-o", "jsonpath=[{.items[*].spec.containers[0].image}]").Err("[" + image + "]")
		})
	}
	p.kubectl("create", "configmap", "bystander").OK()
	p.kubectl("label", "configmap", "bystander", "garboard.dev/control-plane=shared").OK()

	p.undisturbed(func() {
		harness.Run(t, p.host.Command(next, "install", "--image", image)).OK()
		awaitRolledTo(image)
		p.awaitSettled(single)
		p.kubectl("get", "configmap", "shared-novelty").OK()

		t.Log("Without the newer release's grant, the older one names what it may not remove.")
		grant := p.host.Kubectl("get", "clusterrole", "garboard:prune:configmaps", "-o", "name").OK().Stdout
		p.host.Kubectl("label", "--overwrite", "clusterrole", "garboard:prune:configmaps",
			"garboard.dev/installed=withheld").OK()
		p.host.Garboard("install", "--image", testbed.GarboardImage).OK("removed ClusterRole garboard:next")
		awaitRolledTo(testbed.GarboardImage)
		p.awaitCondition(v1alpha1.Degraded, "CannotPrune")
		p.garboard("status").OK("ConfigMap", "forbidden")

		p.host.Kubectl("label", "--overwrite", strings.TrimSpace(grant), "garboard.dev/installed=prune").OK()
		p.awaitSettled(single)
		p.kubectl("get", "configmap", "shared-novelty").Exits(1, "NotFound")
	})
	p.kubectl("delete", "configmap", "bystander").OK()
}
