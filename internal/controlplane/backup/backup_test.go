package backup

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

const snapshotText = "what etcd would send"

func source(t testing.TB, sent string) Source {
	keys, err := pki.NewBundle(time.Now())
	if err != nil {
		t.Fatal(err)
	}
	snapshot := func(context.Context) (Snapshot, error) {
		content := io.NopCloser(strings.NewReader(sent))
		read := control.Snapshot{ReadCloser: content, Size: int64(len(snapshotText)), Revision: 7, InSync: true}
		return Snapshot{Snapshot: read}, nil
	}
	s := SourceOf(plan.Ref{Name: "a"}, state.New(spec.Defaults), keys)
	s.Snapshot = snapshot
	return s
}

func written(t testing.TB) []byte {
	var file bytes.Buffer
	if _, err := source(t, snapshotText).Write(t.Context(), &file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(content []byte, identities ...age.Identity) (*Verified, string, error) {
	v, err := Verify(bytes.NewReader(content), identities)
	if err != nil {
		return nil, "", err
	}
	defer v.Close()
	snapshot, err := io.ReadAll(v.Snapshot())
	return v, string(snapshot), err
}

func TestEveryByteIsVerified(t *testing.T) {
	good := written(t)
	if v, snapshot, err := read(good); err != nil || snapshot != snapshotText || v.Revision != 7 {
		t.Fatalf("got %+v, %q, %v", v, snapshot, err)
	}
	stride := 1
	if testing.Short() {
		stride = 101
	}
	for at := 0; at < len(good); at += stride {
		altered := slices.Clone(good)
		altered[at] ^= 0x20
		for name, content := range map[string][]byte{"cut": good[:at], "altered": altered} {
			if _, _, err := read(content); err == nil {
				t.Fatalf("a file that is %s at byte %d of %d passes", name, at, len(good))
			}
		}
	}
	for why, content := range map[string][]byte{
		"truncated": good[:len(good)-1], "altered": append(slices.Clone(good), 0),
		"not a Garboard backup": []byte("apiVersion: v1"),
		"newer Garboard":        bytes.Replace(good, []byte(`"formatVersion": 2`), []byte(`"formatVersion": 3`), 1),
	} {
		if _, _, err := read(content); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(written(f))
	f.Fuzz(func(t *testing.T, content []byte) {
		if _, snapshot, err := read(content); err == nil && snapshot != snapshotText {
			t.Errorf("the snapshot %q passes", snapshot)
		}
	})
}

func TestASnapshotThatBreaksOffLeavesNoFile(t *testing.T) {
	folder := Folder(t.TempDir())
	_, err := source(t, snapshotText[:5]).Save(t.Context(), folder, "a.tar")
	if names, _ := folder.List(t.Context(), ""); err == nil || len(names) > 0 {
		t.Errorf("got %v, and the files %v", err, names)
	}
}

func TestRetentionDeletesOnlyItsOwn(t *testing.T) {
	const (
		newest   = "a_20260103-000000_scheduled.tar"
		old      = "a_20260102-000000_scheduled.tar"
		older    = "a_20260101-000000_scheduled.tar"
		cutShort = "a_20260102-120000_scheduled.tar.123.partial"
	)
	names := []string{
		newest, old, older, cutShort, "notes.txt",
		"a_20250101-000000_manual.tar", "a_20250101-000000_before-1.34.3.tar",
		"a-b_20250101-000000_scheduled.tar", "ns.a_20250101-000000_scheduled.tar",
	}
	deleted := map[int][]string{0: {cutShort}, 1: {cutShort, older, old}, 2: {cutShort, older}, 9: {cutShort}}
	for keep, want := range deleted {
		if got := expired(filesNamed(names...), newest, keep); !slices.Equal(got, want) {
			t.Errorf("keeping %d deletes %v, want %v", keep, got, want)
		}
	}
}

func TestRetentionSparesTheWayBackAndANamesakesBackups(t *testing.T) {
	folder, own := Folder(t.TempDir()), source(t, snapshotText)
	year := func(ago int) time.Time { return time.Now().AddDate(-ago, 0, 0) }
	// A plane that was restored from a backup has the same name and keys.
	restored := source(t, snapshotText)
	restored.Keys = own.Keys
	wayBack, namesake := own.FileName("before-1.34.3", year(2)), restored.FileName("before-1.34.3", year(3))
	for _, name := range []string{wayBack, namesake, own.FileName("before-1.34.4", year(1))} {
		if err := folder.Put(t.Context(), name, strings.NewReader("")); err != nil {
			t.Fatal(err)
		}
	}
	taken, err := Job{
		Source: own, Store: func(context.Context) (Store, error) { return folder, nil }, Time: time.Now(),
		Before: kubeversion.Release{Version: "1.34.5"}, Keep: 1, Spared: folder.Location(wayBack), FindNamesake: true,
	}.Run(t.Context())
	if taken.Namesake.Name != namesake {
		t.Errorf("the namesake is %q", taken.Namesake.Name)
	}
	kept := slices.Sorted(slices.Values([]string{wayBack, namesake, filepath.Base(taken.Location)}))
	if names := namesIn(t, folder); err != nil || !slices.Equal(names, kept) {
		t.Errorf("got %v, and the files %v", err, names)
	}
}

func TestASecondRestoreGoesBeyondTheFirst(t *testing.T) {
	v := &Verified{Manifest: Manifest{Revision: 7}}
	first := v.LedgerAfter(state.Ledger{})
	if second := v.LedgerAfter(first); first.FirstRevision != 1_000_000_007 || second.FirstRevision != 2_000_000_007 {
		t.Errorf("they begin at %d and %d", first.FirstRevision, second.FirstRevision)
	}
}

func TestTheEndpointMovesOnlyWhenItMust(t *testing.T) {
	m := &Verified{Manifest: Manifest{Spec: spec.Defaults}}
	m.Spec.Endpoint = v1alpha1.Endpoint{Host: "api.example.com", Listen: "10.0.0.1:6443"}
	for _, c := range []struct {
		hosted       bool
		listen, want string
	}{
		{false, "", "api.example.com 10.0.0.1:6443 []"},
		{false, "127.0.0.1", " 127.0.0.1 [api.example.com]"},
		{true, "", "  [api.example.com]"},
	} {
		s, err := m.SpecFor(c.hosted, func(s *v1alpha1.ControlPlaneSpec) {
			s.Endpoint.Listen = cmp.Or(c.listen, s.Endpoint.Listen)
		})
		got := fmt.Sprintf("%s %s %v", s.Endpoint.Host, s.Endpoint.Listen, s.Endpoint.ExtraNames)
		if err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestABackupInFormat1IsRead(t *testing.T) {
	file, err := os.Open("../state/testdata/format1/backup.tar.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	v, err := Verify(unpacked, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer v.Close()
	snapshot, _ := io.ReadAll(v.Snapshot())
	if v.FormatVersion != 1 || len(v.Keys) != 8 || !bytes.Contains(snapshot, []byte("kept-through-every-change")) {
		t.Errorf("got %+v with %d keys", v.Manifest, len(v.Keys))
	}
}

func TestABackupMayHaveMoreKeysAndAnUnsupportedVersion(t *testing.T) {
	s, file := source(t, snapshotText), &bytes.Buffer{}
	s.Keys["next-ca.key"], s.Manifest.Spec.Version = []byte("more"), "1.31.9"
	if _, err := s.Write(t.Context(), file); err != nil {
		t.Fatal(err)
	}
	v, _, err := read(file.Bytes())
	if err != nil || string(v.Keys["next-ca.key"]) != "more" {
		t.Fatalf("got %+v, %v", v, err)
	}
	if _, err := v.SpecFor(false, func(*v1alpha1.ControlPlaneSpec) {}); err != nil {
		t.Errorf("it cannot be restored: %v", err)
	}
}

func TestAnEncryptedBackupHidesAllAndNeedsItsIdentity(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	must(t, err)
	stranger, err := age.GenerateHybridIdentity()
	must(t, err)
	s, file := source(t, snapshotText), &bytes.Buffer{}
	s.Recipients = []string{identity.Recipient().String()}
	_, err = s.Write(t.Context(), file)
	must(t, err)
	good := file.Bytes()
	if _, snapshot, err := read(good, stranger, identity); err != nil || snapshot != snapshotText {
		t.Fatalf("got %q, %v", snapshot, err)
	}
	for _, clear := range []string{snapshotText, "PRIVATE KEY", "manifest.json", string(s.Keys[pki.EncryptionKey])} {
		if bytes.Contains(good, []byte(clear)) {
			t.Errorf("%q is in the clear", clear)
		}
	}
	if _, _, err := read(good); !errors.Is(err, ErrNeedsIdentity) {
		t.Errorf("with no identity: %v", err)
	}
	if _, _, err := read(good, stranger); err == nil || !strings.Contains(err.Error(), "none of the identities") {
		t.Errorf("with another's: %v", err)
	}
	for at := 0; at < len(good); at += 97 {
		altered := slices.Clone(good)
		altered[at] ^= 1
		for _, content := range [][]byte{good[:at], altered} {
			if _, _, err := read(content, identity); err == nil {
				t.Fatalf("damage at byte %d passes", at)
			}
		}
	}
	s.Recipients = append(s.Recipients, stranger.Recipient().String())
	if _, err := s.Write(t.Context(), io.Discard); err == nil {
		t.Error("a post-quantum recipient was mixed with one that is not")
	}
}
