package member

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/sleep"
)

// damagedMarker is a file whose text says why the data beside it must not be served.
const damagedMarker = "DAMAGED"

// ExitDataLost is the exit code of a member that will never run again with the data that it has.
const ExitDataLost = 66

type dataLost struct{ error }

func (dataLost) PartExitCode() int { return ExitDataLost }

// HasData says whether a data folder holds both a write-ahead log and a database.
func HasData(dir string) bool { return HasDatabase(dir) && wal.Exist(datadir.ToWALDir(dir)) }

// HasDatabase says whether a data folder holds a database, from which a cluster could be rebuilt.
func HasDatabase(dir string) bool {
	_, err := os.Stat(datadir.ToBackendFileName(dir))
	return err == nil
}

// DatabaseSize is the size of the database in a data folder, or zero.
func DatabaseSize(dir string) int64 {
	info, err := os.Stat(datadir.ToBackendFileName(dir))
	if err != nil {
		return 0
	}
	return info.Size()
}

// dataFolder watches over a member's files. etcd itself goes on writing to files that were deleted.
type dataFolder struct {
	dir string
	// log is the raft log's folder as it was at the start.
	log os.FileInfo
}

// checkBeforeStart keeps a member that has voted from starting with less than it promised to keep.
func (d *dataFolder) checkBeforeStart(mayBeEmpty bool) error {
	if why, err := os.ReadFile(filepath.Join(d.dir, damagedMarker)); err == nil {
		return dataLost{fmt.Errorf("the data in %s is damaged: %s", d.dir, why)}
	}
	if !mayBeEmpty && !HasDatabase(d.dir) {
		return dataLost{fmt.Errorf("the data in %s is gone, and a member never starts afresh", d.dir)}
	}
	return nil
}

func (d *dataFolder) remember() (err error) {
	d.log, err = os.Stat(datadir.ToWALDir(d.dir))
	return err
}

func (d *dataFolder) lost() bool {
	log, err := os.Stat(datadir.ToWALDir(d.dir))
	if err != nil {
		return os.IsNotExist(err)
	}
	if _, err := os.Stat(datadir.ToBackendFileName(d.dir)); os.IsNotExist(err) {
		return true
	}
	segments, err := os.ReadDir(datadir.ToWALDir(d.dir))
	return !os.SameFile(log, d.log) ||
		err == nil && !slices.ContainsFunc(segments, func(e os.DirEntry) bool {
			return filepath.Ext(e.Name()) == ".wal"
		})
}

func (d *dataFolder) markDamaged(why string) error {
	if err := os.WriteFile(filepath.Join(d.dir, damagedMarker), []byte(why), 0o600); err != nil {
		return fmt.Errorf("the data in %s is damaged (%s), and cannot be marked so: %w", d.dir, why, err)
	}
	return dataLost{fmt.Errorf("the data in %s is damaged: %s", d.dir, why)}
}

const purgeInterval = 30 * time.Second

// purgeOldFiles keeps as many as etcd does, until ctx ends. etcd's own purge ends the process when the
// folder has been deleted, and the process is then the last place where the data is.
func (d *dataFolder) purgeOldFiles(ctx context.Context, log *zap.Logger) {
	snapshots := func(suffix string) func() <-chan error {
		return func() <-chan error {
			_, failed := fileutil.PurgeFileWithoutFlock(log, datadir.ToSnapDir(d.dir), suffix,
				embed.DefaultMaxSnapshots, purgeInterval, ctx.Done())
			return failed
		}
	}
	segments := func() <-chan error {
		return fileutil.PurgeFile(log, datadir.ToWALDir(d.dir), "wal", embed.DefaultMaxWALs, purgeInterval, ctx.Done())
	}
	for _, purge := range []func() <-chan error{snapshots("snap"), snapshots("snap.db"), segments} {
		go func() {
			for again := true; again; again = sleep.For(ctx, purgeInterval) {
				select {
				case err := <-purge():
					log.Warn("cannot remove old files", zap.Error(err))
				case <-ctx.Done():
				}
			}
		}()
	}
}
