package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/cluster/clustertest"
)

// kubeconfigFlag writes a kubeconfig with a context for each of two servers, and returns the flag that names it.
func kubeconfigFlag(t *testing.T, first, second string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	content := fmt.Sprintf(`
current-context: first
clusters: [{name: first, cluster: {server: %q}}, {name: second, cluster: {server: %q}}]
contexts: [{name: first, context: {cluster: first, namespace: shop}}, {name: second, context: {cluster: second}}]
`, first, second)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return "--kubeconfig=" + path
}

// clusterRun is how a command ended.
type clusterRun struct {
	exit int
	// stderr ends with the command's error.
	stdout, stderr string
}

// runInCluster runs a command against a test server.
func runInCluster(t *testing.T, server *clustertest.Server, cmd *cobra.Command, args ...string) clusterRun {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.SetArgs(append([]string{kubeconfigFlag(t, server.URL, server.URL)}, args...))
	cmd.SetIn(strings.NewReader(""))
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	cmd.SilenceUsage = true
	err := cmd.ExecuteContext(t.Context())
	run := clusterRun{stdout: stdout.String(), stderr: stderr.String()}
	switch {
	case errors.As(err, &badAnswer{}):
		run.exit = exitBadAnswer
	case err != nil:
		run.exit = exitCouldNotRun
	}
	return run
}

// want checks the exit code, and that each phrase is in one of the outputs.
func (r clusterRun) want(t *testing.T, exit int, phrases ...string) {
	t.Helper()
	output := r.stdout + r.stderr
	if r.exit != exit {
		t.Errorf("the exit code is %d, want %d:\n%s", r.exit, exit, output)
	}
	for _, phrase := range phrases {
		if !strings.Contains(output, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, output)
		}
	}
}

func TestClusterFlagsChooseAsKubectlDoes(t *testing.T) {
	// Inside a pod, client-go would otherwise fall back on that pod's cluster.
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	kubeconfig := kubeconfigFlag(t, "http://127.0.0.1:1", "http://127.0.0.1:2")
	for name, test := range map[string]struct {
		args []string
		want string
	}{
		"the current context": {nil, "http://127.0.0.1:1 shop"},
		"another context":     {[]string{"--context=second"}, "http://127.0.0.1:2 default"},
		"overrides":           {[]string{"-s", "http://127.0.0.1:3", "-n", "b"}, "http://127.0.0.1:3 b"},
		"an unknown context":  {[]string{"--context=third"}, "cannot load the kubeconfig"},
		"an empty kubeconfig": {[]string{"--kubeconfig=" + os.DevNull}, "no cluster is configured"},
	} {
		cmd := &cobra.Command{}
		flags := addClusterFlags(cmd)
		if err := cmd.ParseFlags(append([]string{kubeconfig}, test.args...)); err != nil {
			t.Fatal(err)
		}
		config, namespace, err := flags.load()
		got := fmt.Sprint(err)
		if err == nil {
			got = config.Host + " " + namespace
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
