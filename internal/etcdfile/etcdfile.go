// Package etcdfile reads and writes etcd's database file while no etcd runs on it. A running etcd would
// add revisions of its own, as when a lease expires.
package etcdfile

import (
	"encoding/binary"
	"fmt"
	"os"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"go.etcd.io/etcd/server/v3/storage/backend"
)

// The sizes of the keys in the database. That of a deletion has one more byte than that of a write.
const leaseKeySize, revisionKeySize = 8, 17

// RevisionKey sorts before every record of a revision, and after those of the revisions before it.
func RevisionKey(revision int64) []byte {
	return mvcc.RevToBytes(mvcc.Revision{Main: revision}, mvcc.NewRevBytes())
}

// LeaseKey is that of a lease's record.
func LeaseKey(id int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(id)) }

// RevisionOf returns the revision of a record's key. It is zero for a lease's, and for one that is malformed.
func RevisionOf(key []byte) int64 {
	if len(key) != revisionKeySize && !mvcc.IsTombstone(key) {
		return 0
	}
	return max(0, int64(binary.BigEndian.Uint64(key)))
}

// location is the key of the record that has a Kubernetes object's present value.
type location [revisionKeySize]byte

// current is what is known of a key that exists.
type current struct {
	at    location
	lease int64
}

// index has every key that exists.
type index map[string]current

// add takes in the next record, and returns the key of the one that it supersedes, if any.
func (x index) add(key, value []byte) (superseded []byte, _ error) {
	var written mvccpb.KeyValue
	if err := proto.Unmarshal(value, &written); err != nil || RevisionOf(key) == 0 {
		return nil, fmt.Errorf("the record %x is damaged", key)
	}
	if before, exists := x[string(written.Key)]; exists {
		superseded = before.at[:]
	}
	if mvcc.IsTombstone(key) {
		delete(x, string(written.Key))
	} else {
		x[string(written.Key)] = current{at: location(key), lease: written.Lease}
	}
	return superseded, nil
}

// bucket is nil if the database has none of the name.
func bucket(tx *bolt.Tx, name backend.Bucket) *bolt.Bucket { return tx.Bucket(name.Name()) }

// open works on a file that may have no name any more.
func open(file *os.File, options bolt.Options) (*bolt.DB, error) {
	options.OpenFile = func(name string, _ int, _ os.FileMode) (*os.File, error) {
		descriptor, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		return os.NewFile(uintptr(descriptor), name), err
	}
	return bolt.Open(file.Name(), 0o600, &options)
}
