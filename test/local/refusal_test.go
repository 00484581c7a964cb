package local_test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/scenario"
)

// testRefusals is given a plane that is down, and its status from when it was up.
func testRefusals(t *testing.T, m *harness.Machine, was v1alpha1.ControlPlaneStatus) {
	for _, address := range []string{strings.TrimPrefix(was.Endpoint, "https://"), was.Members[0].Address} {
		squatter, err := net.Listen("tcp", address)
		harness.Must(t, err)
		m.Garboard("up").Refuses(address + " is taken")
		squatter.Close()
	}
	m.Garboard("up", "--binaries", m.Home).Refuses("kube-apiserver is missing")
	m.Garboard("up", "--version", "1.33.4").Refuses("1.33.4")

	path := m.Path("state.json")
	good, err := os.ReadFile(path)
	harness.Must(t, err)
	for cause, content := range map[string][]byte{
		"is damaged":            good[:len(good)/2],
		"from a newer Garboard": bytes.Replace(good, []byte(`"formatVersion": 2`), []byte(`"formatVersion": 99`), 1),
	} {
		harness.Must(t, os.WriteFile(path, content, 0o600))
		for _, args := range [][]string{{"up"}, {"status"}, {"set", "--availability=ha"}, {"restart"}} {
			m.Garboard(args...).Refuses(cause, "nothing was changed")
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(after, content) {
			t.Errorf("a state file that %s was rewritten", cause)
		}
	}
	harness.Must(t, os.WriteFile(path, good, 0o600))
}

func TestAMistakeCreatesNothing(t *testing.T) {
	m := harness.NewMachine(t)
	squatter, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	defer squatter.Close()
	for cause, args := range map[string][]string{
		`unknown availability policy "triple"`: {"up", "--availability", "triple"},
		`unknown Kubernetes version "2.0.0"`:   {"up", "--version", "2.0.0"},
		"kube-apiserver is missing":            {"up", "--binaries", t.TempDir()},
		squatter.Addr().String() + " is taken": {"up", "--listen", squatter.Addr().String()},
		"cannot name a control plane":          {"up", "../escape"},
		"Garboard owns --etcd-servers": {
			"up", "-f", harness.SpecFile(t, "  apiServer: {extraArgs: [--etcd-servers=x]}"),
		},
		`unknown field "spec.replicas"`:   {"up", "-f", harness.SpecFile(t, "  replicas: 3")},
		"there is no control plane named": {"set", "--availability", "ha"},
	} {
		m.Garboard(args...).Refuses(cause)
	}
	if planes, _ := os.ReadDir(filepath.Join(m.Home, "planes")); len(planes) > 0 {
		t.Errorf("left behind: %v", planes)
	}
}

// onSmallDisk moves the machine's state folder to a file system of its own, in a mount namespace.
// It returns that folder as the test can reach it.
func onSmallDisk(t *testing.T, m *harness.Machine, size string) string {
	unshare := harness.Tool(t, "unshare")
	if result := harness.Run(t, exec.Command(unshare, "--map-root-user", "--mount", "true")); result.Code != 0 {
		harness.Lacks(t, "this user cannot make namespaces: "+result.Stderr)
	}
	holder := exec.Command(unshare, "--map-root-user", "--mount", "sh",
		"-c", `mount -t tmpfs -o "size=$1" small "$0" && mkdir "$0/mounted" && exec sleep 1000`, m.Home, size)
	harness.Background(t, holder)
	inside := fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, m.Home)
	harness.Eventually(t, func() error { return os.Remove(filepath.Join(inside, "mounted")) })
	m.Prefix = []string{
		harness.Tool(t, "nsenter"), "--user", "--mount", "--preserve-credentials", "--target",
		strconv.Itoa(holder.Process.Pid),
	}
	t.Cleanup(func() { m.Garboard("delete", "--yes").OK() })
	return inside
}

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	ballast := filepath.Join(onSmallDisk(t, m, "300m"), "ballast")
	fill := func() {
		harness.Run(t, exec.Command("dd", "if=/dev/zero", "of="+ballast, "bs=1M", "count=400")).Exits(1)
	}
	fill()
	m.Garboard("up").Refuses("no space left")
	harness.Must(t, os.Remove(ballast))

	m.Garboard("up").OK()
	store(m)
	m.Garboard("set", "--availability", "ha").Exits(1, "the disk has", "still serves")
	m.Garboard("set", "--availability", "single").OK()
	m.Garboard("restart").OK("requests fail until it is back")

	fill()
	m.Garboard("set", "--availability", "ha").Refuses("no space left")
	m.Garboard("down").OK()
	// etcd gives back its spare log segment as it stops.
	fill()
	// The command itself may fail to write, or else etcd does.
	result := m.Garboard("up")
	if result.Ended(2, "no space left") != nil && result.Ended(1, "is full") != nil {
		t.Errorf("want the full disk named, got %s", result)
	}
	harness.Must(t, os.Remove(ballast))
	m.Garboard("up").OK("SingleReplica")
	wantStored(m)
}

func TestADiskThatFillsUpUnderAPlaneIsNamedAndHealsWhenSpaceIsFreed(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	disk := onSmallDisk(t, m, "300m")
	m.Garboard("up").OK()
	// The kubeconfig is on that disk too, and a client of the test's own is outside its namespace.
	kubeconfig := harness.File(t, "kubeconfig", m.Garboard("kubeconfig").OK().Stdout)
	scenario.FullDisk(t, onOwnDisk{processes{m}, kubeconfig}, disk)
}

type onOwnDisk struct {
	processes
	kubeconfig string
}

func (p onOwnDisk) Cluster() harness.Cluster {
	return harness.Cluster{T: p.T, Kubeconfig: p.kubeconfig}
}
