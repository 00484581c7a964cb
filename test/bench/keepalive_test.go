package bench_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"testing"

	"github.com/garboard/garboard/test/harness"
)

// BenchmarkPython replaces a plane's only API server twenty times, under clients that use urllib3.
func BenchmarkPython(b *testing.B) {
	eachRelease(b, func(b *testing.B, m *harness.Machine) {
		m.Garboard("up").OK()
		config := m.Cluster().Config()
		clients := exec.Command(harness.Tool(b, "python3"), "testdata/keepalive.py", config.Host,
			harness.File(b, "ca.crt", string(config.CAData)), harness.File(b, "admin.crt", string(config.CertData)),
			harness.File(b, "admin.key", string(config.KeyData)))
		var stdout, stderr bytes.Buffer
		clients.Stdout, clients.Stderr = &stdout, &stderr
		stdin, err := clients.StdinPipe()
		harness.Must(b, err)
		harness.Background(b, clients)
		for n := range 20 {
			spec := fmt.Sprintf("  apiServer: {extraArgs: [--event-ttl=%dm]}", 60+n)
			m.Garboard("up", "-f", harness.SpecFile(b, spec)).OK()
		}
		harness.Must(b, stdin.Close())
		err = clients.Wait()
		b.Log(stderr.String())
		harness.Must(b, err)

		var byPause map[string]struct{ Requests, Failed float64 }
		harness.Must(b, json.Unmarshal(stdout.Bytes(), &byPause))
		for pause, counts := range byPause {
			b.ReportMetric(counts.Requests, "requests-"+pause)
			harness.AtMost(b, counts.Failed, 0, "failed-"+pause)
		}
	})
}
