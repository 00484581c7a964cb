package member

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"time"

	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/sleep"
)

// logRecheckInterval is how often a member looks whether someone has put a good log in place.
const logRecheckInterval = 2 * time.Second

// salvage describes a member whose write-ahead log is damaged and whose database is whole.
// Such a member cannot join raft, but it can still be backed up and recovered from.
type salvage struct {
	cause    error
	revision int64
}

// checkLog reads the write-ahead log as etcd does first when it starts.
func checkLog(dataDir string) error {
	dir := datadir.ToWALDir(dataDir)
	if !wal.Exist(dir) {
		return errors.New("it is missing")
	}
	_, err := wal.ValidSnapshotEntries(zap.NewNop(), dir)
	return err
}

// awaitReadableLog returns at once if the write-ahead log is readable. Otherwise the member offers
// its database on the control port until the log is repaired or ctx ends.
func (m *member) awaitReadableLog(ctx context.Context) error {
	// A member without a database, or one that is joining, has yet to write its log.
	if !HasDatabase(m.DataDir) || m.mayStartEmpty() {
		return nil
	}
	cause := checkLog(m.DataDir)
	if cause == nil || errors.Is(cause, fs.ErrPermission) {
		return cause
	}
	database, err := snapshot.NewV3(zap.NewNop()).Status(datadir.ToBackendFileName(m.DataDir))
	if err != nil {
		return dataLost{fmt.Errorf("the write-ahead log and the database in %s are both damaged: %w", m.DataDir, err)}
	}
	m.log.Warn("the write-ahead log is damaged, and the database is whole", zap.Error(cause))
	m.salvage.Store(&salvage{cause: cause, revision: database.Revision})
	defer m.salvage.Store(nil)
	for sleep.For(ctx, logRecheckInterval) {
		if !HasDatabase(m.DataDir) {
			return dataLost{fmt.Errorf("the data in %s is gone", m.DataDir)}
		}
		if checkLog(m.DataDir) == nil {
			break
		}
	}
	return nil
}

// serveDatabaseFile sends the database of a member that has not opened it, in the form of a snapshot.
func (m *member) serveDatabaseFile(w http.ResponseWriter, revision int64) {
	file, err := os.Open(datadir.ToBackendFileName(m.DataDir))
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer file.Close()
	size := DatabaseSize(m.DataDir)
	sendSnapshot(w, snapshotHeader{revision: revision, size: size}, func(to io.Writer) (int64, error) {
		return io.CopyN(to, file, size)
	})
}
