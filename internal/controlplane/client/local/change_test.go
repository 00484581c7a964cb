package local

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/kubebin"
)

func newPlane(t *testing.T) (*Plane, *state.Plane) {
	t.Helper()
	folder, _ := process.Home{Dir: t.TempDir()}.Folder(plan.DefaultName)
	p := Open(folder, Options{Progress: io.Discard})
	plane, err := p.newState(spec.Defaults, kubebin.Set{})
	if err != nil {
		t.Fatal(err)
	}
	return p, plane
}

func TestOnlyAValidEditThatDiffersIsANewGeneration(t *testing.T) {
	type s = v1alpha1.ControlPlaneSpec
	for name, c := range map[string]struct {
		edit             client.Edit
		refused, changes bool
	}{
		"empty spec":    {edit: func(wanted *s) { *wanted = s{} }},
		"same endpoint": {edit: func(wanted *s) { wanted.Endpoint.Listen = "localhost" }},
		"another policy": {
			edit: func(wanted *s) { wanted.AvailabilityPolicy = v1alpha1.HighlyAvailable }, changes: true,
		},
		"another endpoint": {edit: func(wanted *s) { wanted.Endpoint.Listen = "127.0.0.1:1" }, refused: true},
		"malformed flag":   {edit: func(wanted *s) { wanted.Scheduler.ExtraArgs = []string{"v"} }, refused: true},
	} {
		p, plane := newPlane(t)
		wanted, err := p.edited(t.Context(), plane, c.edit)
		if err == nil {
			plane.Local.Submit(wanted)
		}
		if (err != nil) != c.refused || (plane.Local.Document.Generation == 2) != c.changes {
			t.Errorf("%s: got generation %d of %+v, %v", name, plane.Local.Document.Generation, wanted, err)
		}
	}
}

func TestAnEditWithdrawsAnInterruptedRestoreUnlessThePlaneWouldStartEmpty(t *testing.T) {
	p, plane := newPlane(t)
	fromBackup := plane.Spec
	fromBackup.AvailabilityPolicy, fromBackup.Requests.Restore = v1alpha1.HighlyAvailable, "token"
	plane.Local.Submit(fromBackup)
	plane.NeedsRestore = true
	nothing := func(*v1alpha1.ControlPlaneSpec) {}
	_, err := p.edited(t.Context(), plane, nothing)
	if err == nil || !strings.Contains(err.Error(), "`garboard restore`") {
		t.Errorf("a plane with no data: %v", err)
	}
	plane.NeedsRestore = false
	if wanted, err := p.edited(t.Context(), plane, nothing); err != nil || !spec.Equal(wanted, plane.Spec) {
		t.Errorf("a plane with data gets %+v, %v", wanted, err)
	}
}

func TestANewerStateIsNeitherStoppedNorDeleted(t *testing.T) {
	p, _ := newPlane(t)
	if err := os.MkdirAll(p.folder.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(p.folder.Path("state.json"), []byte(`{"formatVersion": 99}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{p.Down(t.Context()), p.Delete(t.Context())} {
		if err == nil || !strings.Contains(err.Error(), "from a newer Garboard") || !p.folder.Exists() {
			t.Errorf("got %v", err)
		}
	}
}
