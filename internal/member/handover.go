package member

import (
	"context"
	"errors"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/sleep"
)

const handOverTries = 3

var errNoSuccessor = errors.New("no other voter is ready")

type peer struct {
	id      uint64
	address control.Address
}

func (m *member) otherVoters() []peer {
	server := m.server.Load()
	var voters []peer
	for _, other := range server.Cluster().Members() {
		if other.ID == server.MemberID() || other.IsLearner {
			continue
		}
		if address, err := control.AddressOfPeer(other.PeerURLs[0]); err == nil {
			voters = append(voters, peer{id: uint64(other.ID), address: address})
		}
	}
	return voters
}

func (m *member) leads() bool {
	server := m.server.Load()
	return server.Leader() == server.MemberID()
}

func (m *member) followLeadership(ctx context.Context) {
	server := m.server.Load()
	for changed := server.LeaderChangedNotify(); ; {
		select {
		case <-changed:
			changed = server.LeaderChangedNotify()
			m.gate.leaderChanged()
		case <-ctx.Done():
			return
		}
	}
}

// giveUpLeadership moves leadership away while no member has a write in flight.
func (m *member) giveUpLeadership(ctx context.Context) (err error) {
	for try := 1; try <= handOverTries && m.leads() && len(m.otherVoters()) > 0; try++ {
		reachable, successor := m.surveyVoters(ctx)
		if successor == 0 {
			return errNoSuccessor
		}
		// In the end a few dropped writes are better than a leader that never leaves.
		if err = m.quiet(ctx, reachable); err != nil && try < handOverTries {
			m.log.Info("writes did not finish in time for a hand-over", zap.Error(err))
			sleep.For(ctx, m.Timing.HoldLimit()+m.Timing.Heartbeat)
			continue
		}
		transfer, cancel := context.WithTimeout(ctx, 2*m.Timing.Election)
		err = m.server.Load().MoveLeader(transfer, uint64(m.server.Load().MemberID()), successor)
		cancel()
	}
	if !m.leads() {
		return nil
	}
	return err
}

// surveyVoters returns the voters that answer, and the ID of the best of them to lead, or zero.
func (m *member) surveyVoters(ctx context.Context) (reachable []peer, successor uint64) {
	ctx, cancel := context.WithTimeout(ctx, m.Timing.StatusLimit())
	defer cancel()
	voters := m.otherVoters()
	answers := make([]*control.Status, len(voters))
	var asked sync.WaitGroup
	for at, voter := range voters {
		asked.Go(func() {
			if status, err := m.peers.Status(ctx, voter.address); err == nil {
				answers[at] = &status
			}
		})
	}
	asked.Wait()

	var best *control.Status
	for at, status := range answers {
		if status == nil {
			continue
		}
		reachable = append(reachable, voters[at])
		if status.Ready && status.Traffic == control.Serving && (best == nil || best.DataLost && !status.DataLost) {
			best, successor = status, status.ID
		}
	}
	return reachable, successor
}

// quiet has every member hold new calls, and waits for the writes in flight.
func (m *member) quiet(ctx context.Context, voters []peer) error {
	// The other half of the hold is left for the transfer.
	ctx, cancel := context.WithTimeout(ctx, m.Timing.HoldLimit()/2)
	defer cancel()
	var holds errgroup.Group
	holds.Go(func() error { return m.gate.hold(ctx) })
	for _, voter := range voters {
		holds.Go(func() error { return m.peers.Hold(ctx, voter.address) })
	}
	return holds.Wait()
}
