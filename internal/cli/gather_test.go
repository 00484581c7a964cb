package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/gather"
)

func TestGatherRefusesBadFlags(t *testing.T) {
	for _, test := range []struct{ args, want string }{
		{"--since 0s", "--since must be above zero"},
		{"--timeout -1s", "--timeout zero or more"},
		{"extra", `unknown command "extra"`},
	} {
		t.Run(test.args, func(t *testing.T) {
			runDiagnosis(t, newGather(), "", strings.Fields(test.args)...).wantExit(t, exitCouldNotRun, test.want)
		})
	}
}

// serveOneNode is an API server that has a Node, and serves no other kind.
func serveOneNode(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Path {
	case "/version":
		fmt.Fprint(w, `{"gitVersion": "v1.33.0"}`)
	case "/api/v1/nodes":
		fmt.Fprint(w, `{"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"name": "n1", "uid": "1"}}]}`)
	default:
		http.NotFound(w, r)
	}
}

func TestGatherWritesAnArchiveThatDoctorReads(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(serveOneNode))
	defer server.Close()
	for _, timeout := range []string{"0", "1m"} {
		t.Run("timeout "+timeout, func(t *testing.T) {
			enterFolderWith(t, map[string]string{"kubeconfig": ""})
			gathered := runDiagnosis(t, newGather(), "",
				"--kubeconfig", "kubeconfig", "--server", server.URL, "--to", "-", "--timeout", timeout)
			gathered.wantExit(t, 0, "")
			if want := "The archive has 1 object,"; !strings.Contains(gathered.stderr, want) {
				t.Errorf("want %q in %q", want, gathered.stderr)
			}
			read := runDiagnosis(t, newDoctor(), gathered.stdout, "-")
			read.wantExit(t, 0, "")
			if !strings.HasPrefix(read.stdout, "Read must-gather of v1.33.0") {
				t.Errorf("doctor printed:\n%s", read.stdout)
			}
		})
	}
}

func TestGatherResult(t *testing.T) {
	const rest = " has 1 object, 2 container logs and 3 kubelet logs. Look it over before you share it.\n"
	for _, test := range []struct {
		name, file string
		missing    []string
		cut        bool
		format     outputFormat
		prints     string
		code       int
	}{
		{name: "a file", file: "a.tgz", format: outputText, prints: "a.tgz" + rest},
		{name: "standard output", file: "-", format: outputText, prints: "The archive" + rest},
		{
			name: "with a gap", file: "a.tgz", missing: []string{"pods:\nforbidden"}, format: outputText,
			prints: "Not taken: pods: forbidden\na.tgz" + rest,
		},
		{name: "cut short", file: "a.tgz", cut: true, format: outputText, prints: "a.tgz" + rest, code: exitBadAnswer},
		{
			name: "cut short, as JSON", file: "-", missing: []string{}, cut: true, format: outputJSON,
			code: exitBadAnswer,
			prints: `{
  "file": "-",
  "objects": 1,
  "podLogs": 2,
  "kubeletLogs": 3,
  "missing": [],
  "cut": true
}
`,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			summary := gather.Summary{Objects: 1, PodLogs: 2, KubeletLogs: 3, Missing: test.missing, Cut: test.cut}
			var out strings.Builder
			err := gatherResult{File: test.file, Summary: summary}.print(&out, test.format)
			diagnosis{err: err}.wantExit(t, test.code, "")
			if out.String() != test.prints {
				t.Errorf("got %q, want %q", &out, test.prints)
			}
		})
	}
}

func TestWriteNewLeavesAWholePrivateFileOrNone(t *testing.T) {
	untouched := map[string]string{"old": "-rw------- earlier"}
	for _, test := range []struct {
		name, to string
		failure  error
		code     int
		message  string
		files    map[string]string
	}{
		{name: "new", to: "new", files: map[string]string{"old": untouched["old"], "new": "-rw------- archive"}},
		{name: "existing", to: "old", code: exitCouldNotRun, message: "old exists", files: untouched},
		{
			name: "in no folder", to: "absent/new",
			code: exitCouldNotRun, message: "cannot write absent/new: no such file", files: untouched,
		},
		{
			name: "failing halfway", to: "new", failure: errors.New("connection lost"),
			code: exitCouldNotRun, message: "connection lost", files: untouched,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			enterFolderWith(t, map[string]string{"old": "earlier"})
			_, err := writeNew(&cobra.Command{}, test.to, func(w io.Writer) error {
				fmt.Fprint(w, "archive")
				return test.failure
			})
			diagnosis{err: err}.wantExit(t, test.code, test.message)
			if got := modesAndContents(t); !maps.Equal(got, test.files) {
				t.Errorf("the folder has %q, want %q", got, test.files)
			}
		})
	}
}

// modesAndContents describes each file in the working directory.
func modesAndContents(t *testing.T) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		info, statErr := entry.Info()
		content, readErr := os.ReadFile(entry.Name())
		if err := errors.Join(statErr, readErr); err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = info.Mode().String() + " " + string(content)
	}
	return files
}
