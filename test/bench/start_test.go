package bench_test

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/test/harness"
)

func BenchmarkStart(b *testing.B) {
	harness.Once(b)
	var ours, together, inTurn []float64
	for range turns {
		ours, together, inTurn = append(ours, startGarboard(b)), append(together, startBare(b, false)), append(inTurn,
			startBare(b, true))
	}
	bare := min(harness.Median(together), harness.Median(inTurn))
	b.ReportMetric(harness.Median(ours), "garboard-s")
	b.ReportMetric(bare, "bare-s")
	harness.AtMost(b, harness.Median(ours)/bare, 1.1, "x-bare")
}

// startGarboard begins from an empty state folder and cache, so making keys and checking binaries count.
func startGarboard(b *testing.B) float64 {
	m, address := harness.NewMachine(b), harness.FreeAddress(b)
	up, began := m.Command("up", "--wait=false", "--listen", address), time.Now()
	harness.Must(b, up.Start())
	seconds := secondsToReady(b, address, began)
	harness.Must(b, up.Wait())
	m.Garboard("delete", "--yes").OK()
	return seconds
}

// startBare gives kube-apiserver the flags that Garboard does. Its keys are made before the clock starts.
func startBare(b *testing.B, etcdFirst bool) float64 {
	bundle, err := pki.NewBundle(time.Now())
	harness.Must(b, err)
	keys, err := bundle.Parse()
	harness.Must(b, err)
	api, etcd, peer := netip.MustParseAddrPort(harness.FreeAddress(b)), harness.FreeAddress(b), harness.FreeAddress(b)
	hosts := []string{"127.0.0.1"}
	site := component.Site{
		Address: hosts[0], Port: int(api.Port()), Hosts: hosts, Advertise: hosts[0], Etcd: "https://" + etcd,
	}
	command, err := component.Render(plan.APIServer, spec.Defaults, site, keys, time.Now())
	harness.Must(b, err)
	pair, err := keys.Etcd.Issue(pki.Identity{Name: "etcd", Client: true, Hosts: hosts}, time.Now())
	harness.Must(b, err)
	command.Files["etcd.crt"], command.Files["etcd.key"] = pair.Cert, pair.Key
	command.Files["etcd-ca.crt"] = keys.Etcd.Cert
	dir := b.TempDir()
	for name, content := range command.Files {
		harness.Must(b, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	programs := []*exec.Cmd{
		exec.Command(harness.Build(b, "test/stocketcd"), "--data-dir=data", "--listen-peer-urls=http://"+peer,
			"--listen-client-urls=https://"+etcd, "--advertise-client-urls=https://"+etcd,
			"--cert-file=etcd.crt", "--key-file=etcd.key", "--trusted-ca-file=etcd-ca.crt", "--client-cert-auth"),
		exec.Command(harness.Tool(b, "kube-apiserver"), command.Args...),
	}

	began := time.Now()
	for _, program := range programs {
		program.Dir = dir
		harness.Background(b, program)
		defer func() { harness.Must(b, program.Process.Kill()) }()
		poll(b, func() bool { return !etcdFirst || listens(etcd) })
	}
	return secondsToReady(b, api.String(), began)
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func poll(b *testing.B, done func() bool) {
	for deadline := time.Now().Add(harness.Patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatal("it never became ready")
		}
	}
}

func secondsToReady(b *testing.B, address string, began time.Time) float64 {
	// The authority is made during the time that is measured.
	client := http.Client{
		Timeout: harness.Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
	}
	defer client.CloseIdleConnections()
	poll(b, func() bool {
		response, err := client.Get("https://" + address + "/readyz")
		if err != nil {
			return false
		}
		response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	return time.Since(began).Seconds()
}
