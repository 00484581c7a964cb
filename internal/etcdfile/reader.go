package etcdfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
)

// checksumBlock is what the size of a database is a multiple of. A snapshot has its SHA-256 after that.
const checksumBlock = 512

var errNoDatabase = errors.New("it is not an etcd snapshot or database, or it is damaged")

// Reader has the present values of a database that it never changes.
type Reader struct {
	// Revision is the database's last. Its history before Compacted may be incomplete.
	Revision, Compacted int64
	tx                  *bolt.Tx
	keys                index
	sorted              []string
}

// Read opens a snapshot, or a copy of a member's db file, for as long as use runs.
func Read(path string, use func(*Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	if err := checkSum(file); err != nil {
		return err
	}
	return ReadAt(file, math.MaxInt64, use)
}

// ReadAt is Read for the values at a revision, in a file whose checksum has been checked.
func ReadAt(file *os.File, revision int64, use func(*Reader) error) (err error) {
	// bbolt trusts its file, which it maps into memory.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errNoDatabase, cause)
		}
	}()
	db, err := open(file, bolt.Options{ReadOnly: true, Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return errors.New("an etcd is running on it; use `etcdctl snapshot save`")
	} else if err != nil {
		return errNoDatabase
	}
	defer db.Close()
	return db.View(func(tx *bolt.Tx) error {
		if info, err := file.Stat(); err == nil && info.Size() < tx.Size() {
			return errors.New("it is truncated")
		}
		r := &Reader{tx: tx, keys: index{}}
		if err := r.readIndex(revision); err != nil {
			return err
		}
		return use(r)
	})
}

func checkSum(file *os.File) error {
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular() || info.Size() < checksumBlock:
		return errNoDatabase
	case info.Size()%checksumBlock == 0:
		return nil
	case info.Size()%checksumBlock != sha256.Size:
		return errNoDatabase
	}
	sum := sha256.New()
	_, err = io.CopyN(sum, file, info.Size()-sha256.Size)
	stated, unread := io.ReadAll(file)
	if err = cmp.Or(err, unread); err == nil && !bytes.Equal(stated, sum.Sum(nil)) {
		return errors.New("it is damaged: it does not match its checksum")
	}
	return err
}

func (r *Reader) readIndex(revision int64) error {
	if bucket(r.tx, schema.Key) == nil || bucket(r.tx, schema.Meta) == nil || bucket(r.tx, schema.Lease) == nil {
		return errNoDatabase
	}
	r.Compacted = RevisionOf(bucket(r.tx, schema.Meta).Get(schema.ScheduledCompactKeyName))
	r.Revision = r.Compacted
	return bucket(r.tx, schema.Key).ForEach(func(key, value []byte) (err error) {
		// An empty record only marks the revision of a restore.
		if r.Revision = max(r.Revision, RevisionOf(key)); RevisionOf(key) <= revision && len(value) > 0 {
			_, err = r.keys.add(key, value)
		}
		return err
	})
}

// Keys returns every key that exists, in the order of their last writes. The caller does not change them.
func (r *Reader) Keys() []string {
	if r.sorted == nil {
		type located struct {
			key string
			at  location
		}
		all := make([]located, 0, len(r.keys))
		for key, present := range r.keys {
			all = append(all, located{key, present.at})
		}
		slices.SortFunc(all, func(a, b located) int { return bytes.Compare(a.at[:], b.at[:]) })
		for _, next := range all {
			r.sorted = append(r.sorted, next.key)
		}
	}
	return r.sorted
}

// Get returns a key's present value, or nil.
func (r *Reader) Get(key string) *mvccpb.KeyValue {
	present, exists := r.keys[key]
	var value mvccpb.KeyValue
	// The index was made from the same record.
	if !exists || proto.Unmarshal(bucket(r.tx, schema.Key).Get(present.at[:]), &value) != nil {
		return nil
	}
	return &value
}

// CopyTo adds a key to another database, at its own revision and with its lease. changed replaces its name and value.
func (r *Reader) CopyTo(e *Editor, key string, changed *mvccpb.KeyValue) error {
	present := r.keys[key]
	record, err := proto.Marshal(changed)
	if lease := LeaseKey(present.lease); err == nil && present.lease != 0 {
		err = e.Put(lease, bucket(r.tx, schema.Lease).Get(lease))
	}
	return cmp.Or(err, e.Put(present.at[:], record))
}

// CopyAll adds every key to another database, as it is.
func (r *Reader) CopyAll(e *Editor) error {
	for _, key := range r.Keys() {
		if err := r.CopyTo(e, key, r.Get(key)); err != nil {
			return err
		}
	}
	return nil
}
