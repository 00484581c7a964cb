package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
)

// Machine is a user's state folder, and the garboard that acts on it.
type Machine struct {
	T       testing.TB
	Program string
	Home    string
	Env     []string
	// User is who runs garboard, if not the one who runs the test.
	User *syscall.Credential
	// Prefix is a command that garboard runs under, such as nsenter.
	Prefix []string
}

// NewMachine returns an empty state folder. What runs from it is deleted when the test ends.
func NewMachine(t testing.TB) *Machine {
	t.Helper()
	binaries := filepath.Dir(Tool(t, "kube-apiserver"))
	home, err := os.MkdirTemp(scratch, "home")
	Must(t, err)
	m := &Machine{T: t, Program: Build(t, "cmd/garboard"), Home: home, Env: []string{
		"GARBOARD_HOME=" + home, "GARBOARD_BINARIES=" + binaries, "XDG_CACHE_HOME=" + filepath.Join(home, "cache"),
		// Nothing listens there, so no test can reach the real download.
		"GARBOARD_DOWNLOAD_URL=http://127.0.0.1:9",
	}}
	t.Cleanup(m.clean)
	return m
}

func (m *Machine) clean() {
	planes, _ := os.ReadDir(filepath.Join(m.Home, "planes"))
	for _, plane := range planes {
		if m.T.Failed() {
			m.T.Log(m.Garboard("status", plane.Name()), m.Garboard("logs", plane.Name(), "--tail=80"),
				m.Garboard("logs", plane.Name(), "-c", "all", "--tail=8"))
		}
		if err := m.Garboard("delete", plane.Name(), "--yes").Err(); err != nil {
			m.T.Error(err)
		}
	}
	os.RemoveAll(m.Home)
}

// In returns the machine for use in a subtest.
func (m Machine) In(t testing.TB) *Machine {
	m.T = t
	return &m
}

// Command prepares a garboard command.
func (m *Machine) Command(args ...string) *exec.Cmd {
	line := slices.Concat(m.Prefix, []string{m.Program}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env = scratch, append(os.Environ(), m.Env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: m.User}
	return cmd
}

// Garboard runs a garboard command.
func (m *Machine) Garboard(args ...string) Result {
	m.T.Helper()
	return Run(m.T, m.Command(args...))
}

// Path is a file of the default plane.
func (m *Machine) Path(elements ...string) string {
	return filepath.Join(append([]string{m.Home, "planes", "default"}, elements...)...)
}

// Cluster is the default plane, as its users see it.
func (m *Machine) Cluster() Cluster {
	return Cluster{T: m.T, Kubeconfig: m.Path("kubeconfig"), Prefix: m.Prefix}
}

// Status is that of the default plane, good or bad.
func (m *Machine) Status() v1alpha1.ControlPlaneStatus {
	m.T.Helper()
	return Decode[v1alpha1.ControlPlane](m.Garboard("status", "-o", "json")).Status
}

// AwaitSettled waits until the default plane is as specified, with so many members.
func (m *Machine) AwaitSettled(members int) v1alpha1.ControlPlaneStatus {
	m.T.Helper()
	var status v1alpha1.ControlPlaneStatus
	Eventually(m.T, func() error {
		status = m.Status()
		return Settled(status, members)
	})
	return status
}

// Settled says why a status is not that of a sound plane at rest with so many members.
func Settled(status v1alpha1.ControlPlaneStatus, members int) error {
	sized := len(status.Members) == members && len(status.APIServers) == members
	sound := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.Available) &&
		meta.IsStatusConditionFalse(status.Conditions, v1alpha1.Degraded)
	if !sized || !sound || Condition(status, v1alpha1.Progressing, "AsSpecified") != nil {
		return fmt.Errorf("want a settled plane with %d members, got %+v", members, status)
	}
	return nil
}

// Condition says why a status does not have a condition for a reason.
func Condition(status v1alpha1.ControlPlaneStatus, name, reason string) error {
	if found := meta.FindStatusCondition(status.Conditions, name); found == nil || found.Reason != reason {
		return fmt.Errorf("want %s for the reason %s, got %+v", name, reason, status.Conditions)
	}
	return nil
}

// Member returns the first member in a role.
func Member(t testing.TB, status v1alpha1.ControlPlaneStatus, role v1alpha1.MemberRole) v1alpha1.InstanceStatus {
	t.Helper()
	at := slices.IndexFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return m.Role == role })
	if at < 0 {
		t.Fatalf("no %s in %+v", role, status.Members)
	}
	return status.Members[at].InstanceStatus
}

// Instances lists all that a status names.
func Instances(status v1alpha1.ControlPlaneStatus) []v1alpha1.InstanceStatus {
	all := slices.Concat(status.APIServers, status.ControllerManagers, status.Schedulers, status.Gateways)
	for _, member := range status.Members {
		all = append(all, member.InstanceStatus)
	}
	if status.Supervisor != nil {
		all = append(all, *status.Supervisor)
	}
	return all
}

// Signal sends a signal to a process of one of the test's own planes.
func Signal(t testing.TB, instance v1alpha1.InstanceStatus, signal syscall.Signal) {
	t.Helper()
	if instance.PID <= 1 {
		t.Fatalf("%s has no process", instance.Name)
	}
	Must(t, syscall.Kill(instance.PID, signal))
}

// AwaitReplaced waits until a sound plane no longer has an instance's process.
func (m *Machine) AwaitReplaced(gone v1alpha1.InstanceStatus, members int) {
	m.T.Helper()
	Eventually(m.T, func() error {
		status := m.Status()
		if slices.ContainsFunc(Instances(status), func(i v1alpha1.InstanceStatus) bool { return i.PID == gone.PID }) {
			return fmt.Errorf("%s is still process %d", gone.Name, gone.PID)
		}
		return Settled(status, members)
	})
}

// Round takes a SingleReplica plane to HighlyAvailable and back, with a restart in each.
func (m *Machine) Round() {
	m.T.Helper()
	for _, policy := range []struct {
		name    string
		members int
	}{{"ha", 3}, {"single", 1}} {
		m.Garboard("set", "--availability", policy.name).OK()
		before := m.Status()
		Must(m.T, Settled(before, policy.members))
		m.Garboard("restart").OK()
		after := m.Status()
		Must(m.T, Settled(after, policy.members))
		before.Gateways, before.Supervisor = nil, nil
		for _, old := range Instances(before) {
			if slices.ContainsFunc(Instances(after), func(i v1alpha1.InstanceStatus) bool { return i.PID == old.PID }) {
				m.T.Fatalf("%s was not restarted", old.Name)
			}
		}
	}
}

// HasMember says whether a status lists a member.
func HasMember(status v1alpha1.ControlPlaneStatus, name string) bool {
	return slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == name })
}

// SpecFile writes a ControlPlane with some lines of its spec.
func SpecFile(t testing.TB, lines string) string {
	t.Helper()
	return File(t, "plane.yaml", "apiVersion: garboard.dev/v1alpha1\nkind: ControlPlane\nspec:\n"+lines)
}
