package process

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/kubebin"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func soundState() *state.Plane {
	wanted := spec.Defaults
	wanted.Endpoint.Listen = "127.0.0.1:12032"
	plane := state.New(wanted)
	plane.UID, plane.ClusterID = "uid", "c1"
	plane.Local = &state.Local{
		Binaries: map[string]kubebin.Set{}, Ports: state.PortBlock{First: 12032, Next: fixedPorts},
	}
	plane.Instances = append(Gateways(plane.Local.Ports),
		state.Instance{Name: "etcd-1", Part: plan.Etcd, Port: 12036, Role: plan.Voter, MemberID: 1<<64 - 1})
	return plane
}

func emptyFolder(t *testing.T) Folder {
	t.Helper()
	folder, err := Home{Dir: t.TempDir()}.Folder(plan.DefaultName)
	must(t, err)
	must(t, os.MkdirAll(folder.Dir, 0o700))
	return folder
}

// storedPlane is a state folder for which nothing runs.
func storedPlane(t *testing.T) *Store {
	t.Helper()
	store := &Store{Folder: emptyFolder(t)}
	must(t, store.Create(soundState()))
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
}

func holds(path string, content []byte) bool {
	found, err := os.ReadFile(path)
	return err == nil && bytes.Equal(found, content)
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got error %v, want one with %q", err, text)
		}
	}
}

func TestStateIsReadAsItWasWritten(t *testing.T) {
	store := storedPlane(t)
	written := string(store.loaded)
	for _, content := range []string{written, "\ufeff" + strings.ReplaceAll(written, "\n", "\r\n")} {
		put(t, store.Path(stateFile), content)
		if got, err := store.Load(); err != nil || !reflect.DeepEqual(got, soundState()) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestAStateThatCannotBeReadIsLeftUntouched(t *testing.T) {
	for content, want := range map[string][]string{
		"":                      {"is damaged", stateCopy + " beside it is a good copy"},
		`{"formatVersion": 99}`: {"from a newer Garboard", "format 99"},
	} {
		store, changed := storedPlane(t), soundState()
		changed.Published = "yes"
		put(t, store.Path(stateFile), content)
		wantError(t, store.Update(t.Context(), func(*state.Plane) error { return nil }), want...)
		if store.Save(t.Context(), changed) == nil || !holds(store.Path(stateFile), []byte(content)) {
			t.Errorf("%q was overwritten", content)
		}
	}
}

func TestADamagedCopyIsNotRecommended(t *testing.T) {
	store := storedPlane(t)
	put(t, store.Path(stateFile), "")
	put(t, store.Path(stateCopy), "")
	if _, err := store.Load(); err == nil || strings.Contains(err.Error(), stateCopy) {
		t.Errorf("got %v", err)
	}
}

func TestTheSupervisorDoesNotOverwriteACommandsChange(t *testing.T) {
	store := storedPlane(t)
	plane, err := store.Load()
	must(t, err)
	must(t, (&Store{Folder: store.Folder}).Update(t.Context(), func(plane *state.Plane) error {
		plane.Local.Document.Generation = 7
		return nil
	}))
	plane.Published = "yes"
	if err := store.Save(t.Context(), plane); !errors.As(err, &plan.NotYet{}) {
		t.Errorf("got %v", err)
	}
	if stored, _ := store.Load(); stored.Local.Document.Generation != 7 {
		t.Errorf("the state is %+v", stored)
	}
}

func TestAStateFolderInFormat1IsCopiedBeforeItIsMigrated(t *testing.T) {
	store := &Store{Folder: emptyFolder(t)}
	must(t, exec.Command("tar", "-xzf", "../../state/testdata/format1/state-folder.tar.gz", "-C", store.Dir).Run())
	original, err := os.ReadFile(store.Path(stateFile))
	must(t, err)
	plane, err := store.Load()
	must(t, err)
	if !store.NeedsMigration() || !holds(store.Path(stateFile), original) || fileSize(store.Path(format1Copy)) > 0 {
		t.Fatal("reading the state has changed the folder")
	}
	for _, published := range []string{"once", "twice"} {
		plane.Published = published
		must(t, store.Save(t.Context(), plane))
	}
	migrated, err := store.Load()
	must(t, err)
	if store.NeedsMigration() || !holds(store.Path(format1Copy), original) || migrated.Listen().Port() != 15808 {
		t.Errorf("the copy is not the original, or the state is %+v", migrated)
	}
}

func TestKeysAreFoundByGenerationBeforeAndAfterTheySettle(t *testing.T) {
	folder, keyring := emptyFolder(t), pki.NewKeyring()
	first, _ := pki.NewBundle(noon)
	second, _ := pki.NewBundle(noon)
	must(t, folder.CreateKeys(first))
	must(t, folder.StageKeys(t.Context(), keyring.Stage(), second))
	expect := func(generation int, want pki.Bundle) {
		t.Helper()
		if got, err := folder.Keys(t.Context(), generation); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("generation %d has other keys, %v", generation, err)
		}
	}
	must(t, folder.SettleKeys(t.Context(), keyring))
	expect(1, first)
	expect(2, second)
	keyring.Activate(2)
	must(t, folder.SettleKeys(t.Context(), keyring))
	expect(2, second)
	if !holds(folder.Path(keysDir, "ca.key"), second["ca.key"]) || folder.isStaged(2) {
		t.Error("the active keys are not in pki alone")
	}
}
