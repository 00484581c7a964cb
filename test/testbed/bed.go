package testbed

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/kubebin"
)

const (
	// Nodes is how many nodes the bed's own cluster begins with, in three zones.
	Nodes = 4
	// Registry holds no images. It is only the name under which they are loaded.
	Registry = "images.test"
	// GarboardImage is loaded on each node of the bed's own cluster.
	GarboardImage = Registry + "/garboard:test"

	// HubAddress is the machine itself, as nodes and pods reach it.
	HubAddress = "10.200.0.1"
	// ServiceRange is that of the bed's own cluster.
	ServiceRange = "10.202.0.0/16"
	patience     = 4 * time.Minute
)

// KubeProxyArgs keep kube-proxy away from the machine's kernel settings.
var KubeProxyArgs = []string{
	"--proxy-mode=nftables", "--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0",
	"--conntrack-tcp-timeout-close-wait=0", "--oom-score-adj=0",
}

//go:embed host.yaml
var hostSpec string

// Bed is the test bed in whose namespaces this process runs. All its state is in its folder.
type Bed struct{ Dir string }

// Current returns the bed around this process, and whether it is up.
func Current() (bed Bed, up bool) {
	bed = Bed{Dir: os.Getenv(envDir)}
	_, err := os.Stat(bed.Kubeconfig())
	return bed, bed.Dir != "" && err == nil
}

func (b Bed) path(elements ...string) string {
	return filepath.Join(append([]string{b.Dir}, elements...)...)
}

// Kubeconfig is the admin's of the bed's own cluster.
func (b Bed) Kubeconfig() string { return b.path("home", "planes", "host", "kubeconfig") }

// Env points garboard and kubectl at the bed's own cluster.
func (b Bed) Env() []string {
	return append(os.Environ(),
		"GARBOARD_HOME="+b.path("home"), "KUBECONFIG="+b.Kubeconfig(), "KUBECACHEDIR="+b.path("kubectl"))
}

func (b Bed) client(stdin, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdin = append(b.Env(), "XDG_CACHE_HOME="+b.path("cache")), strings.NewReader(stdin)
	return output(cmd)
}

func (b Bed) kubectl(args ...string) error {
	_, err := b.client("", "kubectl", args...)
	return err
}

// Up starts the bed's own cluster with a garboard binary, and returns when its nodes and DNS are ready.
func (b Bed) Up(garboard string) error {
	if err := checkTools(); err != nil {
		return err
	}
	binaries, err := newestBinaries()
	if err != nil {
		return err
	}
	if err := b.makeHub(); err != nil {
		return err
	}
	if err := os.Mkdir(b.path("bin"), 0o755); err != nil {
		return err
	}
	if err := run("cp", garboard, b.path("bin", "garboard")); err != nil {
		return err
	}
	var preparing errgroup.Group
	preparing.Go(func() error { return b.writeImages(binaries) })
	preparing.Go(func() error { return b.CollectGarbage(true) })
	if err := preparing.Wait(); err != nil {
		return err
	}
	var joining errgroup.Group
	for number := 1; number <= Nodes; number++ {
		joining.Go(func() error { return b.Node(number).Add() })
	}
	if err := joining.Wait(); err != nil {
		return err
	}
	// The hub reaches Services as a node does. It borrows a node's name, since kube-proxy wants one.
	proxyArgs := []string{"--kubeconfig", b.Kubeconfig(), "--hostname-override", b.Node(1).Name()}
	proxy := exec.Command("kube-proxy", append(proxyArgs, KubeProxyArgs...)...)
	if _, err := start(proxy, b.path("kube-proxy.log")); err != nil {
		return err
	}
	return errors.Join(
		b.kubectl("wait", "nodes", "--all", "--for=condition=Ready", "--timeout="+patience.String()),
		// Both replicas are on the node that was ready first.
		b.kubectl("-n", "kube-system", "delete", "pods", "-l", "k8s-app=kube-dns", "--wait=false"),
		b.kubectl("-n", "kube-system", "rollout", "status", "deployment/coredns", "--timeout="+patience.String()),
	)
}

// CollectGarbage brings the bed's own control plane up, with or without its garbage collector.
func (b Bed) CollectGarbage(on bool) error {
	spec := strings.NewReplacer(
		"$HUB", HubAddress,
		"$REGISTRY", Registry,
		"$SERVICES", ServiceRange,
		"$KUBE_PROXY_ARGS", strings.Join(KubeProxyArgs, ", "),
		"$COLLECT", strconv.FormatBool(on),
	).Replace(hostSpec)
	binaries, err := newestBinaries()
	if err == nil {
		_, err = b.client(spec, b.path("bin", "garboard"), "up", "-f", "-", "--binaries", binaries)
	}
	return err
}

// newestBinaries is the folder with the Kubernetes that the bed's own plane and its hosted planes run.
func newestBinaries() (string, error) {
	set, err := kubebin.Installed(context.Background(), kubeversion.Default)
	if err != nil {
		return "", fmt.Errorf("run go run ./hack/kubebin %s first: %w", kubeversion.Default, err)
	}
	return filepath.Dir(set.APIServer), nil
}

func checkTools() error {
	for _, tool := range []string{
		"ip", "nft", "nsenter", "containerd", "ctr", "runc", "busybox", cniDir + "/ptp",
		"kubeadm", "kubelet", "kubectl", "kube-proxy", "coredns",
	} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is not installed; hack/install-tools installs it", tool)
		}
	}
	return nil
}

func await(check func() error) error {
	deadline := time.Now().Add(patience)
	err := check()
	for ; err != nil && time.Now().Before(deadline); err = check() {
		time.Sleep(100 * time.Millisecond)
	}
	return err
}
