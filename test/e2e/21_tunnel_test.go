//go:build e2e

package e2e_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// tenant is a plane, local or hosted, whose workers are behind the bed's NAT.
type tenant struct {
	harness.Cluster
	bed testbed.Bed
	run harness.Runner
	// edit makes the spec its first one with more lines, and waits for the change.
	edit    func(lines string)
	workers []testbed.Node
}

// The tunnel needs neither add-on.
const noAddons = "  addons: {kubeProxy: {disabled: true}, coreDNS: {disabled: true}}\n"

// localTenant is a plane of processes on the hub.
func localTenant(t testing.TB, first string) *tenant {
	bed, _ := host(t)
	m := harness.NewMachine(t)
	edit := func(lines string) {
		m.Garboard("up", "--listen", testbed.HubAddress, "-f", harness.SpecFile(t, noAddons+lines)).OK()
	}
	edit(first)
	return &tenant{Cluster: m.Cluster(), bed: bed, run: m.Run, edit: edit}
}

func hostedTenant(t *testing.T, first string) *tenant {
	p := ownPlane(t, "remote")
	edit := func(lines string) {
		spec := p.header() + noAddons + "  endpoint: {exposure: NodePort}\n" + lines
		p.garboard("up", "-f", harness.File(t, "plane.yaml", spec)).OK()
	}
	edit(first)
	return &tenant{Cluster: p.cluster(), bed: p.bed, run: p.garboard, edit: edit}
}

// usedWorkers counts the site's machines, none of which is used twice.
var usedWorkers atomic.Int32

func newWorker(t testing.TB, bed testbed.Bed) testbed.Node {
	worker := bed.Worker(int(usedWorkers.Add(1)))
	harness.Must(t, worker.Boot(bed.Archive("toolbox"), bed.Archive("garboard")))
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := worker.Command("sh", "-c", "tail -n 25 /var/log/pods/*garboard-agent*/*/*.log").CombinedOutput()
			t.Logf("%s", logs)
		}
		harness.Must(t, worker.PowerOff())
	})
	return worker
}

// addWorkers joins some, and runs the talker on the first and the extension on the last.
func (c *tenant) addWorkers(count int) {
	command := c.run("join-command").OK().Stdout
	var joining errgroup.Group
	for range count {
		worker := newWorker(c.T, c.bed)
		c.workers = append(c.workers, worker)
		joining.Go(func() error { return worker.Kubeadm(command) })
	}
	harness.Must(c.T, joining.Wait())
	runTalker(c.Cluster, c.workers[0])
	runExtension(c.Cluster, c.bed, c.workers[count-1])
	c.Kubectl("wait", "pods", "-A", "--all", "--for=condition=Ready", "--timeout=3m").OK()
}

func (c *tenant) status() v1alpha1.ControlPlaneStatus {
	return harness.Decode[v1alpha1.ControlPlane](c.run("status", "-o", "json").OK()).Status
}

func (c *tenant) awaitExtension() {
	c.Await("hello garboard-admin", "get", "--raw", "/apis/greetings.test/v1/hello")
}

func (c *tenant) wantTrafficThroughEveryServer() {
	c.T.Helper()
	for _, server := range c.status().APIServers {
		if !strings.Contains(server.Address, ":") {
			server.Address += ":6443"
		}
		wantTraffic(c.At("https://"+server.Address), c.workers[0])
	}
}

const nextAgentImage = testbed.Registry + "/garboard:next"

func tunnelWith(image string) string { return "  tunnel: {enabled: true, image: " + image + "}\n" }

// rollAgents gives the agents another image, and returns when the old ones have ended.
func rollAgents(c harness.Cluster, bed testbed.Bed, workers []testbed.Node, setImage func()) {
	harness.Must(c.T, bed.Distribute(nextAgentImage, harness.Build(c.T, "cmd/garboard"), workers...))
	setImage()
	c.Await("["+strings.Repeat(nextAgentImage, len(workers))+"]", "get", "pods", "-n", "kube-system",
		"-l", "k8s-app=garboard-agent", "-o", "jsonpath=[{range .items[*]}{.spec.containers[0].image}{end}]")
}

// shell opens one in the talker. The function that it returns checks that the shell still answers.
func (c *tenant) shell() (answers func()) {
	cmd := c.Command(harness.Tool(c.T, "kubectl"), "exec", "-i", "talker", "--", "sh")
	stdin, err := cmd.StdinPipe()
	harness.Must(c.T, err)
	started, asked := harness.Start(c.T, cmd), 0
	answers = func() {
		asked++
		_, err := fmt.Fprintf(stdin, "echo answer $((%d)) >&2\n", asked)
		harness.Must(c.T, err)
		started.Await(fmt.Sprint("answer ", asked))
	}
	answers()
	return answers
}

// stall begins a download that no one reads, and an upload that the pod does not read.
func (c *tenant) stall() (end func()) {
	kubectl := harness.Tool(c.T, "kubectl")
	download := c.Command(kubectl, "exec", "talker", "--", "cat", "/dev/zero")
	upload := c.Command(kubectl, "exec", "-i", "talker", "--", "sleep", "600")
	zeros, err := os.Open("/dev/zero")
	harness.Must(c.T, err)
	defer zeros.Close()
	upload.Stdin = zeros
	output, err := download.StdoutPipe()
	harness.Must(c.T, err)
	harness.Background(c.T, download)
	harness.Background(c.T, upload)
	_, err = io.CopyN(io.Discard, output, 1<<20)
	harness.Must(c.T, err)
	// Each buffer on the way fills within this time.
	time.Sleep(2 * time.Second)
	return func() { _, _ = download.Process.Kill(), upload.Process.Kill() }
}

// signalAgents signals the agents of the tenant's workers, which are in no other process namespace than the bed's.
func (c *tenant) signalAgents(signal syscall.Signal) {
	processes, err := filepath.Glob("/proc/[0-9]*/cmdline")
	harness.Must(c.T, err)
	own, found := "\x00agent\x00--server="+c.status().Tunnel.Address+"\x00", 0
	for _, path := range processes {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), own) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			harness.Must(c.T, syscall.Kill(pid, signal))
			found++
		}
	}
	if found != len(c.workers) {
		c.T.Fatalf("%d agents run on %d workers", found, len(c.workers))
	}
}

// switchTunnelOn first shows that nothing works without it.
func (c *tenant) switchTunnelOn() {
	for kind, err := range tryTraffic(c.Cluster, c.workers[0], 4*time.Second) {
		if err == nil {
			c.T.Errorf("%s works without the tunnel, so the test shows nothing", kind)
		}
	}
	c.Undisturbed(func() { c.edit(tunnelWith(testbed.GarboardImage)) })
	c.run("status").OK(fmt.Sprintf("Tunnel: %d of %[1]d Ready node", len(c.workers)))
	c.awaitExtension()
}

func (c *tenant) rollAgentsUnderAShell() {
	answers := c.shell()
	rollAgents(c.Cluster, c.bed, c.workers, func() { c.edit(tunnelWith(nextAgentImage)) })
	answers()
}

func TestALocalPlaneReachesWorkersBehindNAT(t *testing.T) {
	c := localTenant(t, "")
	c.addWorkers(2)
	c.switchTunnelOn()
	endStall := c.stall()
	wantTraffic(c.Cluster, c.workers[0])
	endStall()
	extensionsUndisturbed(c.Cluster, func() {
		c.run("set", "--availability=ha").OK()
		c.wantTrafficThroughEveryServer()
		c.rollAgentsUnderAShell()
		c.run("set", "--availability=single").OK()
	})

	t.Log("Status and doctor name a tunnel that is down, and a call says so.")
	c.signalAgents(syscall.SIGSTOP)
	harness.Eventually(t, func() error { return c.run("status").Err("TunnelDown", "missing on 2 of 2 Ready nodes") })
	c.Kubectl("logs", "talker").Exits(1, "the tunnel agent of the node "+c.workers[0].Name()+" is not connected")
	c.signalAgents(syscall.SIGCONT)
	harness.Eventually(t, func() error { return harness.Condition(c.status(), v1alpha1.Degraded, "Healthy") })

	c.Undisturbed(func() { c.run("set", "--tunnel=false").OK() })
	c.Await("No resources found", "get", "daemonsets", "-n", "kube-system")
}

func TestAHostedPlaneReachesWorkersBehindNATThroughEveryChange(t *testing.T) {
	const earlier = "1.36.3"
	bed, _ := host(t)
	harness.Must(t, bed.AddKubernetes(earlier, harness.Binaries(t, earlier)))
	c := hostedTenant(t, "  version: "+earlier+"\n")
	c.addWorkers(2)
	c.switchTunnelOn()
	extensionsUndisturbed(c.Cluster, func() {
		c.run("set", "--availability=ha").OK()
		c.wantTrafficThroughEveryServer()
		c.run("restart").OK()
		c.rollAgentsUnderAShell()
		c.run("set", "--version", kubeversion.Default).OK()
		c.wantTrafficThroughEveryServer()
		c.run("set", "--availability=single").OK()
		c.run("restart").OK()
	})
	c.Undisturbed(func() { c.run("set", "--tunnel=false").OK() })
	c.Await("No resources found", "get", "daemonsets", "-n", "kube-system")
}
