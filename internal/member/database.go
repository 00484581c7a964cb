package member

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/sleep"
)

const (
	// stallLimit ends the transfer of a snapshot that has stalled. The database grows while one is being read.
	stallLimit = time.Minute
	// defragmentPatience bounds the waits before and after a defragmentation.
	defragmentPatience = 2 * time.Minute
)

// databaseFile keeps snapshots and defragmentations apart: the second would wait for the first with
// all of etcd's locks held.
type databaseFile struct {
	file    sync.RWMutex
	readers atomic.Int32

	mu            sync.Mutex
	defragmenting bool
	ended         time.Time
	endedAt       int64
	// These are as last seen, since etcd cannot be asked while it defragments.
	bytes, inUse, revision int64
}

func (d *databaseFile) describe(server *etcdserver.EtcdServer, status *control.Status) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.defragmenting {
		d.bytes, d.inUse, d.revision = server.Backend().Size(), server.Backend().SizeInUse(), server.KV().Rev()
	}
	status.DatabaseBytes, status.DatabaseInUse, status.Revision = d.bytes, d.inUse, d.revision
	status.BeingRead = d.readers.Load() > 0
	if status.Defragmenting = d.defragmenting; !d.ended.IsZero() {
		status.Defragmented, status.DefragmentedAt = time.Since(d.ended), d.endedAt
	}
}

var errOpening = errors.New("it is opening its data")

func (m *member) serveSnapshot(w http.ResponseWriter, r *http.Request) {
	m.database.file.RLock()
	defer m.database.file.RUnlock()
	m.database.readers.Add(1)
	defer m.database.readers.Add(-1)
	if salvage := m.salvage.Load(); salvage != nil {
		m.serveDatabaseFile(w, salvage.revision)
		return
	}
	server := m.server.Load()
	if server == nil {
		http.Error(w, errOpening.Error(), http.StatusServiceUnavailable)
		return
	}
	inSync := m.awaitCaughtUp(r.Context(), 3*time.Second)
	revision := server.KV().Rev()
	snapshot := server.Backend().Snapshot()
	defer snapshot.Close()
	sendSnapshot(w, snapshotHeader{revision: revision, size: snapshot.Size(), inSync: inSync}, snapshot.WriteTo)
}

type snapshotHeader struct {
	revision, size int64
	inSync         bool
}

// sendSnapshot sends a database followed by its SHA-256. The caller detects a failure by the length.
func sendSnapshot(w http.ResponseWriter, header snapshotHeader, writeDatabase func(io.Writer) (int64, error)) {
	w.Header().Set(control.HeaderInSync, strconv.FormatBool(header.inSync))
	w.Header().Set(control.HeaderRevision, strconv.FormatInt(header.revision, 10))
	w.Header().Set("Content-Length", strconv.FormatInt(header.size+sha256.Size, 10))
	sum := sha256.New()
	if _, err := writeDatabase(io.MultiWriter(sum, impatient{w})); err == nil {
		_, _ = w.Write(sum.Sum(nil))
	}
}

type impatient struct{ http.ResponseWriter }

func (w impatient) Write(data []byte) (int, error) {
	if err := http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(stallLimit)); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}

func (m *member) awaitCaughtUp(ctx context.Context, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for m.catchUp(ctx) != nil {
		if !sleep.For(ctx, 10*time.Millisecond) {
			return false
		}
	}
	return true
}

func (m *member) beginDefragmenting() error {
	server, d := m.server.Load(), &m.database
	if server == nil {
		return errOpening
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.defragmenting {
		return nil
	}
	if !d.file.TryLock() {
		return errors.New("a snapshot is being read")
	}
	d.defragmenting = true
	go func() {
		defer d.file.Unlock()
		revision := server.KV().Rev()
		if err := m.defragment(server, revision); err != nil {
			m.log.Warn("could not defragment", zap.Error(err))
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.defragmenting, d.ended, d.endedAt = false, time.Now(), revision
	}()
	return nil
}

// defragment leaves traffic first, since the member answers nothing meanwhile.
// The only voter has nowhere to send its clients.
func (m *member) defragment(server *etcdserver.EtcdServer, revision int64) error {
	ctx, cancel := context.WithTimeout(context.Background(), defragmentPatience)
	defer cancel()
	// An API server writes a key before it compacts, so under the alarm it cannot.
	if len(spaceAlarms(server)) > 0 {
		_, err := server.Compact(ctx, &pb.CompactionRequest{Revision: revision, Physical: true})
		if err != nil && !errors.Is(err, mvcc.ErrCompacted) {
			return err
		}
	}
	if len(m.otherVoters()) > 0 {
		m.traffic.requestDrain()
		defer m.awaitTraffic(context.Background(), control.Serving, 5*time.Second)
		defer m.traffic.requestResume()
		if !m.awaitTraffic(ctx, control.Drained, leaveLimit) {
			return errors.New("it could not hand over")
		}
	}
	defer m.awaitCaughtUp(context.Background(), defragmentPatience)
	return server.Defragment()
}

func (m *member) awaitTraffic(ctx context.Context, wanted control.Traffic, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if state, _, _ := m.traffic.current(); state == wanted {
			return true
		}
		if !sleep.For(ctx, 10*time.Millisecond) {
			return false
		}
	}
}

func spaceAlarms(server *etcdserver.EtcdServer) []*pb.AlarmMember {
	return slices.DeleteFunc(server.Alarms(), func(alarm *pb.AlarmMember) bool {
		return alarm.Alarm != pb.AlarmType_NOSPACE
	})
}

// disarm also clears the alarms of members that have left.
func (m *member) disarm(ctx context.Context) error {
	server := m.server.Load()
	if server == nil {
		return errOpening
	}
	for _, alarm := range spaceAlarms(server) {
		request := &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm}
		if _, err := server.Alarm(ctx, request); err != nil {
			return err
		}
	}
	return nil
}
