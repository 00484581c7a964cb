// Package sim is a platform without I/O, on which tests drive the real engine. It models processes,
// disks, raft and a clock by their rules alone, and knows nothing of what the engine believes.
package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/member/control"
)

// These flags make a Kubernetes program fail.
const (
	flagNeverStarts  = "--never-starts"
	flagDiesAsLeader = "--dies-as-leader"
)

// world is a control plane as it really is.
type world struct {
	now      time.Time
	machines []*machine
	// supervised makes the world behave as a kubelet does: it restarts what exits or hangs.
	supervised bool
	// places is how many members there is room for.
	places int
	// build identifies Garboard's own program.
	build string
	// neverStarts has the names of instances, and the versions of Kubernetes, that cannot start.
	neverStarts map[string]bool
	diskFull    bool
	// cacheTime is how long an API server takes to fill its watch caches.
	cacheTime time.Duration
	leases    map[plan.Part]*lease
	workers   workers
	// staleNodes is how many nodes trust only an old CA.
	staleNodes int32
	// publishRefused means that a policy in the cluster refuses Garboard's objects.
	publishRefused bool
	// ids counts processes, members and clusters.
	ids int
}

// machine is the place of one instance.
type machine struct {
	name    string
	part    plan.Part
	process *process
	// data is nil until a member has had any.
	data *data
	// launch is how it was last started. pod is its series of runs while a supervised world keeps it running.
	launch platform.Launch
	pod    string
	// credentials are those of the launch, and cluster is the ID of the etcd cluster that it was for.
	credentials credentials
	cluster     string
	// A member reads these at each start.
	clusterID, join string
	seed            control.Seed

	exits    int
	lastExit platform.Exit
	// A machine whose node is lost is frozen, and nothing can end it.
	cordoned, nodeLost bool
	// crowded means that it shares its zone, while another is empty.
	crowded bool
	// withheld keeps clients from an API server.
	withheld bool
}

type process struct {
	id       string
	revision string
	term     pki.Term
	started  time.Time
	// warm is true from one tick after the start.
	warm, stopping bool
	stoppingSince  time.Time
	// frozenAt is when it began to hang.
	frozenAt time.Time
	// starved means that it is too slow to answer.
	starved      bool
	starvedUntil time.Time

	traffic        control.Traffic
	quota          int64
	defragmenting  bool
	defragmented   time.Time
	defragmentedAt int64
	// salvaging means that it has found its log damaged.
	salvaging bool
}

func (w *world) nextID() int {
	w.ids++
	return w.ids
}

func (w *world) find(name string) *machine {
	for _, m := range w.machines {
		if m.name == name {
			return m
		}
	}
	return nil
}

func (w *world) all(match func(*machine) bool) []*machine {
	return slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return !match(m) })
}

func (m *machine) frozen() bool  { return m.process != nil && !m.process.frozenAt.IsZero() }
func (m *machine) starved() bool { return m.process != nil && m.process.starved && !m.frozen() }
func (m *machine) answers() bool {
	return m.process != nil && m.process.warm && !m.frozen() && !m.process.starved
}

func (m *machine) hasFlag(flag string) bool { return slices.Contains(m.launch.Args, flag) }

func (w *world) ready(m *machine) bool {
	if !m.answers() || m.process.stopping {
		return false
	}
	return m.part != plan.Etcd || m.role() == plan.Voter && w.inSync(m) && m.process.traffic == control.Serving
}

func (w *world) countReady(part plan.Part) int {
	return len(w.all(func(m *machine) bool { return m.part == part && w.serving(m) }))
}

func (w *world) serving(m *machine) bool { return w.ready(m) && !m.staged() && !m.withheld }

func (w *world) cold(m *machine) bool {
	return m.process == nil || w.now.Sub(m.process.started) < w.cacheTime
}

func (w *world) spawn(m *machine) {
	m.process = &process{
		id: m.name + "/" + strconv.Itoa(w.nextID()), revision: m.launch.Revision, term: m.launch.Term,
		started: w.now, traffic: control.Serving, quota: component.Quota(m.launch.Spec),
	}
}

func (w *world) end(m *machine, exit platform.Exit) {
	if m.process.stopping {
		m.pod = ""
	}
	m.process, m.nodeLost = nil, false
	m.exits, m.lastExit = m.exits+1, exit
}

func (w *world) kill(m *machine) { w.end(m, platform.Exit{Reason: "signal: killed"}) }

func (w *world) crash(m *machine, reason string) {
	w.end(m, platform.Exit{Reason: reason, Crashed: true})
}

// tick lets a second pass.
func (w *world) tick() {
	w.now = w.now.Add(time.Second)
	for _, m := range w.machines {
		w.advance(m)
	}
	for _, cluster := range w.clusters() {
		w.replicate(cluster)
		w.writeSecrets(cluster)
	}
	for _, part := range []plan.Part{plan.ControllerManager, plan.Scheduler} {
		w.elect(part)
	}
}

// livenessLimit is how long a kubelet lets a container hang.
const livenessLimit = 20 * time.Second

func (w *world) advance(m *machine) {
	switch p := m.process; {
	case p == nil && m.pod != "":
		w.spawn(m)
	case p == nil:
	case m.frozen():
		if w.supervised && !m.nodeLost && w.now.Sub(p.frozenAt) > livenessLimit {
			w.kill(m)
		}
	case p.starved:
		p.starved = w.now.Before(p.starvedUntil)
	case p.stopping:
		w.end(m, platform.Exit{Reason: "exit status 0"})
	case m.part == plan.Etcd && w.diskFull:
		w.end(m, platform.Exit{Reason: "the disk is full", Crashed: true, DiskFull: true})
	case !p.warm:
		w.warmUp(m)
	case m.part == plan.Etcd:
		w.advanceMember(m)
	}
}

func (w *world) warmUp(m *machine) {
	badVersion := m.part == plan.APIServer && w.neverStarts[m.launch.Spec.Version]
	switch {
	case w.neverStarts[m.name] || badVersion || m.hasFlag(flagNeverStarts):
		w.crash(m, "exit status 1")
	case m.part == plan.Etcd:
		w.openData(m)
	default:
		m.process.warm = true
	}
}

// leaseDuration is that of the Kubernetes programs.
const leaseDuration = 15 * time.Second

type lease struct {
	holder  string
	renewed time.Time
}

func (w *world) elect(part plan.Part) {
	l := w.leases[part]
	if w.countReady(plan.Etcd) == 0 || w.countReady(plan.APIServer) == 0 {
		return
	}
	for _, m := range w.all(func(m *machine) bool { return m.part == part && w.ready(m) }) {
		switch {
		case l.holder == m.process.id && m.hasFlag(flagDiesAsLeader):
			w.crash(m, "cannot start its controllers")
		case l.holder == m.process.id || l.holder == "" || w.now.Sub(l.renewed) > leaseDuration:
			l.holder, l.renewed = m.process.id, w.now
		}
	}
}
