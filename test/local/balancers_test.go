package local_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/garboard/garboard/test/harness"
)

func TestMendedFilesPassTheirOwnTools(t *testing.T) {
	m, dir := harness.NewMachine(t), t.TempDir()
	harness.Must(t, os.CopyFS(dir, os.DirFS("../../internal/lbcheck/testdata")))
	m.Garboard("doctor", dir, "--fix", "--readyz-is-open", "--fail-on=never").OK("fixed")
	configs, err := filepath.Glob(filepath.Join(dir, "*", "*", "haproxy.cfg"))
	if err != nil || len(configs) == 0 {
		t.Fatal("no configuration was copied", err)
	}
	for _, config := range configs {
		m.Garboard("doctor", config, "--require-lb").OK()
		// With no listener a valid file exits 2.
		listener := harness.File(t, "listener.cfg", "frontend spare\n  bind 127.0.0.1:1\n")
		harness.Run(t, exec.Command(harness.Tool(t, "haproxy"), "-c", "-f", config, "-f", listener)).OK()
	}
	// Only Terraform 0.11 reads that case, before a fix or after it.
	harness.Must(t, os.RemoveAll(filepath.Join(dir, "shapes", "old-terraform-commas")))
	harness.Run(t, exec.Command(harness.Tool(t, "tofu"), "fmt", "-recursive", "-write=false", dir)).OK()
}

func TestAMendedHAProxyFailsNothingInARestart(t *testing.T) {
	m := up(t, "--availability", "ha")
	address, env := harness.FreeAddress(t), os.Environ()
	text := `listen kube-apiserver
  mode tcp
  timeout connect 1s
  timeout client 1m
  timeout server 1m
  timeout check 5s
  retries 0
  bind ` + address + "\n"
	for number, server := range m.Status().APIServers {
		// A plane's ports are no usual ones, so they stay out of the file, and its name tells.
		text += fmt.Sprintf("  server %s \"${API_%d}\" check inter 500ms fall 2\n", server.Name, number)
		env = append(env, fmt.Sprintf("API_%d=%s", number, server.Address))
	}
	config := harness.File(t, "haproxy.cfg", text)
	haproxy := func(args ...string) *harness.Started {
		cmd := exec.Command(harness.Tool(t, "haproxy"), append([]string{"-db", "-f", config}, args...)...)
		cmd.Env = env
		return harness.Start(t, cmd)
	}
	old := haproxy()
	harness.AwaitListening(t, address)
	restartAll := func() {
		for _, server := range m.Status().APIServers {
			harness.Signal(t, server, syscall.SIGTERM)
			m.AwaitReplaced(server, 3)
		}
	}
	if report := m.Cluster().Lossless(restartAll, "--server=https://"+address); report.Failed == 0 {
		t.Error("a TCP check failed no request")
	}

	m.Garboard("doctor", config).Exits(1, "lb-tcp-only")
	m.Garboard("doctor", config, "--fix", "--require-lb").OK("fixed")
	haproxy("-sf", fmt.Sprint(old.Cmd.Process.Pid))
	old.Wait().OK()
	m.Cluster().Undisturbed(restartAll, "--server=https://"+address)
}
