package control

import "time"

// ShortestSyncLimit leaves a busy machine time for a read through raft.
const ShortestSyncLimit = 500 * time.Millisecond

// Timing is raft's clock. A member's other limits follow from it.
type Timing struct {
	Heartbeat time.Duration
	// Election is how long a follower waits for a heartbeat before it stands for election.
	Election time.Duration
}

// SyncLimit is the lag within which a member counts as caught up.
func (t Timing) SyncLimit() time.Duration { return max(ShortestSyncLimit, t.Election/2) }

// StatusLimit is how long a member may take to report its status, which includes a try at catching up.
func (t Timing) StatusLimit() time.Duration { return 2 * t.SyncLimit() }

// HoldLimit ends a hold on writes whose leader never moved, as when the leader died half way.
func (t Timing) HoldLimit() time.Duration { return max(time.Second, 2*t.Election) }

// IsolationLimit is how long a member keeps its clients while it is out of sync and another is ready.
// A stall that is too short to cause an election does not reach it. An election does not send clients
// away either, because no other member is ready then.
func (t Timing) IsolationLimit() time.Duration { return max(time.Second, t.Election) }

// CallGrace exceeds etcd's own timeout for a call, which is 5 s and two election timeouts.
func (t Timing) CallGrace() time.Duration { return 9*time.Second + 2*t.Election }
