package etcdfile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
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
	// Revision is the database's last.
	Revision int64
	tx       *bolt.Tx
	keys     index
}

// Read opens a snapshot, or a copy of a member's db file, for as long as use runs.
func Read(path string, use func(*Reader) error) (err error) {
	if err := checkSum(path); err != nil {
		return err
	}
	// bbolt trusts its file, which it maps into memory.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errNoDatabase, cause)
		}
	}()
	db, err := bolt.Open(path, 0, &bolt.Options{ReadOnly: true, Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return errors.New("an etcd is running on it; use `etcdctl snapshot save`")
	} else if err != nil {
		return errNoDatabase
	}
	defer db.Close()
	return db.View(func(tx *bolt.Tx) error {
		r := &Reader{tx: tx, keys: index{}}
		if err := r.readIndex(path); err != nil {
			return err
		}
		return use(r)
	})
}

func checkSum(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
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

func (r *Reader) readIndex(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() < r.tx.Size() {
		return errors.New("it is truncated")
	}
	if bucket(r.tx, schema.Key) == nil || bucket(r.tx, schema.Meta) == nil || bucket(r.tx, schema.Lease) == nil {
		return errNoDatabase
	}
	r.Revision = compactedAt(r.tx)
	return bucket(r.tx, schema.Key).ForEach(func(key, value []byte) error {
		r.Revision = max(r.Revision, RevisionOf(key))
		_, err := r.keys.add(key, value)
		return err
	})
}

// Keys returns every key that exists, in the order of their last writes.
func (r *Reader) Keys() []string {
	return slices.SortedFunc(maps.Keys(r.keys), func(a, b string) int {
		first, second := r.keys[a].at, r.keys[b].at
		return bytes.Compare(first[:], second[:])
	})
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
