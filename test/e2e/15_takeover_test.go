//go:build e2e

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// These tests build the release that stored format 1 from the repository's history.

func TestALocalPlaneOfTheReleaseIsTakenOverAndCanGoBack(t *testing.T) {
	for _, policy := range []v1alpha1.AvailabilityPolicy{single, ha} {
		t.Run(string(policy), func(t *testing.T) {
			downShared(t)
			m := harness.NewMachine(t)
			old := m.In(t)
			old.Program = harness.Released(t)
			old.Garboard("up", "--availability", string(policy)).OK()
			backup, belongings := filepath.Join(t.TempDir(), "plane.tar"), m.Cluster().Belongings()
			old.Garboard("backup", "--to", backup).OK()

			belongings.Undisturbed(func() { m.Garboard("up").OK("hand over api-gateway") })
			harness.Must(t, harness.Settled(m.Status(), size[policy]))
			belongings.WantKept()
			old.Garboard("up").Refuses("from a newer Garboard")

			if policy == ha {
				t.Log("No member was replaced, so the copy of the old state still describes them.")
				m.Cluster().Kubectl("create", "configmap", "since-the-upgrade").OK()
				m.Garboard("down").OK()
				harness.Must(t, os.Rename(m.Path("state.format-1.json"), m.Path("state.json")))
				old.Garboard("up").OK()
				belongings.WantKept()
				m.Cluster().Kubectl("get", "configmap", "since-the-upgrade").OK()
				return
			}
			t.Log("Both releases restore the old backup.")
			for _, release := range []*harness.Machine{m, old} {
				m.Garboard("delete", "--yes").OK()
				release.Garboard("restore", "--from", backup).OK()
				belongings.WantAt(belongings.Config().Host)
			}
		})
	}
}

const releasedImage = testbed.Registry + "/garboard:released"

// installReleased has the released operator look after the planes, and returns its command line.
func (p plane) installReleased() harness.Runner {
	program := harness.Released(p.t)
	harness.Must(p.t, p.bed.AddKubernetes(harness.Version, harness.Binaries(p.t, harness.Version)))
	harness.Must(p.t, p.bed.Distribute(releasedImage, program, p.bed.First(testbed.Nodes)...))
	harness.Run(p.t, p.host.Command(program, "install", "--image", releasedImage)).OK()
	p.t.Cleanup(func() { p.host.Garboard("install", "--image", testbed.GarboardImage).OK() })
	return func(verb string, args ...string) harness.Result {
		return harness.Run(p.t, p.host.Command(program, p.arguments(verb, args...)...))
	}
}

// takeOver installs this build under the drill, and waits until no pod of the release is left.
func (p plane) takeOver(policy v1alpha1.AvailabilityPolicy, belongings harness.Belongings) {
	before := p.pods()
	belongings.Undisturbed(func() {
		p.host.Garboard("install", "--image", testbed.GarboardImage).OK()
		for _, old := range before {
			harness.Eventually(p.t, func() error {
				if slices.ContainsFunc(p.pods(), func(now corev1.Pod) bool { return now.UID == old.UID }) {
					return fmt.Errorf("%s has not been replaced", old.Name)
				}
				return nil
			})
		}
		p.awaitSettled(policy)
	})
	belongings.WantKept()
}

func TestASingleReplicaPlaneOfTheReleasedOperatorIsTakenOver(t *testing.T) {
	p := ownPlane(t, "inherited")
	old := p.installReleased()
	s3 := harness.StartS3(t, testbed.HubAddress)
	p.storeS3Credentials()
	p.apply(single, "")
	p.patch(strings.Replace(scheduleTo(s3.URL), "2s", "20s", 1)).OK()
	p.awaitSettled(single)
	backup, belongings := filepath.Join(t.TempDir(), "plane.tar"), p.cluster().Belongings()
	old("backup", "--to", backup).OK()

	p.takeOver(single, belongings)

	t.Log("Its backups go on, and it is warned until they are allowed.")
	last := p.status().LastBackup.Location
	harness.Eventually(t, func() error {
		if p.status().LastBackup.Location == last {
			return fmt.Errorf("there is no backup after %s", last)
		}
		return nil
	})
	p.garboard("status").OK("Warning: backups to", "--backup-endpoints", "garboard.dev/backup-credentials=true")
	p.allowBackupsTo(s3.URL)
	p.awaitNoWarning()

	belongings.Diverge()
	p.garboard("restore", "--from", backup, "--yes").OK()
	belongings.WantBack()
}

func TestAHighlyAvailablePlaneOfTheReleasedOperatorIsTakenOverAndCanGoBack(t *testing.T) {
	p := ownPlane(t, "returned")
	old := p.installReleased()
	p.apply(ha, "")
	p.awaitSettled(ha)
	belongings := p.cluster().Belongings()
	p.takeOver(ha, belongings)
	p.cluster().Kubectl("create", "configmap", "since-the-upgrade").OK()

	p.garboard("down").OK()
	p.installReleased()
	p.writeState(p.readState("state-format-1"))
	old("up").OK()
	belongings.WantKept()
	p.cluster().Kubectl("get", "configmap", "since-the-upgrade").OK()
}
