package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// cluster models raft: a majority of voters commits, and a change of membership is a commit.
type cluster struct {
	id    string
	peers []control.Peer
	// committed counts the acknowledged writes. Clients make one each tick that there is a quorum.
	committed int
	leader    *machine
	alarm     string
	// live is how much of the database a compaction and a defragmentation would leave.
	live    int64
	secrets secrets
}

// data is a member's copy.
type data struct {
	cluster      *cluster
	memberID     uint64
	writes       int
	bytes, inUse int64
	// seed is the one that it was made from.
	seed control.Seed
	// everVoted stays true after removedAt.
	everVoted bool
	removedAt time.Time

	// wiped data is gone from disk. A running process still holds it.
	wiped bool
	// unreadable data keeps its member from starting. With logDamaged, the database is still whole.
	unreadable, logDamaged bool
	// flaw changes the hash of data that etcd itself takes to be sound. Copies of it inherit the flaw.
	flaw      uint32
	damagedAt time.Time
}

func (d *data) sound() bool { return !d.wiped && !d.unreadable && !d.logDamaged && d.flaw == 0 }

func addressOf(name string) control.Address { return control.Address{Host: name, Port: 1} }

func (c *cluster) peerOf(name string) (control.Peer, bool) {
	at := slices.IndexFunc(c.peers, func(p control.Peer) bool { return p.URL == addressOf(name).PeerURL().String() })
	if at < 0 {
		return control.Peer{}, false
	}
	return c.peers[at], true
}

func (c *cluster) voters() int {
	return len(slices.DeleteFunc(slices.Clone(c.peers), func(p control.Peer) bool { return p.Learner }))
}

// role is in the cluster that the member's data belongs to.
func (m *machine) role() plan.Role {
	if m.data == nil {
		return plan.Candidate
	}
	switch peer, listed := m.data.cluster.peerOf(m.name); {
	case !listed:
		return plan.Removed
	case peer.Learner:
		return plan.Learner
	}
	return plan.Voter
}

// staged is true of a member that was started to receive a backup, before it has been started again.
func (m *machine) staged() bool { return m.clusterID == stagedClusterID }

// stagedClusterID stands for none, as the empty one does.
const stagedClusterID = "staged"

func (w *world) clusters() []*cluster {
	var all []*cluster
	for _, m := range w.machines {
		if m.data != nil && !slices.Contains(all, m.data.cluster) {
			all = append(all, m.data.cluster)
		}
	}
	return all
}

func (m *machine) inRaft() bool { return m.data != nil && m.answers() && !m.process.salvaging }

func (w *world) voting(c *cluster) []*machine {
	return w.all(func(m *machine) bool { return m.inRaft() && m.data.cluster == c && m.role() == plan.Voter })
}

func (w *world) quorum(c *cluster) bool {
	if c == nil {
		return false
	}
	voting := w.voting(c)
	upToDate := slices.ContainsFunc(voting, func(m *machine) bool { return m.data.writes == c.committed })
	return len(voting) >= plan.Majority(c.voters()) && upToDate
}

func (w *world) inSync(m *machine) bool {
	if !m.inRaft() || m.role() == plan.Removed || m.process.defragmenting {
		return false
	}
	return w.quorum(m.data.cluster) && m.data.writes == m.data.cluster.committed
}

// found makes a member the only voter of a new cluster, with the data that it has.
func (w *world) found(m *machine, from data) {
	id := uint64(w.nextID())
	c := &cluster{
		id: fmt.Sprint("cluster-", id), committed: from.writes, live: from.inUse, secrets: from.cluster.secrets,
		peers: []control.Peer{{ID: id, URL: addressOf(m.name).PeerURL().String()}},
	}
	m.data = &data{
		cluster: c, memberID: id, writes: from.writes, bytes: from.inUse, inUse: from.inUse,
		seed: m.seed, flaw: from.flaw, everVoted: true,
	}
}

const initialSize = 10 << 20

// openData follows the rules of a real member's start.
func (w *world) openData(m *machine) {
	founder := m.clusterID == "" || m.clusterID == stagedClusterID
	switch d := m.data; {
	case d != nil && d.wiped:
		w.crash(m, "its data is gone")
		return
	case d != nil && d.unreadable:
		w.crash(m, "exit status 1")
		return
	case d != nil && founder && m.seed != "" && d.seed != m.seed:
		w.found(m, *d)
	case d != nil && d.logDamaged:
		m.process.salvaging = true
	case d != nil || m.seed.IsUpload():
	case founder:
		w.found(m, data{inUse: initialSize, cluster: &cluster{}})
	case !w.joinCluster(m):
		w.crash(m, "it cannot join")
		return
	}
	m.process.warm = true
}

func (w *world) joinCluster(m *machine) bool {
	for _, c := range w.clusters() {
		if peer, listed := c.peerOf(m.name); listed && c.id == m.clusterID && m.join != "" {
			m.data = &data{cluster: c, memberID: peer.ID}
			return true
		}
	}
	return false
}

func (w *world) advanceMember(m *machine) {
	switch p := m.process; {
	case p.defragmenting:
		live := m.data.cluster.live
		m.data.bytes, m.data.inUse = live, live
		p.defragmenting, p.defragmented, p.defragmentedAt = false, w.now, m.data.revision()
		p.traffic = control.Serving
	case p.traffic == control.Draining:
		p.traffic = control.Drained
	}
}

// revision is how far a member is. Under the alarm only deletions move it.
func (d *data) revision() int64 { return int64(d.writes) + 1 }

func (w *world) replicate(c *cluster) {
	if !w.quorum(c) {
		c.leader = nil
		return
	}
	upToDate := slices.DeleteFunc(w.voting(c), func(m *machine) bool { return m.data.writes != c.committed })
	if !slices.Contains(upToDate, c.leader) || !w.ready(c.leader) {
		c.leader = upToDate[max(0, slices.IndexFunc(upToDate, w.ready))]
	}
	if c.alarm == "" {
		c.committed++
	}
	replicates := func(m *machine) bool { return m.inRaft() && m.data.cluster == c && m.role() != plan.Removed }
	for _, m := range w.all(replicates) {
		// A joiner gets the leader's file, with its free pages and its flaws.
		if source := c.leader.data; m.data.bytes == 0 {
			m.data.bytes, m.data.inUse = source.bytes, source.inUse
			m.data.flaw, m.data.damagedAt = source.flaw, source.damagedAt
		}
		m.data.writes = c.committed
	}
}
