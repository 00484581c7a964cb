package cli

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/drill"
)

func TestDrillRefusesBadArguments(t *testing.T) {
	for _, test := range []struct{ args, want string }{
		{"true", `unexpected argument "true": put the command after --`},
		{"sleep -- 1", `unexpected argument "sleep"`},
		{"--for 0s", "--for must be above zero"},
		{"--for -1s", "--for must be above zero"},
		{"-o yaml", "use text or json"},
		// These arguments are good, so it gets as far as the kubeconfig.
		{"--for 1s -- true", "cannot load the kubeconfig"},
	} {
		t.Run(test.args, func(t *testing.T) {
			runDiagnosis(t, newDrill(), "", strings.Fields(test.args)...).wantExit(t, exitCouldNotRun, test.want)
		})
	}
}

func TestADrillPageThatCannotBeWrittenIsRefused(t *testing.T) {
	enterFolderWith(t, map[string]string{"folder/file": ""})
	for path, want := range map[string]string{
		"folder":           "not a regular file",
		"absent/page.html": "no such file or directory",
	} {
		if _, err := reserveDrillPage(path); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestPresentDrill(t *testing.T) {
	for _, test := range []struct {
		name      string
		failed    int
		format    outputFormat
		breakPage bool
		prints    string
		code      int
		message   string
	}{
		{name: "clean", format: outputText, prints: "no request failed"},
		{name: "as JSON", format: outputJSON, prints: `"failed": 0`},
		{
			name: "with failures", failed: 2, format: outputJSON,
			prints: `"failed": 2`, code: exitBadAnswer, message: "2 failed requests",
		},
		{
			name: "with a page that fails", failed: 2, format: outputJSON, breakPage: true,
			prints: `"failed": 2`, code: exitCouldNotRun, message: "cannot write the page",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			enterFolderWith(t, map[string]string{"page.html": "earlier"})
			page, err := reserveDrillPage("page.html")
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = page.Cleanup() }()
			if test.breakPage {
				page.Close()
			}
			var stdout strings.Builder
			cmd := &cobra.Command{}
			cmd.SetOut(&stdout)

			err = presentDrill(cmd, &drill.Report{DurationSeconds: 1, Failed: test.failed}, test.format, page)

			diagnosis{err: err}.wantExit(t, test.code, test.message)
			if !strings.Contains(stdout.String(), test.prints) {
				t.Errorf("want %q in:\n%s", test.prints, &stdout)
			}
			want := "<html"
			if test.breakPage {
				want = "earlier"
			}
			if saved, err := os.ReadFile("page.html"); !strings.Contains(string(saved), want) {
				t.Errorf("the page is %.40q (%v), want %q in it", saved, err, want)
			}
		})
	}
}

func TestADrillOutlivesTheFirstInterrupt(t *testing.T) {
	first, interrupt := context.WithCancel(t.Context())
	ctx, cancel := untilSecondInterrupt(first)
	interrupt()
	select {
	case <-ctx.Done():
		t.Error("the first interrupt ended it")
	case <-time.After(50 * time.Millisecond):
	}
	cancel()
	if ctx.Err() == nil {
		t.Error("its cancel function did not end it")
	}
}
