package etcdfile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/lease/leasepb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"
)

const (
	// A transaction is committed at either limit, since it is held in memory.
	commitRecords, commitBytes = 5000, 16 << 20
	// unknownTTL, in seconds, is for a lease that had expired before its keys were saved.
	unknownTTL = 60
)

// Editor adds revisions to a database, and keeps only the present value of each key.
type Editor struct {
	file *os.File
	db   *bolt.DB
	tx   *bolt.Tx
	keys index
	// grants has the records of the leases that have been given, by their key.
	grants map[string][]byte
	// The open transaction has this many records and bytes.
	records, bytes int
}

// Edit takes a database back to a revision. The file has no checksum at its end, and may be empty.
// The caller closes the Editor, and then the file.
func Edit(file *os.File, revision int64) (*Editor, error) {
	e := &Editor{file: file, keys: index{}, grants: map[string][]byte{}}
	var err error
	e.db, err = bolt.Open(file.Name(), 0o600, &bolt.Options{
		NoSync: true, NoGrowSync: true, NoFreelistSync: true, FreelistType: bolt.FreelistMapType,
		// The file may have no name any more.
		OpenFile: func(name string, _ int, _ os.FileMode) (*os.File, error) {
			descriptor, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
			return os.NewFile(uintptr(descriptor), name), err
		},
	})
	if err != nil {
		return nil, err
	}
	if e.tx, err = e.db.Begin(true); err == nil {
		err = e.dropHistory(revision)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// dropHistory deletes all but the values that were present at a revision.
func (e *Editor) dropHistory(revision int64) error {
	for _, name := range schema.AllBuckets {
		if _, err := e.tx.CreateBucketIfNotExists(name.Name()); err != nil {
			return err
		}
	}
	var unwanted [][]byte
	err := bucket(e.tx, schema.Key).ForEach(func(key, value []byte) (err error) {
		var superseded []byte
		if RevisionOf(key) <= revision && len(value) > 0 {
			superseded, err = e.keys.add(key, value)
		}
		if RevisionOf(key) > revision || len(value) == 0 || mvcc.IsTombstone(key) {
			unwanted = append(unwanted, slices.Clone(key))
		}
		if superseded != nil {
			unwanted = append(unwanted, superseded)
		}
		return err
	})
	for _, key := range unwanted {
		err = cmp.Or(err, bucket(e.tx, schema.Key).Delete(key), e.count(0))
		if err != nil {
			break
		}
	}
	return err
}

// Put adds the record of a lease, or that of the next write. The Editor keeps value until it is closed.
func (e *Editor) Put(key, value []byte) error {
	if len(key) == leaseKeySize {
		e.grants[string(key)] = slices.Clone(value)
		return nil
	}
	superseded, err := e.keys.add(key, value)
	revisions := bucket(e.tx, schema.Key)
	// Revisions are only ever appended.
	revisions.FillPercent = 0.9
	if err == nil && superseded != nil {
		err = revisions.Delete(superseded)
	}
	if err == nil && !mvcc.IsTombstone(key) {
		err = revisions.Put(key, value)
	}
	return cmp.Or(err, e.count(len(value)))
}

func (e *Editor) count(bytes int) (err error) {
	if e.records, e.bytes = e.records+1, e.bytes+bytes; e.records < commitRecords && e.bytes < commitBytes {
		return nil
	}
	if err = e.tx.Commit(); err == nil {
		e.tx, err = e.db.Begin(true)
	}
	e.records, e.bytes = 0, 0
	return err
}

// Finish makes the file a snapshot at a revision, as etcdctl saves one, and returns its size.
func (e *Editor) Finish(revision int64) (size int64, _ error) {
	if compacted := compactedAt(e.tx); compacted > revision {
		return 0, fmt.Errorf("the snapshot has no history before revision %d", compacted)
	}
	// etcd takes its revision from the last record, and its own restore leaves such an empty one.
	if last, _ := bucket(e.tx, schema.Key).Cursor().Seek(RevisionKey(revision)); last == nil {
		if err := bucket(e.tx, schema.Key).Put(RevisionKey(revision), []byte{}); err != nil {
			return 0, err
		}
	}
	if err := errors.Join(e.grantLeases(), e.tx.Commit()); err != nil {
		return 0, err
	}
	err := e.db.View(func(tx *bolt.Tx) error {
		size = tx.Size()
		return nil
	})
	if err := errors.Join(err, e.db.Close(), e.file.Truncate(size)); err != nil {
		return 0, err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(e.file, 0, size)); err != nil {
		return 0, err
	}
	_, err = e.file.WriteAt(sum.Sum(nil), size)
	return size + sha256.Size, err
}

// grantLeases adds each lease that a key names and the database lacks. Such a key would never expire.
func (e *Editor) grantLeases() error {
	leases := bucket(e.tx, schema.Lease)
	for _, key := range e.keys {
		id := LeaseKey(key.lease)
		if key.lease == 0 || leases.Get(id) != nil {
			continue
		}
		grant := &leasepb.Lease{}
		if proto.Unmarshal(e.grants[string(id)], grant) != nil || grant.ID != key.lease {
			grant = &leasepb.Lease{ID: key.lease, TTL: unknownTTL}
		}
		record, err := proto.Marshal(grant)
		if err = cmp.Or(err, leases.Put(id, record)); err != nil {
			return err
		}
	}
	return nil
}

// Close gives up what Finish has not completed.
func (e *Editor) Close() {
	if e.tx != nil {
		// It fails only if the transaction has ended.
		_ = e.tx.Rollback()
	}
	e.db.Close()
}
