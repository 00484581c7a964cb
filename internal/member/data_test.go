package member

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	database = "member/snap/db"
	raftLog  = "member/wal"
	segment  = raftLog + "/0000000000000000-0000000000000000.wal"
)

func fill(t *testing.T, dir string) {
	t.Helper()
	for _, file := range []string{database, segment} {
		must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(file)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, file), []byte("data"), 0o600))
	}
}

func filledFolder(t *testing.T) *dataFolder {
	t.Helper()
	d := &dataFolder{dir: t.TempDir()}
	fill(t, d.dir)
	must(t, d.remember())
	if err := d.checkBeforeStart(false); err != nil || d.lost() {
		t.Fatalf("a whole folder counts as lost: %v", err)
	}
	return d
}

func TestLosingAnyPartOfTheDataIsNoticedAndStopsTheNextStart(t *testing.T) {
	paths := map[string]string{"everything": ".", "database": database, "raft log": raftLog, "its segments": segment}
	for name, path := range paths {
		t.Run(name, func(t *testing.T) {
			d := filledFolder(t)
			must(t, os.RemoveAll(filepath.Join(d.dir, path)))
			if !d.lost() {
				t.Error("the running member does not notice")
			}
			// A member that still has its database offers that for a recovery, and stays out of raft.
			if d.checkBeforeStart(false) == nil && checkLog(d.dir) == nil {
				t.Error("the member would start")
			}
		})
	}
}

func TestANewMemberMayStartEmpty(t *testing.T) {
	must(t, (&dataFolder{dir: filepath.Join(t.TempDir(), "new")}).checkBeforeStart(true))
}

func TestACopyPutInPlaceOfTheOpenFilesCountsAsLost(t *testing.T) {
	d := filledFolder(t)
	must(t, os.Rename(filepath.Join(d.dir, "member"), filepath.Join(d.dir, "moved")))
	fill(t, d.dir)
	if !d.lost() {
		t.Error("etcd would go on writing to the moved files unnoticed")
	}
}

func TestDataMarkedAsDamagedIsNeverServedAgain(t *testing.T) {
	d := filledFolder(t)
	marked := d.markDamaged("it differs")
	next := &dataFolder{dir: d.dir}
	for _, err := range []error{marked, next.checkBeforeStart(false), next.checkBeforeStart(true)} {
		if err == nil || !strings.Contains(err.Error(), "is damaged: it differs") {
			t.Errorf("got %v", err)
		}
	}
}

func TestDamageIsReportedEvenIfItCannotBeMarked(t *testing.T) {
	err := (&dataFolder{dir: filepath.Join(t.TempDir(), "gone")}).markDamaged("it differs")
	if !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), "it differs") {
		t.Errorf("got %v", err)
	}
}
