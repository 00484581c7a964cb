package member

import (
	"net/http"
	"strconv"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"

	"github.com/garboard/garboard/internal/etcdfile"
	"github.com/garboard/garboard/internal/member/control"
)

const (
	// changesSize is the size at which an answer takes no further revision.
	changesSize = 4 << 20
	// revisionsPerRead bounds a read by its range, since the backend's own limit can skip records.
	revisionsPerRead = 256
)

// serveChanges reads the database's history. Unlike a watch, that costs the writes nothing.
func (m *member) serveChanges(w http.ResponseWriter, r *http.Request) {
	after, err := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64)
	if err != nil || after < 0 {
		http.Error(w, "after must be a revision", http.StatusBadRequest)
		return
	}
	server := m.server.Load()
	if server == nil || m.catchUp(r.Context()) != nil {
		http.Error(w, "it is not in sync", http.StatusServiceUnavailable)
		return
	}
	present := server.KV().Rev()
	changes, err := readChanges(server.Backend(), after, present)
	// This comes after the read, so that no compaction can have begun unnoticed.
	if compacted := server.KV().FirstRev(); compacted > after || present < after {
		http.Error(w, control.ErrChangesGone.Error(), http.StatusGone)
		return
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set(control.HeaderRevision, strconv.FormatInt(changes.Revision, 10))
	w.Header().Set(control.HeaderInSync, strconv.FormatBool(changes.Revision == present))
	w.Header().Set("Content-Length", strconv.Itoa(len(changes.Records)))
	// The caller detects a failure by the length.
	_, _ = w.Write(changes.Records)
}

func readChanges(database backend.Backend, after, present int64) (control.Changes, error) {
	tx := database.ConcurrentReadTx()
	tx.RLock()
	defer tx.RUnlock()
	changes, leases := control.Changes{Revision: after}, map[int64]bool{}
	for from := after + 1; from <= present; from += revisionsPerRead {
		until := min(from+revisionsPerRead, present+1)
		keys, values := tx.UnsafeRange(schema.Key, etcdfile.RevisionKey(from), etcdfile.RevisionKey(until), 0)
		for at, key := range keys {
			revision := mvcc.BytesToRev(key).Main
			if revision > changes.Revision && len(changes.Records) > changesSize {
				return changes, nil
			}
			var written mvccpb.KeyValue
			if err := proto.Unmarshal(values[at], &written); err != nil {
				return changes, err
			}
			if id := written.Lease; id != 0 && !leases[id] {
				leases[id] = true
				if ids, grants := tx.UnsafeRange(schema.Lease, etcdfile.LeaseKey(id), nil, 0); len(ids) > 0 {
					changes.Records = changes.Records.Append(ids[0], grants[0])
				}
			}
			changes.Records, changes.Revision = changes.Records.Append(key, values[at]), revision
		}
	}
	return changes, nil
}
