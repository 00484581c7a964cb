package etcdfile

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"slices"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/lease/leasepb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
)

const (
	// A transaction is committed at either limit, since it is held in memory.
	commitRecords, commitBytes = 5000, 16 << 20
	// unknownTTL, in seconds, is for a lease that had expired before its keys were saved.
	unknownTTL = 60
)

// Editor adds revisions to a new database, and keeps only the present value of each key.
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

// New makes a database in an empty file. The caller closes the Editor, and then the file.
// No file from elsewhere is ever edited, since bbolt can crash on a damaged one beyond any recovery.
func New(file *os.File) (*Editor, error) {
	db, err := open(file, bolt.Options{
		NoSync: true, NoGrowSync: true, NoFreelistSync: true, FreelistType: bolt.FreelistMapType,
	})
	if err != nil {
		return nil, err
	}
	e := &Editor{file: file, db: db, keys: index{}, grants: map[string][]byte{}}
	e.tx, err = db.Begin(true)
	for _, name := range schema.AllBuckets {
		if err == nil {
			_, err = e.tx.CreateBucket(name.Name())
		}
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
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

// grantLeases adds each lease that a key names. Without it, the key would never expire.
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
