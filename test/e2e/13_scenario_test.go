//go:build e2e

package e2e_test

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/scenario"
	"github.com/garboard/garboard/test/testbed"
)

func TestScenario(t *testing.T) {
	for at, s := range scenario.All {
		t.Run(s.Name, func(t *testing.T) { s.Run(t, pods{ownPlane(t, fmt.Sprint("scenario-", at))}) })
	}
}

const smallVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: small}
spec:
  capacity: {storage: 8Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: small
  local: {path: %q}
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]
`

func TestAFullVolumeIsNamedAndHealsWhenSpaceIsFreed(t *testing.T) {
	p := ownPlane(t, "full")
	node := p.bed.Node(1)
	mounted, err := node.MountSmallDisk(node.VolumeDir("small"), "300m")
	harness.Must(t, err)
	p.host.Apply(fmt.Sprintf(smallVolume, node.VolumeDir("small"), node.Name())).OK()
	p.apply(single, "  storage: {className: small}")
	p.awaitSettled(single)
	scenario.FullDisk(t, pods{p}, mounted)
}

// pods is a scenario.Platform on the bed.
type pods struct{ plane }

func (p pods) Command(verb string, args ...string) *exec.Cmd { return p.command(verb, args...) }

func (p pods) Cluster() harness.Cluster { return p.cluster() }

func (p pods) SpecFile(lines string) string {
	return harness.File(p.t, "plane.yaml", p.header()+lines)
}

func (p pods) DataDir(member v1alpha1.InstanceStatus) string { return p.dataDir(member) }

func (p pods) PID(instance v1alpha1.InstanceStatus) int {
	for _, pod := range p.pods() {
		if found := p.processesOf(pod); pod.Name == p.podOf(instance) && len(found) > 0 {
			return found[0]
		}
	}
	return 0
}

func (p pods) Bounce(member v1alpha1.InstanceStatus) {
	p.kubectl("delete", "pod", p.podOf(member), "--wait=false").OK()
}

func (p pods) EditState(edit func(string) string) {
	p.writeState(edit(p.readState("state")))
}

func (p pods) UseBuild(program string) {
	image := testbed.Registry + "/garboard:" + filepath.Base(filepath.Dir(program))
	harness.Must(p.t, p.bed.Distribute(image, program, p.bed.First(testbed.Nodes)...))
	harness.Run(p.t, p.host.Command(program, "install", "--image", image)).OK()
	p.t.Cleanup(func() { p.host.Garboard("install", "--image", testbed.GarboardImage).OK() })
}

// readState returns the state in one of the plane's Secrets.
func (p plane) readState(suffix string) string {
	const template = `go-template={{index .data "state.json" | base64decode}}`
	return p.kubectl("get", "secret", p.name+"-"+suffix, "-o", template).OK().Stdout
}

func (p plane) writeState(state string) {
	patch := fmt.Sprintf(`{"data": {"state.json": %q}}`, base64.StdEncoding.EncodeToString([]byte(state)))
	p.kubectl("patch", "secret", p.name+"-state", "-p", patch).OK()
}
