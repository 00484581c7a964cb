package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"google.golang.org/protobuf/proto"

	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/etcdfile"
	"github.com/garboard/garboard/internal/member/control"
)

// writer stands for etcd. It makes one revision every 300 ms, with a few writes and deletions.
type writer struct {
	mu sync.Mutex
	// records, values and times are by revision.
	records   []control.Records
	values    []map[string]string
	times     []time.Time
	compacted int64
}

func newWriter() *writer {
	return &writer{
		records: make([]control.Records, 2), values: []map[string]string{{}, {}}, times: make([]time.Time, 2),
	}
}

func (w *writer) write(random *rand.Rand, keys, size int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	revision, values := int64(len(w.records)), maps.Clone(w.values[len(w.values)-1])
	var records control.Records
	for sub := range int64(1 + random.IntN(3)) {
		key, at := fmt.Sprint("key-", random.IntN(keys)),
			mvcc.RevToBytes(mvcc.Revision{Main: revision, Sub: sub}, mvcc.NewRevBytes())
		written := &mvccpb.KeyValue{Key: []byte(key)}
		if _, exists := values[key]; exists && random.IntN(4) == 0 {
			at = append(at, 't')
			delete(values, key)
		} else {
			values[key] = fmt.Sprintf("%*d", size, random.Int())
			written.Value, written.ModRevision = []byte(values[key]), revision
		}
		encoded, _ := proto.Marshal(written)
		records = records.Append(at, encoded)
	}
	w.records, w.values, w.times = append(w.records, records), append(w.values, values), append(w.times, time.Now())
}

func (w *writer) run(revisions int) {
	random := rand.New(rand.NewPCG(uint64(w.revision()), 0))
	for range revisions {
		time.Sleep(300 * time.Millisecond)
		w.write(random, 20, 0)
	}
}

func (w *writer) revision() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return int64(len(w.records) - 1)
}

func (w *writer) changes(_ context.Context, after int64) (control.Changes, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if after < w.compacted {
		return control.Changes{}, control.ErrChangesGone
	}
	return control.Changes{Records: slices.Concat(w.records[after+1:]...), Revision: int64(len(w.records) - 1),
		Current: true}, nil
}

// saveBase saves a snapshot that is some revisions newer than its name says.
func (w *writer) saveBase(t testing.TB, s Source, store Store, newerBy int64) {
	last := w.revision()
	base, err := Assemble(func(editor *etcdfile.Editor) (int64, error) {
		return last - newerBy, slices.Concat(w.records[:last-newerBy+1]...).Each(editor.Put)
	})
	must(t, err)
	defer base.Close()
	content, err := io.ReadAll(base.Snapshot())
	must(t, err)
	content = withRecords(t, content, slices.Concat(w.records[last-newerBy+1:]...))
	s.Snapshot = func(context.Context) (Snapshot, error) {
		return Snapshot{Snapshot: control.Snapshot{
			ReadCloser: io.NopCloser(bytes.NewReader(content)), Size: int64(len(content)), Revision: last - newerBy,
			InSync: true,
		}}, nil
	}
	_, err = Job{Source: s, Store: opening(store), Time: time.Now(), Chain: "c"}.Run(context.Background())
	must(t, err)
}

// withRecords adds history to a snapshot, as etcd would.
func withRecords(t testing.TB, snapshot []byte, records control.Records) []byte {
	path := filepath.Join(t.TempDir(), "db")
	must(t, os.WriteFile(path, snapshot[:len(snapshot)-sha256.Size], 0o600))
	db, err := bolt.Open(path, 0o600, &bolt.Options{NoSync: true})
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error { return records.Each(tx.Bucket([]byte("key")).Put) }))
	must(t, db.Close())
	content, err := os.ReadFile(path)
	must(t, err)
	sum := sha256.Sum256(content)
	return append(content, sum[:]...)
}

func opening(store Store) func(context.Context) (Store, error) {
	return func(context.Context) (Store, error) { return store, nil }
}

func (w *writer) follow(t *testing.T, s Source, store Store) (_ *Follower, stop func()) {
	f := &Follower{Chain: state.Chain{ID: "c", After: 1, Begun: time.Now()}, Store: opening(store)}
	f.Tell(s, []ReadChanges{w.changes})
	ctx, cancel := context.WithCancel(t.Context())
	go f.Run(ctx)
	return f, func() {
		cancel()
		synctest.Wait()
	}
}

// wantAt loads a point, and compares its values with those that the writer had at the revision that was chosen.
func (w *writer) wantAt(t *testing.T, store Store, point spec.Point) *Verified {
	t.Helper()
	v, err := Load(t.Context(), store, Wanted{Plane: "a", Point: point})
	must(t, err)
	defer v.Close()
	content, err := io.ReadAll(v.Snapshot())
	path := filepath.Join(t.TempDir(), "db")
	must(t, errors.Join(err, os.WriteFile(path, content, 0o600)))
	must(t, etcdfile.Read(path, func(file *etcdfile.Reader) error {
		got := map[string]string{}
		for _, key := range file.Keys() {
			got[key] = string(file.Get(key).Value)
		}
		if !maps.Equal(got, w.values[v.Revision]) || file.Revision != v.Revision {
			t.Errorf("%+v: at revision %d it has %v, want %v at %d", point, file.Revision, got, w.values[v.Revision],
				v.Revision)
		}
		return nil
	}))
	return v
}

// The base is newer than its name, and two followers write increments that overlap.
func TestEveryRevisionIsRestoredExactly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s, store := newWriter(), source(t, ""), Folder(t.TempDir())
		_, stopFirst := w.follow(t, s, store)
		w.run(20)
		w.saveBase(t, s, store, 5)
		_, stopSecond := w.follow(t, s, store)
		w.run(40)
		stopFirst()
		w.saveBase(t, s, store, 0)
		w.run(30)
		time.Sleep(2 * saveInterval)
		stopSecond()
		for revision := int64(16); revision <= w.revision(); revision++ {
			if v := w.wantAt(t, store, spec.Point{Revision: revision}); v.Revision != revision {
				t.Errorf("revision %d was restored for %d", v.Revision, revision)
			}
		}
		for revision := int64(30); revision < w.revision()-4; revision += 7 {
			v := w.wantAt(t, store, spec.Point{Time: w.times[revision]})
			if v.Revision > revision || w.times[revision].Sub(w.times[v.Revision]) > pollInterval+300*time.Millisecond {
				t.Errorf("for the time of revision %d, it chose %d", revision, v.Revision)
			}
		}
		early := w.wantAt(t, store, spec.Point{Revision: 16})
		if first := early.LedgerAfter(state.Ledger{}).FirstRevision; first != w.revision()+control.RevisionBump {
			t.Errorf("the restored plane begins at %d", first)
		}
	})
}

func TestSmallIncrementsAreMergedButNeverAcrossAChangeOfKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s, store := newWriter(), source(t, ""), Folder(t.TempDir())
		follower, stop := w.follow(t, s, store)
		w.saveBase(t, s, store, 0)
		w.run(2500)
		// The poll that reads the last write may be due at the very instant at which this sleep ends.
		time.Sleep(pollInterval)
		synctest.Wait()
		before, rotated := w.revision(), s
		rotated.Keys = source(t, "").Keys
		follower.Tell(rotated, []ReadChanges{w.changes})
		w.run(10)
		time.Sleep(2 * saveInterval)
		stop()
		if names := namesIn(t, store); len(names) > 6 {
			t.Errorf("twelve minutes have left %d files", len(names))
		}
		for revision, want := range map[int64]Source{100: s, before: s, before + 1: rotated} {
			if v := w.wantAt(t, store, spec.Point{Revision: revision}); !reflect.DeepEqual(v.Keys, want.Keys) {
				t.Errorf("revision %d has the wrong keys", revision)
			}
		}
	})
}

// flakyStore refuses files while it is down.
type flakyStore struct {
	Folder
	down atomic.Bool
}

func (s *flakyStore) Put(ctx context.Context, name string, content io.Reader) error {
	if s.down.Load() {
		return errUnavailable
	}
	return s.Folder.Put(ctx, name, content)
}

func TestAFollowerSaysWhatIsAtRiskAndWhenItsChainIsBroken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s, store := newWriter(), source(t, ""), &flakyStore{Folder: Folder(t.TempDir())}
		follower, stop := w.follow(t, s, store)
		w.saveBase(t, s, store, 0)
		for range 100 {
			w.run(1)
			if risk := time.Since(follower.Progress().Saved.Time); risk > saveInterval+pollInterval {
				t.Fatalf("%s are at risk", risk)
			}
		}
		store.down.Store(true)
		w.run(100)
		if progress := follower.Progress(); time.Since(progress.Saved.Time) < 30*time.Second || progress.Err == nil {
			t.Errorf("with the store down: %+v", progress)
		}
		store.down.Store(false)
		time.Sleep(2 * saveInterval)
		stop()
		if v := w.wantAt(t, store, spec.Point{}); v.Revision != w.revision() {
			t.Errorf("it has caught up to %d of %d", v.Revision, w.revision())
		}

		saved := w.revision()
		w.run(10)
		w.compacted = saved + 5
		follower, stop = w.follow(t, s, store)
		defer stop()
		synctest.Wait()
		if progress := follower.Progress(); !progress.Broken || progress.Saved.Revision != saved {
			t.Errorf("after a compaction: %+v", progress)
		}
	})
}

func TestAMissingOrRenamedIncrementIsNeverSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s, store := newWriter(), source(t, ""), Folder(t.TempDir())
		_, stop := w.follow(t, s, store)
		w.saveBase(t, s, store, 0)
		w.run(60)
		stop()
		names := namesIn(t, store)
		must(t, os.Remove(store.Location(names[2])))
		if _, err := Load(t.Context(), store, Wanted{Plane: "a"}); err == nil ||
			!strings.Contains(err.Error(), "are missing") {
			t.Errorf("with one missing: %v", err)
		}
		must(t, os.Link(store.Location(names[1]), store.Location(names[2])))
		if _, err := Load(t.Context(), store, Wanted{Plane: "a"}); !errors.Is(err, errMisnamed) {
			t.Errorf("with another in its place: %v", err)
		}
	})
}

func FuzzRecords(f *testing.F) {
	w := newWriter()
	w.write(rand.New(rand.NewPCG(1, 0)), 2, 0)
	f.Add([]byte(w.records[2]))
	f.Fuzz(func(t *testing.T, records []byte) {
		v, err := Assemble(func(editor *etcdfile.Editor) (int64, error) {
			return 2, control.Records(records).Each(editor.Put)
		})
		if err == nil {
			defer v.Close()
			if v.snapshotSize%512 != sha256.Size {
				t.Errorf("the snapshot has %d bytes", v.snapshotSize)
			}
		}
	})
}

func TestANamespaceSeesNoOthersBackups(t *testing.T) {
	s, store := source(t, ""), Folder(t.TempDir())
	s.Manifest.Namespace = "theirs"
	newWriter().saveBase(t, s, store, 0)
	file := namesIn(t, store)[0]
	must(t, os.Link(store.Location(file), store.Location(strings.Replace(file, "theirs.", "posing.", 1))))
	for _, wanted := range []Wanted{
		{Namespace: "mine", File: file}, {Namespace: "mine", Plane: "mine.a", PlaneID: PlaneID(s.Manifest.UID)},
		{Namespace: "mine", Plane: "mine.a", AnyPlane: true}, {Namespace: "posing", Plane: "posing.a"},
	} {
		if _, err := Load(t.Context(), store, wanted); err == nil || strings.Contains(err.Error(), "theirs") {
			t.Errorf("%+v: got %v", wanted, err)
		}
	}
	v, err := Load(t.Context(), store, Wanted{Namespace: "theirs", Plane: "theirs.a"})
	must(t, err)
	v.Close()
}

func TestADamagedDatabaseIsAnErrorAndNoPanic(t *testing.T) {
	w, random := newWriter(), rand.New(rand.NewPCG(1, 0))
	for range 200 {
		w.write(random, 500, 100)
	}
	refused := 0
	for range 30 {
		v, err := Assemble(func(editor *etcdfile.Editor) (int64, error) {
			return w.revision(), slices.Concat(w.records...).Each(editor.Put)
		})
		must(t, err)
		// The header of a page is overwritten.
		page := 2 + random.Int64N(v.snapshotSize/4096-2)
		_, err = v.snapshot.WriteAt(binary.LittleEndian.AppendUint64(nil, random.Uint64()),
			page*4096+8*random.Int64N(4))
		must(t, err)
		if v.advance(func(*etcdfile.Editor) error { return nil }) != nil {
			refused++
		}
		v.Close()
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
