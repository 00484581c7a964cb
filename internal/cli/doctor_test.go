package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// diagnosis is how a run of doctor, gather or drill has ended.
type diagnosis struct {
	stdout, stderr string
	err            error
}

// runDiagnosis runs a command with a kubeconfig that does not exist, so that it can reach no cluster.
func runDiagnosis(t *testing.T, cmd *cobra.Command, stdin string, args ...string) diagnosis {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetIn(strings.NewReader(stdin))
	cmd.SetOut(&stdout)
	cmd.SetErr(&stderr)
	cmd.SetArgs(append([]string{"--kubeconfig", filepath.Join(t.TempDir(), "absent")}, args...))
	err := cmd.ExecuteContext(t.Context())
	return diagnosis{stdout.String(), stderr.String(), err}
}

// wantExit checks the exit code that an error leads to, and a part of its message.
func (d diagnosis) wantExit(t *testing.T, code int, message string) {
	t.Helper()
	got, said := 0, ""
	if d.err != nil {
		got, said = exitCouldNotRun, d.err.Error()
	}
	if errors.As(d.err, &badAnswer{}) {
		got = exitBadAnswer
	}
	if got != code || !strings.Contains(said, message) {
		t.Errorf("got exit %d with %q, want exit %d with %q", got, said, code, message)
	}
}

// enterFolderWith makes the working directory a new folder that holds some files.
func enterFolderWith(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// listWithOneWarning has a PodDisruptionBudget that never allows an eviction.
const listWithOneWarning = `apiVersion: v1
items:
- {apiVersion: v1, kind: Node, metadata: {name: n1, uid: n1}}
- {apiVersion: v1, kind: Node, metadata: {name: n2, uid: n2}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, namespace: shop, uid: p}
  spec: {nodeName: n1}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web, namespace: shop, uid: b}
  spec: {selector: {}, maxUnavailable: 0}
  status: {expectedPods: 1}
kind: List
`

const theOneWarning = "budget-never-allows:PodDisruptionBudget/shop/web"

func TestDoctorRefusesBadFlags(t *testing.T) {
	enterFolderWith(t, map[string]string{"list.yaml": listWithOneWarning, "bad.txt": "# known\nnode-down\n"})
	for _, test := range []struct{ args, want string }{
		{"list.yaml -o yaml", `-o takes text, json, junit, sarif, html, not "yaml"`},
		{"list.yaml --fail-on error", `--fail-on takes critical, warning, info, never, not "error"`},
		{"list.yaml --node n1 --only node-down", "--node asks one question"},
		{"list.yaml --node n1 --skip node-down", "--node asks one question"},
		{"list.yaml --only nodes", `no check is named "nodes"`},
		{"list.yaml --skip pods", `no check is named "pods"`},
		{"list.yaml --accept absent.txt", "absent.txt"},
		{"list.yaml --accept bad.txt", "bad.txt: line 2"},
		{"list.yaml --var port", `--var takes NAME=VALUE, not "port"`},
		{"list.yaml --var =1", `--var takes NAME=VALUE, not "=1"`},
		{"list.yaml --dry-run", "--dry-run is for --fix"},
		{"list.yaml --fix --dry-run -o json", "takes no -o"},
		{"list.yaml --node n3", `no node "n3"`},
		{"--fix", "are for files"},
		{"--require-lb", "are for files"},
		{"", "or name a dump"},
	} {
		t.Run(test.args, func(t *testing.T) {
			got := runDiagnosis(t, newDoctor(), "", strings.Fields(test.args)...)
			got.wantExit(t, exitCouldNotRun, test.want)
			if got.stdout != "" {
				t.Errorf("it printed %q", got.stdout)
			}
		})
	}
}

func TestDoctorPrintsItsFindingsAndExitsByThem(t *testing.T) {
	enterFolderWith(t, map[string]string{"list.yaml": listWithOneWarning, "accepted.txt": theOneWarning})
	const failure = "1 finding at warning or above"
	for _, test := range []struct {
		flags, prints string
		code          int
		message       string
	}{
		{"", "WARNING " + theOneWarning, exitBadAnswer, failure},
		{"--fail-on INFO", "WARNING", exitBadAnswer, "1 finding at info or above"},
		{"--fail-on critical", "WARNING", 0, ""},
		{"--fail-on never", "WARNING", 0, ""},
		{"--skip budget-*", "Could not tell", 0, ""},
		{"--only node-down", "No findings", 0, ""},
		{"--accept accepted.txt", "Accepted: " + theOneWarning, 0, ""},
		{"-n shop", "WARNING", exitBadAnswer, failure},
		{"-n other", "Could not tell", 0, ""},
		{"--node n1", "A drain of n1 would be held by shop/web", exitBadAnswer, "at warning or above"},
		{"--node n2", "Could not tell", 0, ""},
		{"-o JSON", `"id": "` + theOneWarning + `"`, exitBadAnswer, failure},
		{"-o junit", `failures="1"`, exitBadAnswer, failure},
		{"-o junit --fail-on critical", `failures="0"`, 0, ""},
		{"-o sarif", `"ruleId": "budget-never-allows"`, exitBadAnswer, failure},
		{"-o html", "<html", exitBadAnswer, failure},
	} {
		t.Run(test.flags, func(t *testing.T) {
			got := runDiagnosis(t, newDoctor(), "", strings.Fields("list.yaml "+test.flags)...)
			got.wantExit(t, test.code, test.message)
			if !strings.Contains(got.stdout, test.prints) {
				t.Errorf("want %q in:\n%s", test.prints, got.stdout)
			}
		})
	}
}

func TestDoctorTellsDumpsFromInfrastructureFiles(t *testing.T) {
	enterFolderWith(t, map[string]string{
		"dump/namespaces/shop/core/pods.yaml": listWithOneWarning,
		"dump/haproxy.cfg":                    haproxyTCPOnly,
		"mixed/list.yaml":                     listWithOneWarning,
		"mixed/haproxy.cfg":                   haproxyTCPOnly,
	})
	for _, test := range []struct {
		args, stdin, reads string
	}{
		{"mixed/list.yaml", "", "kubectl get output"},
		{"mixed/haproxy.cfg", "", "infrastructure files"},
		{"mixed", "", "kubectl get output, infrastructure files"},
		{"mixed --node n1", "", "kubectl get output"},
		{"dump", "", "must-gather"},
		{"dump --require-lb", "", "must-gather, infrastructure files"},
		{"dump --only lb-*", "", "must-gather, infrastructure files"},
		{"-", listWithOneWarning, "kubectl get output"},
		// The dump's reader takes only the start of this, so the rest must be read for the scan.
		{"-", strings.Repeat("# padding\n", 20_000) + haproxyTCPOnly, "infrastructure files"},
	} {
		t.Run(test.args, func(t *testing.T) {
			got := runDiagnosis(t, newDoctor(), test.stdin, strings.Fields(test.args+" -o json --fail-on never")...)
			got.wantExit(t, 0, "")
			if want := `"kind": "` + test.reads + `",`; !strings.Contains(got.stdout, want) {
				t.Errorf("want %s in:\n%.200s", want, got.stdout)
			}
		})
	}
}

func TestDoctorSaysWhyItFoundNothingToExamine(t *testing.T) {
	enterFolderWith(t, map[string]string{"prose/notes.md": "Hello.\n", "broken/main.tf": brokenTerraform})
	for path, why := range map[string]string{
		"prose":          "looked in prose",
		"prose/notes.md": "prose/notes.md: it is not YAML or JSON",
		"broken":         "broken/main.tf: ",
	} {
		t.Run(path, func(t *testing.T) {
			got := runDiagnosis(t, newDoctor(), "", path)
			got.wantExit(t, exitCouldNotRun, "found no dump of a cluster and no load balancer: "+why)
		})
	}
}
