package member

import (
	"context"
	"errors"
	"time"

	etcderrors "go.etcd.io/etcd/server/v3/etcdserver/errors"

	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/sleep"
)

// catchUp succeeds once the member has applied all that the cluster had committed when it was called.
func (m *member) catchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, m.Timing.SyncLimit())
	defer cancel()
	server := m.server.Load()
	for {
		// A read that is made with no leader is dropped, and repeated only half a second later.
		if server.Lead() != 0 {
			if err := server.LinearizableReadNotify(ctx); !errors.Is(err, etcderrors.ErrLeaderChanged) {
				return err
			}
		}
		if !sleep.For(ctx, 5*time.Millisecond) {
			return ctx.Err()
		}
	}
}

func (m *member) status(ctx context.Context) control.Status {
	var status control.Status
	server := m.server.Load()
	if server == nil {
		status.Traffic, _, status.Stopping = m.traffic.current()
		status.Problem = "it is opening its data"
		status.AwaitsSnapshot, status.ReceivingSnapshot = m.upload.awaited(), m.upload.receiving.Load()
		if status.AwaitsSnapshot {
			status.Problem = "it is waiting for `garboard restore` to send the snapshot"
		}
		if salvage := m.salvage.Load(); salvage != nil {
			status.LogDamaged, status.Revision = true, salvage.revision
			status.DatabaseBytes = DatabaseSize(m.DataDir)
			status.LowDiskSpace = m.lacksRoomToCopy(status.DatabaseBytes)
			status.Problem = salvage.cause.Error()
		}
		return status
	}
	asked := time.Now()
	if status.InSync = m.catchUp(ctx) == nil; status.InSync {
		m.lastInSync.Store(&asked)
	}
	if last := m.lastInSync.Load(); last != nil {
		status.LastInSync = *last
	}
	status.ID, status.ClusterID = uint64(server.MemberID()), server.Cluster().ID().String()
	status.Leader, status.Applied, status.DataLost = m.leads(), server.AppliedIndex(), m.data.lost()
	status.Committed, status.Quota = server.CommittedIndex(), m.Quota
	m.database.describe(server, &status)
	status.LowDiskSpace = m.lacksRoomToCopy(status.DatabaseBytes)
	for _, alarm := range server.Alarms() {
		status.Alarm = alarm.Alarm.String()
	}
	voter := false
	for _, listed := range server.Cluster().Members() {
		status.Members = append(status.Members, control.Peer{
			ID: uint64(listed.ID), URL: listed.PeerURLs[0], Learner: listed.IsLearner,
		})
		voter = voter || listed.ID == server.MemberID() && !listed.IsLearner
	}
	var open bool
	status.Traffic, open, status.Stopping = m.traffic.current()

	switch {
	case status.Defragmenting && (!open || !status.InSync):
		status.Problem = "it is being defragmented"
	case !status.InSync && server.Lead() == 0:
		status.Problem = "it has no leader"
	case !status.InSync:
		status.Problem = "it is behind its leader"
	case !voter:
		status.Problem = "it has no vote yet"
	case !open:
		status.Problem = "it takes no clients"
	default:
		status.Ready = true
	}
	return status
}

func (m *member) lacksRoomToCopy(databaseBytes int64) bool {
	free, err := FreeSpace(m.DataDir)
	return err == nil && free < databaseBytes+Overhead
}
