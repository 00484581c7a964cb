package member

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/member/control"
)

// founder is the first member of a cluster that is made from a snapshot.
type founder struct {
	Name, DataDir string
	Address       control.Address
}

// restore makes the founder's data from a snapshot, and marks every earlier revision as compacted.
// It works in a folder of its own, so that the data appears whole or not at all.
func (f founder) restore(config snapshot.RestoreConfig) error {
	peer := f.Address.PeerURL().String()
	config.Name, config.PeerURLs = f.Name, []string{peer}
	config.InitialCluster, config.InitialClusterToken = f.Name+"="+peer, rand.Text()
	config.OutputDataDir, config.MarkCompacted = filepath.Join(f.DataDir, "seeding"), true
	if err := errors.Join(os.MkdirAll(f.DataDir, 0o700), os.RemoveAll(config.OutputDataDir)); err != nil {
		return err
	}
	defer os.RemoveAll(config.OutputDataDir)
	if err := snapshot.NewV3(zap.NewNop()).Restore(config); err != nil {
		return fmt.Errorf("cannot restore the snapshot: %w", err)
	}
	return atomicfile.Rename(datadir.ToMemberDir(config.OutputDataDir), datadir.ToMemberDir(f.DataDir))
}

func (c Config) founder() founder {
	return founder{Name: c.Name, DataDir: c.DataDir, Address: c.Advertise}
}

// seed returns when the member has the data that it is to start with, or ctx has ended.
func (m *member) seed(ctx context.Context) error {
	switch {
	case m.upload.done != nil:
		select {
		case <-m.upload.done:
		case <-ctx.Done():
		}
	case m.Seed != "" && !m.Seed.IsUpload():
		return m.founder().rebuild(string(m.Seed))
	}
	return nil
}

// rebuild moves the member's data aside and makes a new cluster's from it. It can be cut short at any point.
func (f founder) rebuild(aside string) error {
	aside = filepath.Join(f.DataDir, aside)
	if _, err := os.Stat(datadir.ToMemberDir(aside)); errors.Is(err, fs.ErrNotExist) {
		if !HasDatabase(f.DataDir) {
			return dataLost{fmt.Errorf("the data in %s is gone, so there is nothing to rebuild from", f.DataDir)}
		}
		if err := os.MkdirAll(aside, 0o700); err != nil {
			return err
		}
		if err := atomicfile.Rename(datadir.ToMemberDir(f.DataDir), datadir.ToMemberDir(aside)); err != nil {
			return err
		}
	}
	if HasData(f.DataDir) {
		return nil
	}
	return f.restore(snapshot.RestoreConfig{
		SnapshotPath: datadir.ToBackendFileName(aside), SkipHashCheck: true, RevisionBump: control.RevisionBump,
	})
}

// upload is a founder's wait for its snapshot. done is nil if it has never waited.
type upload struct {
	mu   sync.Mutex
	done chan struct{}
	// receiving is true while a snapshot arrives or is being restored.
	receiving atomic.Bool
}

func (u *upload) awaited() bool {
	select {
	case <-u.done:
		return false
	default:
		return u.done != nil
	}
}

func (m *member) receiveSnapshot(w http.ResponseWriter, r *http.Request) {
	m.upload.mu.Lock()
	defer m.upload.mu.Unlock()
	bump, err := strconv.ParseInt(r.URL.Query().Get("bump"), 10, 64)
	if err != nil || bump <= 0 || !m.upload.awaited() {
		http.Error(w, "only a founder without data takes a snapshot, and only with a bump", http.StatusConflict)
		return
	}
	m.upload.receiving.Store(true)
	defer m.upload.receiving.Store(false)
	path := filepath.Join(m.DataDir, "snapshot.db")
	defer os.Remove(path)
	if err = save(path, impatientBody{w, r.Body}); err == nil {
		err = m.founder().restore(snapshot.RestoreConfig{SnapshotPath: path, RevisionBump: uint64(bump)})
	}
	if err == nil {
		close(m.upload.done)
	}
	answer(w, struct{}{}, err)
}

// impatientBody fails when the sender stalls, so that the restore can expire.
type impatientBody struct {
	w    http.ResponseWriter
	body io.Reader
}

func (b impatientBody) Read(data []byte) (int, error) {
	if err := http.NewResponseController(b.w).SetReadDeadline(time.Now().Add(stallLimit)); err != nil {
		return 0, err
	}
	return b.body.Read(data)
}

func save(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
