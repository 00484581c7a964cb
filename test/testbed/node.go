package testbed

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const cniDir = "/usr/lib/cni"

//go:embed node.sh
var bootScript string

// Node is one machine of the bed, whether or not it exists yet.
type Node struct {
	bed    Bed
	Number int
	// Programs is a folder with another kubelet and kubeadm than those on PATH. It may be empty.
	Programs string
	// behindNAT is true of a machine of the site.
	behindNAT bool
}

// Node returns the machine of a number from 1 to 24.
func (b Bed) Node(number int) Node { return Node{bed: b, Number: number} }

// First returns the machines numbered 1 to count.
func (b Bed) First(count int) (nodes []Node) {
	for number := 1; number <= count; number++ {
		nodes = append(nodes, b.Node(number))
	}
	return nodes
}

// NodeNamed returns the machine behind a Node object.
func (b Bed) NodeNamed(name string) (Node, error) {
	for number := 1; number <= maxNodes; number++ {
		for _, machine := range []Node{b.Node(number), b.Worker(number)} {
			if machine.Name() == name {
				return machine, nil
			}
		}
	}
	return Node{}, fmt.Errorf("%q is not node-1 to node-%d, or worker-1 to worker-%[2]d", name, maxNodes)
}

// Name is the node's host name.
func (n Node) Name() string {
	if n.behindNAT {
		return "worker-" + strconv.Itoa(n.Number)
	}
	return "node-" + strconv.Itoa(n.Number)
}

// Zone is one of three. The first two nodes share one.
func (n Node) Zone() string { return "zone-" + string(rune('a'+max(n.Number-2, 0)%3)) }

func (n Node) path(elements ...string) string {
	return n.bed.path(append([]string{n.Name()}, elements...)...)
}

// Add makes the machine a node of the bed's own cluster, with all the images and some volumes.
func (n Node) Add() error {
	command, err := n.bed.client("", n.bed.path("bin", "garboard"), "join-command", "host")
	if err != nil {
		return err
	}
	images, err := filepath.Glob(n.bed.path("images", "*.tar"))
	if err == nil {
		err = n.Join(command, images...)
	}
	if err != nil {
		return err
	}
	// kubeadm ends a moment before the kubelet registers.
	label := func() error { return n.bed.kubectl("label", "node", n.Name(), "topology.kubernetes.io/zone="+n.Zone()) }
	return errors.Join(n.addVolumes(), await(label))
}

// Join boots a new machine, loads images, and runs the output of garboard join-command on it.
func (n Node) Join(command string, images ...string) error {
	if err := n.Boot(images...); err != nil {
		return err
	}
	return n.Kubeadm(command)
}

// Boot starts a new machine, and loads images.
func (n Node) Boot(images ...string) error {
	if err := os.Mkdir(n.path(), 0o755); err != nil {
		return err
	}
	if err := errors.Join(n.wire(), n.PowerOn()); err != nil {
		return err
	}
	return n.Load(images...)
}

// Kubeadm runs the output of garboard join-command on the machine.
func (n Node) Kubeadm(command string) error {
	// The checks are for what a real machine has and this one lacks, such as systemd.
	_, err := output(n.Command("sh", "-c", strings.TrimSpace(command)+" --skip-phases=preflight"))
	return err
}

// JoinAsWorker is Join with the images that a worker of a hosted plane needs.
func (n Node) JoinAsWorker(command string) error {
	return n.Join(command, n.bed.Archive("toolbox"), n.bed.Archive("kube-proxy"), n.bed.Archive("coredns"),
		n.bed.Archive("garboard"))
}

// PowerOn boots the machine from its disk.
func (n Node) PowerOn() error {
	boot := exec.Command("nsenter", "--net="+n.path("net"),
		"unshare", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc",
		"bash", "-c", bootScript)
	boot.Dir = n.path()
	boot.Env = append(os.Environ(),
		"NODE="+n.Name(), "POD_RANGE="+n.podRange(), "CNI_DIR="+cniDir, "SANDBOX_IMAGE="+ToolboxImage,
		"HOSTS="+n.hostsFile(), n.searchPath())
	pid, err := start(boot, n.path("boot.log"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(n.path("pid"), []byte(strconv.Itoa(pid)), 0o600); err != nil {
		return err
	}
	if err := n.Reconnect(); err != nil {
		return err
	}
	return await(func() error {
		if _, err := os.Stat(n.path("booted")); err != nil {
			log, _ := os.ReadFile(n.path("boot.log"))
			return fmt.Errorf("%s has not booted: %s", n.Name(), log)
		}
		return nil
	})
}

// PowerOff ends every process of the machine at once. Its peers hear nothing more, not even a reset.
func (n Node) PowerOff() error {
	first, err := n.firstProcess()
	if err != nil {
		return err
	}
	// Each step is tried even if an earlier one has failed.
	err = errors.Join(n.Partition(), os.Remove(n.path("booted")), syscall.Kill(first, syscall.SIGKILL))
	if err != nil {
		return err
	}
	return await(func() error {
		if _, err := n.firstProcess(); err == nil {
			return errors.New(n.Name() + " still runs")
		}
		return nil
	})
}

func (n Node) firstProcess() (int, error) {
	parent, err := os.ReadFile(n.path("pid"))
	if err != nil {
		return 0, errors.New("the bed has no " + n.Name())
	}
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%s/task/%[1]s/children", parent))
	pid, err := strconv.Atoi(strings.TrimSpace(string(children)))
	if err != nil {
		return 0, errors.New(n.Name() + " is powered off")
	}
	return pid, nil
}

// Command prepares a command to run on the machine.
func (n Node) Command(args ...string) *exec.Cmd {
	first, err := n.firstProcess()
	enter := []string{"--target", strconv.Itoa(first), "--net", "--mount", "--uts", "--ipc", "--pid"}
	cmd := exec.Command("nsenter", append(enter, args...)...)
	cmd.Err, cmd.Env = errors.Join(cmd.Err, err), append(os.Environ(), n.searchPath())
	return cmd
}

func (n Node) searchPath() string {
	return "PATH=" + strings.TrimPrefix(n.Programs+":"+os.Getenv("PATH"), ":")
}

// Daemon prepares a command for the machine's network and files. It stays among the bed's own processes,
// so that a test can end it.
func (n Node) Daemon(args ...string) *exec.Cmd {
	cmd := n.Command(args...)
	cmd.Args = slices.DeleteFunc(cmd.Args, func(arg string) bool { return arg == "--pid" })
	return cmd
}

// Load imports image archives.
func (n Node) Load(archives ...string) error {
	for _, archive := range archives {
		if _, err := output(n.Command("ctr", "--namespace", "k8s.io", "images", "import", archive)); err != nil {
			return err
		}
	}
	return nil
}

// SetStaticPod writes a manifest for the machine's kubelet. An empty one removes it.
func (n Node) SetStaticPod(name, manifest string) error {
	return n.SetFile("/etc/kubernetes/manifests/"+name+".yaml", manifest)
}

// SetFile writes a file under /etc or /usr of the machine, at once and executable. An empty one removes it.
func (n Node) SetFile(path, content string) error {
	const script = `next=${0%/*}/.next; cat > "$next"; chmod 755 "$next"; ` +
		`if [ -s "$next" ]; then mv "$next" "$0"; else rm -f "$next" "$0"; fi`
	cmd := n.Command("sh", "-ec", script, path)
	cmd.Stdin = strings.NewReader(content)
	_, err := output(cmd)
	return err
}
