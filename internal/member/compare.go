package member

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/sleep"
)

const (
	compareInterval = 5 * time.Minute
	// compareRetry follows a comparison that could not be made, as when a peer is down or compacting.
	compareRetry = 5 * time.Second
)

// compareWithPeers finds damage that etcd can still read. etcd's own checks answer it by refusing
// writes in the whole cluster, or by refusing to start whichever member restarts next. Here only
// the member that two others outvote gives up.
func (m *member) compareWithPeers(ctx context.Context) error {
	for pause := time.Second; sleep.For(ctx, pause); {
		pause = compareRetry
		peers := m.otherVoters()
		if len(peers) < 2 || m.catchUp(ctx) != nil {
			continue
		}
		verdict, err := m.compare(ctx, peers)
		if err != nil {
			m.log.Info("could not compare data with peers", zap.Error(err))
			continue
		}
		if slices.Contains(verdict.Outvoted(), m.Name) {
			why := fmt.Sprintf("at revision %d it differs from two other members, which agree", verdict.Revision)
			return m.data.markDamaged(why)
		}
		pause = compareInterval
	}
	return nil
}

func (m *member) compare(ctx context.Context, peers []peer) (control.Verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	members := map[string]control.Hasher{
		m.Name: func(_ context.Context, revision int64) (control.Hash, error) { return m.hash(revision) },
	}
	for _, peer := range peers {
		members[peer.address.Client()] = func(ctx context.Context, revision int64) (control.Hash, error) {
			return m.peers.Hash(ctx, peer.address, revision)
		}
	}
	return control.Compare(ctx, members, m.server.Load().KV().Rev())
}

func (m *member) hash(revision int64) (control.Hash, error) {
	hash, _, err := m.server.Load().KV().HashStorage().HashByRev(revision)
	return control.Hash{Sum: hash.Hash, Compacted: hash.CompactRevision}, err
}
