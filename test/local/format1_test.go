package local_test

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"github.com/garboard/garboard/test/harness"
)

const format1Fixtures = "../../internal/controlplane/state/testdata/format1/"

// The fixture's ports are fixed, so this test is not parallel.
func TestWhatWasStoredInFormat1Opens(t *testing.T) {
	m := harness.NewMachine(t)
	harness.Must(t, os.MkdirAll(m.Path(), 0o700))
	harness.Run(t, exec.Command("tar", "-xzf", format1Fixtures+"state-folder.tar.gz", "-C", m.Path())).OK()
	state, err := os.ReadFile(m.Path("state.json"))
	harness.Must(t, err)
	wantContent := func() {
		m.Cluster().Kubectl("get", "configmap", "stored").OK()
		m.Cluster().Kubectl("get", "secret", "stored").OK()
	}

	m.Garboard("status").Exits(1, "the plane is down")
	m.Garboard("up").OK()
	wantContent()
	if kept, err := os.ReadFile(m.Path("state.format-1.json")); err != nil || !bytes.Equal(kept, state) {
		t.Errorf("the old state was not kept as it was: %v", err)
	}
	m.Garboard("delete", "--yes").OK()

	backup := harness.Run(t, exec.Command("gzip", "-dc", format1Fixtures+"backup.tar.gz")).OK().Stdout
	m.Garboard("restore", "--from", harness.File(t, "plane.tar", backup)).OK()
	wantContent()
}
