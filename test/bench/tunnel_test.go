package bench_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/tunnel/agent"
	"github.com/garboard/garboard/test/harness"
)

const idleAgents = 500

// BenchmarkTunnel calls each tunnel as an API server does: by CONNECT on a Unix socket. Both use TLS to their agent.
func BenchmarkTunnel(b *testing.B) {
	harness.Once(b)
	backend, _ := startBackend(b)
	m := harness.NewMachine(b)
	m.Garboard("up", "--tunnel", "-f", harness.SpecFile(b, "  addons: {kubeProxy: {disabled: true}}\n"+
		"  controllerManager: {extraArgs: [--controllers=serviceaccount]}\n")).OK()
	c, address := m.Cluster(), m.Status().Tunnel.Address
	api := c.Client()
	own := m.Agent(m.AgentOptions(address, c.AgentNode(api, "first")))
	harness.Background(b, own)
	// A socket's path has to be short.
	ours := filepath.Join(b.TempDir(), "s")
	harness.Must(b, os.Symlink(m.Path("run", "apiserver-1", "garboard-tunnel.sock"), ours))
	peer, peerAgent := startKonnectivity(b)

	rates, opening := map[string][]float64{}, map[string][]float64{}
	for _, socket := range []string{ours, peer} {
		harness.Eventually(b, func() error { return fetch(socket, backend, smallAnswer) })
	}
	for range 3 * turns {
		for _, socket := range []string{ours, peer} {
			rates[socket] = append(rates[socket], bulkRate(b, socket, backend))
			opening[socket] = append(opening[socket], timesToOpen(b, socket, backend)...)
		}
	}
	b.ReportMetric(harness.Median(rates[ours]), "garboard-MiB/s")
	b.ReportMetric(harness.Median(rates[peer]), "konnectivity-MiB/s")
	harness.AtLeast(b, harness.Median(rates[ours])/harness.Median(rates[peer]), 1.5, "x-throughput")
	b.ReportMetric(harness.Median(opening[ours]), "garboard-µs-to-open")
	b.ReportMetric(harness.Median(opening[peer]), "konnectivity-µs-to-open")
	harness.AtMost(b, harness.Median(opening[ours])/harness.Median(opening[peer]), 1, "x-time-to-open")
	harness.AtMost(b, memoryOf(b, own.Process.Pid).Private, 30, "agent-private-MiB")
	b.ReportMetric(memoryOf(b, peerAgent).Private, "konnectivity-agent-private-MiB")

	for number := range idleAgents {
		options := m.AgentOptions(address, c.AgentNode(api, fmt.Sprint("idle-", number)))
		options.ReadyFile = ""
		go func() { _ = agent.Run(b.Context(), options, slog.New(slog.DiscardHandler)) }()
	}
	harness.Eventually(b, func() error { return m.Garboard("status").Err(fmt.Sprint("Tunnel: ", idleAgents+1, " of")) })
	time.Sleep(30 * time.Second)
	server := process.Folder{Dir: m.Path()}.Processes()["apiserver-1-tunnel"][0]
	harness.AtMost(b, memoryOf(b, server.PID).Resident, 100, "server-MiB-with-500-agents")
}

func memoryOf(b *testing.B, pid int) (memory harness.Memory) {
	memory.Add(b, pid)
	return memory
}

func startKonnectivity(b *testing.B) (socket string, agentPID int) {
	authority, err := pki.NewAuthority("peer", time.Now())
	harness.Must(b, err)
	pair, err := authority.Issue(pki.Identity{Name: "peer", Client: true, Hosts: []string{"127.0.0.1"}}, time.Now())
	harness.Must(b, err)
	ca, cert := harness.File(b, "ca", string(authority.Cert)), harness.File(b, "cert", string(pair.Cert))
	key := harness.File(b, "key", string(pair.Key))
	port := func() string { return strings.TrimPrefix(harness.FreeAddress(b), "127.0.0.1:") }
	socket, forAgents := filepath.Join(b.TempDir(), "s"), port()
	harness.Background(b,
		exec.Command(harness.Tool(b, "konnectivity-server"), "--mode=http-connect", "--uds-name", socket,
			"--server-port=0", "--cluster-cert", cert, "--cluster-key", key, "--cluster-ca-cert", ca,
			"--agent-bind-address=127.0.0.1", "--agent-port", forAgents, "--admin-port", port(),
			"--health-bind-address=127.0.0.1", "--health-port", port()))
	agent := exec.Command(harness.Tool(b, "konnectivity-agent"), "--ca-cert", ca, "--agent-cert", cert,
		"--agent-key", key,
		"--proxy-server-host=127.0.0.1", "--proxy-server-port", forAgents, "--admin-server-port", port(),
		"--health-server-host=127.0.0.1", "--health-server-port", port())
	harness.Background(b, agent)
	return socket, agent.Process.Pid
}

func connectThrough(socket, address string) (net.Conn, error) {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", address)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // Its body is the connection.
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	if err != nil {
		conn.Close()
	}
	return conn, err
}

func fetch(socket, address string, size int) error {
	conn, err := connectThrough(socket, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	request := [requestSize]byte{byte(size / bulkAnswer)}
	_, err = conn.Write(request[:])
	for buffer := make([]byte, min(size, 256<<10)); size > 0 && err == nil; size -= len(buffer) {
		_, err = io.ReadFull(conn, buffer)
	}
	return err
}

// bulkRate is the MiB a second of four downloads at once.
func bulkRate(b *testing.B, socket, address string) float64 {
	const clients = 4
	var downloads errgroup.Group
	began := time.Now()
	for range clients {
		downloads.Go(func() error { return fetch(socket, address, bulkAnswer) })
	}
	harness.Must(b, downloads.Wait())
	return clients * bulkAnswer >> 20 / time.Since(began).Seconds()
}

func timesToOpen(b *testing.B, socket, address string) (microseconds []float64) {
	for range 100 {
		began := time.Now()
		conn, err := connectThrough(socket, address)
		harness.Must(b, err)
		microseconds = append(microseconds, float64(time.Since(began).Microseconds()))
		conn.Close()
		// The close is over before the next call is timed.
		time.Sleep(time.Millisecond)
	}
	return microseconds
}
