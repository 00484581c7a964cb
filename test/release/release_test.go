//go:build e2e

// Package release_test uses what make release has built, as someone without the checkout would.
package release_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

const dist = "../../dist/release"

var notIsolated error

func TestMain(m *testing.M) {
	notIsolated = testbed.Isolate()
	harness.Main(m)
}

func artifact(t *testing.T, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob(filepath.Join(dist, pattern))
	if len(found) != 1 {
		t.Fatalf("want one %s from make release, got %v", pattern, found)
	}
	absolute, err := filepath.Abs(found[0])
	harness.Must(t, err)
	return absolute
}

func TestTheChecksumsAndTheKrewManifestMatchTheFiles(t *testing.T) {
	check := exec.Command("sha256sum", "--check", "SHA256SUMS")
	check.Dir = dist
	harness.Run(t, check).OK("_darwin_arm64.tar.gz: OK", "_image.tar: OK", ".tgz: OK",
		"metadata.yaml: OK", "control-plane-components.yaml: OK", "cluster-template.yaml: OK",
		"clusterclass-garboard.yaml: OK")

	content, err := os.ReadFile(artifact(t, "garboard_krew.yaml"))
	harness.Must(t, err)
	var plugin struct {
		Spec struct {
			Platforms []struct{ URI, SHA256, Bin string }
		}
	}
	harness.Must(t, yaml.Unmarshal(content, &plugin))
	if len(plugin.Spec.Platforms) != 4 {
		t.Errorf("want four platforms, got %+v", plugin)
	}
	for _, platform := range plugin.Spec.Platforms {
		archive, err := os.ReadFile(artifact(t, path.Base(platform.URI)))
		harness.Must(t, err)
		if fmt.Sprintf("%x", sha256.Sum256(archive)) != platform.SHA256 || platform.Bin != "garboard" {
			t.Errorf("%+v does not match its archive", platform)
		}
	}
}

func TestNoFileInAnArchiveHasTheTimeOfTheBuild(t *testing.T) {
	archive := artifact(t, "*_linux_amd64.tar.gz")
	listed := harness.Run(t, exec.Command("tar", "--full-time", "-tvf", archive)).OK().Stdout
	times := regexp.MustCompile(`\d+-\d+-\d+ \d+:\d+:\d+`).FindAllString(listed, -1)
	if len(slices.Compact(times)) != 1 {
		t.Errorf("the files do not all have the commit's time:\n%s", listed)
	}
}

func TestTheArchiveStartsAPlaneAndTheChartHostsOne(t *testing.T) {
	if notIsolated != nil {
		harness.Lacks(t, notIsolated.Error())
	}
	dir := t.TempDir()
	harness.Run(t, exec.Command("tar", "-xf", artifact(t, "*_linux_"+runtime.GOARCH+".tar.gz"), "-C", dir)).OK()
	bed, _ := testbed.Current()
	// The bed's own control plane is the one that the unpacked binary starts.
	harness.Must(t, bed.Up(filepath.Join(dir, "garboard")))
	for _, node := range bed.First(testbed.Nodes) {
		harness.Must(t, node.Load(artifact(t, "*_image.tar")))
	}
	host := harness.Cluster{T: t, Kubeconfig: bed.Kubeconfig()}
	harness.Run(t, host.Command(harness.Tool(t, "helm"), "install", "garboard", artifact(t, "garboard-*.tgz"),
		"-n", install.DefaultNamespace, "--create-namespace", "--wait")).OK()

	harness.Must(t, os.Symlink("garboard", filepath.Join(dir, "kubectl-garboard")))
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	host.Kubectl("garboard", "up", "--hosted", "--image-registry", testbed.Registry).
		OK("is up at", "kubectl garboard kubeconfig default --hosted")
	image := host.Kubectl("get", "pod", "default-etcd-1", "-o", "jsonpath={.spec.containers[0].image}").OK().Stdout
	host.Kubectl("garboard", "images").OK(image + "\n")
}
