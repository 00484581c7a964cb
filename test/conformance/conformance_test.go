//go:build e2e

// Package conformance_test runs Kubernetes' own conformance tests on the test bed, whose control plane is Garboard's.
package conformance_test

import (
	"flag"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/garboard/garboard/hack/imagefile"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

var focus = flag.String("focus", `\[sig-(api-machinery|auth)\].*\[Conformance\]`, "the tests to run")

// needImages are the tests whose images the bed cannot build.
var needImages = []string{
	// It runs sample-apiserver 1.29.2 beside etcd.
	"Aggregator Should be able to support the 1.17 Sample API Server using the current Aggregator",
}

// useLoadedImages is for the one test whose pods insist on pulling their image. The bed has no registry.
const useLoadedImages = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: loaded-images}
spec:
  reinvocationPolicy: Never
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  matchConditions: [{name: one-test, expression: "request.namespace.startsWith('projected-podcertificate')"}]
  mutations:
  - patchType: JSONPatch
    jsonPatch: {expression: "[JSONPatch{op: 'add', path: '/spec/containers/0/imagePullPolicy', value: 'Never'}]"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: loaded-images}
spec: {policyName: loaded-images}`

var notIsolated error

func TestMain(m *testing.M) {
	notIsolated = testbed.Isolate()
	harness.Main(m)
}

func TestConformance(t *testing.T) {
	if notIsolated != nil {
		harness.Lacks(t, notIsolated.Error())
	}
	suite := harness.Tool(t, "e2e.test")
	bed, _ := testbed.Current()
	harness.Must(t, bed.Up(harness.Build(t, "cmd/garboard")))
	for _, image := range standIns(t, harness.Run(t, exec.Command(suite, "--list-images")).OK().Stdout) {
		archive := filepath.Join(t.TempDir(), "image.tar")
		harness.Must(t, image.Write(archive))
		for _, node := range bed.First(testbed.Nodes) {
			harness.Must(t, node.Load(archive))
		}
	}

	harness.Cluster{T: t, Kubeconfig: bed.Kubeconfig()}.Apply(useLoadedImages).OK()

	args := []string{"--procs=6", "--no-color", "--silence-skips", "--timeout=1h", "--focus=" + *focus}
	for _, name := range needImages {
		args = append(args, "--skip="+regexp.QuoteMeta(name))
	}
	ginkgo := exec.Command(harness.Tool(t, "ginkgo"), append(args, "--fail-on-empty", suite, "--",
		"--kubeconfig="+bed.Kubeconfig(), "--provider=skeleton", "--disable-log-dump")...)
	ginkgo.Stdout, ginkgo.Stderr = os.Stdout, os.Stderr
	harness.Must(t, ginkgo.Run())
}

// standIns builds agnhost, busybox and pause, under the names that the suite lists.
func standIns(t *testing.T, listed string) (images []imagefile.Image) {
	busybox := harness.Tool(t, "busybox")
	links := map[string]string{}
	for applet := range strings.FieldsSeq(harness.Run(t, exec.Command(busybox, "--list")).OK().Stdout) {
		links["/bin/"+applet] = "busybox"
	}
	delete(links, "/bin/busybox")
	for name := range strings.FieldsSeq(listed) {
		image := imagefile.Image{
			Name: name, Architecture: runtime.GOARCH, Programs: map[string]string{"/bin/busybox": busybox},
			Links: links,
		}
		switch program, _, _ := strings.Cut(path.Base(name), ":"); program {
		case "agnhost":
			image.Programs["/agnhost"] = harness.Tool(t, "agnhost")
			image.Entrypoint, image.Args = []string{"/agnhost"}, []string{"pause"}
		case "pause":
			image.Entrypoint = []string{"/bin/sh", "-c", "trap exit TERM; sleep 1000000 & wait"}
		case "busybox":
			image.Args = []string{"/bin/sh"}
		default:
			continue
		}
		images = append(images, image)
	}
	return images
}
