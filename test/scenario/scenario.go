// Package scenario holds the tests of faults that run alike on a local plane and on a hosted one.
// They use the command line and the plane's disks, and nothing of Garboard's inside.
package scenario

import (
	"fmt"
	"os/exec"
	"syscall"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

// Platform is the place of one plane that does not exist yet. The plane is deleted when the test ends.
type Platform interface {
	// Command prepares a garboard command on the plane.
	Command(verb string, args ...string) *exec.Cmd
	Cluster() harness.Cluster
	// SpecFile writes a ControlPlane for `up -f`, with some lines of its spec.
	SpecFile(lines string) string
	// DataDir is a member's etcd data folder.
	DataDir(member v1alpha1.InstanceStatus) string
	// PID is zero while an instance has no process.
	PID(instance v1alpha1.InstanceStatus) int
	// Bounce ends a member, so that it starts again from its disk.
	Bounce(member v1alpha1.InstanceStatus)
	// IsSetAside says why a removed member's data is not kept.
	IsSetAside(member v1alpha1.InstanceStatus) error
	// EditState changes the stored state of a plane that is down.
	EditState(edit func(string) string)
	// UseBuild has another garboard look after the plane.
	UseBuild(program string)
}

// Scenario is one test.
type Scenario struct {
	Name string
	test func(plane)
}

// Run runs the test on a platform.
func (s Scenario) Run(t *testing.T, platform Platform) { s.test(plane{Platform: platform, t: t}) }

// All are the scenarios, the longest first.
var All = []Scenario{
	{"a controller-manager that dies as leader is rolled back", leaderThatDies},
	{"a reverted flag stays away", revertedFlag},
	{"a changed default rolls its part", changedDefault},
	{"a shrink keeps the data of the majority", shrinkWithACorruptLeader},
	{"a backup passes over an outvoted member", backupWithACorruptFollower},
	{"a member with a damaged log is replaced and set aside", damagedLogOfOneInThree},
	{"an only member with a damaged log is recovered", damagedLogOfTheOnlyMember},
	{"a scheduler that keeps crashing is not healthy", crashesAfterBeingReady},
	{"a restored namesake spares the original's backups", restoredNamesake},
	{"a quota below the data is not applied", quotaBelowTheData},
	{"a change that is overtaken fails", overtakenChange},
	{"a version that is no longer supported is still read", unsupportedStoredVersion},
}

type plane struct {
	Platform
	t *testing.T
}

func (p plane) run(verb string, args ...string) harness.Result {
	p.t.Helper()
	return harness.Run(p.t, p.Command(verb, args...))
}

// apply replaces the plane's spec, or creates the plane, and waits for the outcome.
func (p plane) apply(lines string) harness.Result {
	p.t.Helper()
	return p.run("up", "-f", p.SpecFile(lines))
}

const highlyAvailable = "  availabilityPolicy: HighlyAvailable\n"

func (p plane) status() v1alpha1.ControlPlaneStatus {
	p.t.Helper()
	return harness.Decode[v1alpha1.ControlPlane](p.run("status", "-o", "json")).Status
}

func (p plane) awaitSettled(members int) {
	p.t.Helper()
	harness.Eventually(p.t, func() error { return harness.Settled(p.status(), members) })
}

func (p plane) awaitCondition(name, reason string) {
	p.t.Helper()
	harness.Eventually(p.t, func() error { return harness.Condition(p.status(), name, reason) })
}

func (p plane) store() { p.Cluster().StoreCanary() }

func (p plane) wantStored() {
	p.t.Helper()
	harness.Must(p.t, p.Cluster().CheckCanary())
}

// alter changes the stored value in one of a running member's files.
func (p plane) alter(member v1alpha1.InstanceStatus, file harness.MemberFile) {
	p.t.Helper()
	harness.Eventually(p.t, func() error { return harness.AlterCanary(p.DataDir(member), file) })
}

// crash has an instance's next ready process end as if by a fault of its own, and returns that process.
func (p plane) crash(pick func(v1alpha1.ControlPlaneStatus) v1alpha1.InstanceStatus, after int) (pid int) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		instance := pick(p.status())
		if pid = p.PID(instance); !instance.Ready || pid == 0 || pid == after {
			return fmt.Errorf("want a new process that is ready, got %+v", instance)
		}
		return nil
	})
	harness.Must(p.t, syscall.Kill(pid, syscall.SIGABRT))
	return pid
}
