package local_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

// asOrdinaryUser has a test that runs as root drop to nobody, who cannot be expected to enter the checkout.
func asOrdinaryUser(t *testing.T, m *harness.Machine) {
	if os.Geteuid() != 0 {
		return
	}
	const nobody = 65534
	m.User = &syscall.Credential{Uid: nobody, Gid: nobody}
	harness.Must(t, os.Chown(m.Home, nobody, nobody))
	binaries := filepath.Join(m.Home, "binaries")
	harness.Must(t, os.Mkdir(binaries, 0o755))
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		harness.Run(t, exec.Command("install", "-m", "755", harness.Tool(t, name), binaries)).OK()
	}
	m.Env = append(m.Env, "GARBOARD_BINARIES="+binaries)
}

func TestAPlaneFromUpToDelete(t *testing.T) {
	m := harness.NewMachine(t)
	asOrdinaryUser(t, m)
	// As with go run, the program that was started is gone afterwards.
	once := m.In(t)
	once.Program = filepath.Join(m.Home, "run-once")
	harness.Must(t, os.Link(m.Program, once.Program))
	once.Garboard("up").OK("Using Kubernetes 1.34.3 from", "export KUBECONFIG="+m.Path("kubeconfig"),
		"only a plane that was created with --listen")
	harness.Must(t, os.Remove(once.Program))
	store(m)
	first := m.AwaitSettled(1)

	t.Run("a Deployment gets its ReplicaSet and pods, which the scheduler sees", func(t *testing.T) {
		cluster := m.In(t).Cluster()
		cluster.Kubectl("create", "deployment", "web", "--image=example.test/web", "--replicas=2").OK()
		harness.Eventually(t, func() error {
			return cluster.Kubectl("get", "pods", "-o",
				"jsonpath={range .items[*]}{.metadata.ownerReferences[0].kind} {.status.conditions[0].reason};{end}").
				Err("ReplicaSet Unschedulable;ReplicaSet Unschedulable;")
		})
	})
	t.Run("it is secure", func(t *testing.T) { testSecurity(t, m.In(t)) })
	t.Run("a killed member starts again from the copy of the program", func(t *testing.T) {
		harness.Signal(t, first.Members[0].InstanceStatus, syscall.SIGKILL)
		m.In(t).AwaitReplaced(first.Members[0].InstanceStatus, 1)
		m.In(t).Garboard("logs").OK("start etcd-1: its last run ended")
		m.In(t).Garboard("logs", "-c", "etcd").OK("etcd-1: {")
	})
	t.Run("a killed API server gets no request before it knows who may do what", func(t *testing.T) {
		testAPIServerKilled(t, m.In(t))
	})
	t.Run("a dry run prints the steps and takes none", func(t *testing.T) {
		m.In(t).Garboard("set", "--availability", "HA", "--dry-run").OK("add etcd-2", "promote etcd-3",
			"start apiserver-3")
		harness.Must(t, harness.Settled(m.Status(), 1))
	})
	t.Run("another plane runs beside it", func(t *testing.T) {
		m := m.In(t)
		m.Garboard("up", "other").OK()
		other := harness.Cluster{
			T: t, Kubeconfig: harness.File(t, "kubeconfig", m.Garboard("kubeconfig", "other").OK().Stdout),
		}
		other.Kubectl("get", "configmap", "stored").Exits(1, "NotFound")
		other.Kubectl("get", "namespaces", "--server", first.Endpoint).Exits(1, "certificate")
		list := harness.Decode[v1alpha1.ControlPlaneList](m.Garboard("list", "-o", "json").OK())
		if len(list.Items) != 2 {
			t.Errorf("want two planes, got %+v", list.Items)
		}
		m.Garboard("delete", "other").Refuses("--yes")
		m.Garboard("delete", "other", "--yes").OK()
		wantStored(m)
	})

	running := m.Status()
	m.Garboard("down").OK()
	wantEnded(t, running)
	m.Garboard("status").Exits(1, "the plane is down")
	t.Run("what is wrong at up is named, and nothing is lost", func(t *testing.T) { testRefusals(t, m.In(t), first) })
	m.Garboard("up").OK(first.Endpoint)
	wantStored(m)

	running = m.Status()
	m.Garboard("delete", "--yes").OK()
	wantEnded(t, running)
	m.Garboard("status").Refuses("there is no control plane named default")
}

func wantEnded(t *testing.T, status v1alpha1.ControlPlaneStatus) {
	t.Helper()
	for _, instance := range harness.Instances(status) {
		harness.Eventually(t, func() error {
			// A zombie has no command line.
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", instance.PID)); len(line) > 0 {
				return fmt.Errorf("%s still runs: %s", instance.Name, line)
			}
			return nil
		})
	}
}

func TestForegroundAndReboot(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	foreground := m.Command("up", "--foreground")
	harness.Background(t, foreground)
	harness.Eventually(t, func() error { return m.Garboard("status").Err("AsSpecified") })
	store(m)
	before := m.Status()
	if before.Supervisor.PID != foreground.Process.Pid {
		t.Fatalf("the supervisor is %+v, not the command itself", before.Supervisor)
	}

	// Killed, it leaves the plane serving, and the next supervisor adopts what runs.
	harness.Signal(t, *before.Supervisor, syscall.SIGKILL)
	harness.Eventually(t, func() error { return m.Garboard("status").Err("NoSupervisor") })
	wantStored(m)
	foreground = m.Command("up", "--foreground")
	harness.Background(t, foreground)
	after := m.AwaitSettled(1)
	if !slices.Equal(after.Members, before.Members) || !slices.Equal(after.APIServers, before.APIServers) {
		t.Errorf("processes were not adopted: %+v became %+v", before, after)
	}

	harness.Signal(t, *after.Supervisor, syscall.SIGINT)
	harness.Must(t, foreground.Wait())
	wantEnded(t, after)

	// A power cut: nothing gets to say a last word.
	m.Garboard("up").OK()
	after = m.Status()
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, instance := range harness.Instances(after) {
			harness.Signal(t, instance, signal)
		}
	}
	wantEnded(t, after)
	if listed := m.Garboard("list").OK().Stdout; !strings.Contains(listed, "Down") {
		t.Errorf("want it listed as down, got %s", listed)
	}
	m.Garboard("up").OK(before.Endpoint)
	wantStored(m)
}
