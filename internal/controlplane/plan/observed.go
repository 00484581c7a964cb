package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

// Observed is the control plane as the engine found it.
type Observed struct {
	// Formed is true once an etcd cluster has existed, until it is given up for a restore or a recovery.
	Formed bool
	// Members and Servers are in order of age, the oldest first.
	Members []Member
	Servers []Instance
	// UnknownMembers are the addresses in etcd's member list that Garboard did not add.
	UnknownMembers []string
	// Alarm names what makes etcd refuse writes, such as NOSPACE.
	Alarm string
	// FreeSlots is how many more members the platform could place, and CapacityReason what limits that.
	FreeSlots      int
	CapacityReason string
	// RoomLackedFor is how long etcd's change has needed more than that.
	RoomLackedFor time.Duration
	// RelocationsResume is the end of the pause after a relocation that was cancelled.
	RelocationsResume time.Time
	// PublishedCurrent means that the objects that Garboard keeps inside the cluster are up to date.
	PublishedCurrent bool
	// EverPublished means that they have been written at least once. Until then not even the admin has access.
	EverPublished bool
	Versions      kubeversion.History
	Backups       Backups
	Comparison    Comparison
	Dispute       Dispute
	Restore       Restore
	Keys          Keys
	// Leases has the leader election of each part that is changing.
	Leases map[Part]Lease
}

// Phase is where an instance is in its life.
type Phase int

// The phases.
const (
	// Stopped instances have yet to start, or have ended without being asked to.
	Stopped Phase = iota
	Running
	// Stopping instances are finishing their requests.
	Stopping
	// Retired instances have ended because they were asked to.
	Retired
	// Crashing instances have ended, and the platform starts them again by itself.
	Crashing
)

// Instance is one copy of a part.
type Instance struct {
	Name     string
	Part     Part
	Revision string
	// Release is set for a Kubernetes part.
	Release kubeversion.Release
	// Its certificates are due for renewal at Renew, and end at Expires. Both are zero if it has none.
	Renew, Expires time.Time
	Phase          Phase
	// Since is when the phase began.
	Since           time.Time
	Ready           bool
	ReadySinceStart bool
	EverReady       bool
	// Faulty means that it is not ready, and that nobody asked it to stop or to start.
	Faulty bool
	// LastReady is when it was last seen to be ready, if this engine has seen that.
	LastReady time.Time
	// ReadyFor is how long this engine has seen it ready without a break.
	ReadyFor time.Duration
	// ShutdownDelay is how long an API server goes on serving after it is asked to stop, if its spec says so.
	ShutdownDelay time.Duration
	// Pending means that it waits for a node, a volume or an image, and that these may yet come.
	Pending bool
	// Misplaced is set if the platform would rather have it elsewhere, and Relocating once that is decided.
	Misplaced, Relocating *Relocation
	// Passing means that it passes its readiness probe. An API server is ready only if it also gets clients.
	Passing bool
	// Withheld means that an API server is to get no clients, and Warm that its watch caches are full.
	Withheld, Warm bool
	// WarmingFor is how long a withheld API server has been passing.
	WarmingFor time.Duration
	Silence    Silence
	// Supervised means that the platform itself restarts it when it exits or hangs.
	Supervised bool
	// Suspended means that a signal such as SIGSTOP has stopped the process.
	Suspended bool
	// Failures counts the times in a row that it failed to start or to stay up.
	Failures int
	// FailedAfterReady means that it was ready before the last of those failures.
	FailedAfterReady bool
	// Crashes counts its exits with an error of its own, since it was last healthy for long.
	// CrashReason is the last such error.
	Crashes     int
	CrashReason string
	// Cordoned means that its node is about to be drained.
	Cordoned bool
	// StuckOnNode means that it is tied to a node on which it has long been unable to run, or to end.
	StuckOnNode bool
	// DiskFull means that it last failed because its disk was full.
	DiskFull bool
	// Problem says why it is not ready, in the program's own words where it gave any.
	Problem string
	Place   Place
}

// Place says where an instance runs. It is for status: no decision depends on it.
type Place struct {
	PID     int
	Node    string
	Zone    string
	Address string
}

// Role is a member's place in etcd's membership.
type Role string

// The roles, in the order in which a member passes through them.
const (
	// Staged members hold a backup that is being restored. They are not part of the plane's cluster.
	Staged    Role = "staged"
	Candidate Role = "candidate"
	Learner   Role = "learner"
	Voter     Role = "voter"
	Removed   Role = "removed"
)

// Traffic says whether a member takes client requests.
type Traffic string

// The states of traffic. A drained member still votes.
const (
	Serving  Traffic = "serving"
	Draining Traffic = "draining"
	Drained  Traffic = "drained"
)

// Member is an etcd member.
type Member struct {
	Instance
	// Role is current while there is a quorum, and otherwise the last one known.
	Role   Role
	Leader bool
	// InSync means that the member has just completed a linearizable read: it has applied all that
	// was committed when it was asked, and a quorum stands behind its leader.
	InSync  bool
	Traffic Traffic
	// Joined means that it has opened its data at least once.
	Joined bool
	// DataLost means that its data is gone from disk. A running member still holds a copy.
	DataLost bool
	// LogDamaged means that it cannot join raft, and that its database is whole.
	LogDamaged bool
	// Outvoted means that its data differs from that of a majority of members.
	Outvoted bool
	// Disposable means that its removal was planned with another copy of its data verified.
	Disposable bool
	// AwaitsSnapshot is true of a staged member that has no data yet, and ReceivingSnapshot while that arrives.
	AwaitsSnapshot, ReceivingSnapshot bool
	// Applied is how much of the raft log it has applied. It is zero while committed entries are still to be applied.
	Applied uint64
	// LastInSync is when this process was last InSync, if ever.
	LastInSync time.Time
	Database   Database
}

// Quorum says whether etcd can commit.
func (o Observed) Quorum() bool {
	return slices.ContainsFunc(o.Members, func(m Member) bool { return m.InSync && m.Role != Removed })
}

// WithRole returns the members that have one of the roles.
func (o Observed) WithRole(roles ...Role) []Member {
	return where(o.Members, func(m Member) bool { return slices.Contains(roles, m.Role) })
}

// Member returns the member of a name.
func (o Observed) Member(name string) (Member, bool) {
	for _, m := range o.Members {
		if m.Name == name {
			return m, true
		}
	}
	return Member{}, false
}

// Instances returns the instances of a part other than etcd.
func (o Observed) Instances(part Part) []Instance {
	return where(o.Servers, func(i Instance) bool { return i.Part == part })
}

// All returns the instances of any part.
func (o Observed) All(part Part) []Instance {
	if part != Etcd {
		return o.Instances(part)
	}
	var all []Instance
	for _, m := range o.Members {
		all = append(all, m.Instance)
	}
	return all
}

// AnyReady says whether an instance of a part other than etcd is ready.
func (o Observed) AnyReady(part Part) bool {
	return slices.ContainsFunc(o.Instances(part), isReady)
}

// Majority is the number of voters that etcd needs in order to commit.
func Majority(voters int) int { return voters/2 + 1 }

func isReady(i Instance) bool { return i.Ready }

func inSync(m Member) bool { return m.InSync && m.Phase == Running }

func behind(m Member) bool { return !inSync(m) }

func dataLost(m Member) bool { return m.DataLost }

func where[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// preferring returns the items that match, or all of them if none does.
func preferring[T any](items []T, match func(T) bool) []T {
	if matching := where(items, match); len(matching) > 0 {
		return matching
	}
	return items
}

func count[T any](items []T, match func(T) bool) int { return len(where(items, match)) }

func except(members []Member, name string) []Member {
	return where(members, func(m Member) bool { return m.Name != name })
}

func names(members []Member) []string {
	var all []string
	for _, m := range members {
		all = append(all, m.Name)
	}
	return all
}

// enumerate joins one or more names as a sentence does.
func enumerate(all []string) string {
	last := len(all) - 1
	if last == 0 {
		return all[0]
	}
	return strings.Join(all[:last], ", ") + " and " + all[last]
}
