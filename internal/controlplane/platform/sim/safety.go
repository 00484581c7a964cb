package sim

import (
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// unknowable is how long before a member's removal damage may have been done that the engine could not know of.
const unknowable = 35 * time.Second

func (s *Simulator) harmIf(harmful bool, harm string) {
	if harmful && s.harm == nil {
		s.harm = errors.New(harm)
	}
}

func (s *Simulator) plane() *state.Plane {
	// Pass reports a state that cannot be decoded.
	plane, _ := state.Decode(s.stored)
	return plane
}

// clusterOf returns the etcd cluster that a state has on record, or nil.
func (w *world) clusterOf(plane *state.Plane) *cluster {
	for _, c := range w.clusters() {
		if c.id == plane.ClusterID {
			return c
		}
	}
	return nil
}

// belongs says whether a machine is a member of the plane's cluster.
func (s *Simulator) belongs(m *machine) bool {
	c := s.clusterOf(s.plane())
	if c == nil {
		return false
	}
	_, listed := c.peerOf(m.name)
	return listed
}

// measurement is the world before a step.
type measurement struct {
	cluster       *cluster
	lastingQuorum bool
	copies        int
	ready         map[plan.Part]int
	machines      map[string]machineBefore
	starved       map[string]bool
}

type machineBefore struct {
	voter, answers, leads, drained, stopping, frozen, wiped bool
	writes                                                  int
}

func (s *Simulator) measure(plane *state.Plane) measurement {
	c := s.clusterOf(plane)
	before := measurement{
		cluster: c, lastingQuorum: s.lastingQuorum(c), copies: s.copies(c),
		ready: map[plan.Part]int{}, machines: map[string]machineBefore{}, starved: map[string]bool{},
	}
	for _, m := range s.machines {
		before.ready[m.part], before.starved[m.name] = s.countReady(m.part), m.starved()
		if m.data != nil && m.data.cluster == c {
			before.machines[m.name] = machineBefore{
				voter: m.role() == plan.Voter, answers: m.inRaft(), leads: c.leader == m, frozen: m.frozen(),
				drained:  m.process != nil && m.process.traffic == control.Drained,
				stopping: m.process != nil && m.process.stopping,
				wiped:    m.data.wiped, writes: m.data.writes,
			}
		}
	}
	return before
}

// lastingQuorum says whether there is a quorum even when the members that are stopping have gone.
func (w *world) lastingQuorum(c *cluster) bool {
	staying := slices.DeleteFunc(w.voting(c), func(m *machine) bool { return m.process.stopping })
	return w.quorum(c) && len(staying) >= plan.Majority(c.voters())
}

// copies counts the members that hold every acknowledged write, on disk or in a running process.
func (w *world) copies(c *cluster) int {
	return len(w.all(func(m *machine) bool {
		d := m.data
		if d == nil || d.cluster != c || m.role() == plan.Removed || d.writes != c.committed {
			return false
		}
		return m.process != nil || !d.wiped && !d.unreadable
	}))
}

func (s *Simulator) checkStep(step plan.Step, before measurement) {
	c, subject, plane := before.cluster, before.machines[step.Name], s.plane()
	if c == nil || !step.Acts() {
		return
	}
	killedAsHung := step.Action == plan.Kill && step.Reason == plan.Healing && !s.supervised
	s.harmIf(killedAsHung && before.starved[step.Name], "a process was killed for being slow")
	if step.Action == plan.Recover {
		s.checkRecovery(step, before)
	}
	if plane.ClusterID != c.id {
		s.harmIf(step.Action != plan.Recover && step.Action != plan.Switch, "the cluster was given up unasked")
		return
	}
	mayInterrupt := step.Reason == plan.RestartingInPlace || step.Reason == plan.FallingAsleep ||
		step.Action == plan.Defragment && c.alarm != ""
	s.harmIf(before.lastingQuorum && !s.lastingQuorum(c) && !mayInterrupt, "it cost the quorum")
	// Ending a hung process whose folder is gone ends a copy that nobody could read.
	s.harmIf(before.copies > 0 && s.copies(c) == 0 && !subject.frozen, "it cost the last copy of the data")
	// A member that is stopping would have gone by itself.
	hastensAStop := step.Action == plan.Kill && subject.stopping
	s.harmIf(before.ready[plan.Etcd] > 0 && s.countReady(plan.Etcd) == 0 && !mayInterrupt && !hastensAStop,
		"it left no member to take clients")

	_, listed := c.peerOf(step.Name)
	handedOver := subject.drained && !subject.leads
	s.harmIf(subject.voter && !listed && subject.answers && !handedOver, "the voter had not handed over")
	s.harmIf(step.Action == plan.Promote && subject.writes != c.committed, "the learner was behind")
	defragmenting := s.all(func(m *machine) bool {
		return m.answers() && m.process.defragmenting && m.role() == plan.Voter
	})
	s.harmIf(len(defragmenting) > 1, "two voters are defragmented at once")

	if slices.Contains(plan.KubernetesParts, step.Part) && !mayInterrupt && s.unheard == "" {
		wanted := engine.Desired(plan.Ref{}, plane, s).Parts[step.Part].Replicas
		s.harmIf(s.countReady(step.Part) < min(before.ready[step.Part], wanted), "it left too few instances ready")
	}
}

func (s *Simulator) checkRecovery(step plan.Step, before measurement) {
	survivor := before.machines[step.Name]
	s.harmIf(s.Document.Spec.Requests.Recover == "", "a recovery was not asked for")
	s.harmIf(before.lastingQuorum, "a recovery was not needed")
	s.harmIf(survivor.wiped, "the survivor has no data")
	for name, other := range before.machines {
		ahead := other.voter && other.writes > survivor.writes && s.find(name).data.sound()
		s.harmIf(ahead && !s.find(name).nodeLost, "another survivor was further ahead")
	}
}

func (s *Simulator) checkStart(m *machine) {
	plane := s.plane()
	switch {
	case m.part == plan.APIServer:
		s.harmIf(kubeversion.Of(m.launch.Spec).Minor() < plane.Ledger.HighestMinor && !plane.Find(m.name).EverReady,
			"a new API server is older than the data")
	case m.part != plan.Etcd:
	case m.data == nil:
		s.harmIf(m.clusterID == "" && !m.seed.IsUpload() && len(s.clusters()) > 0,
			"an empty cluster was founded beside the data")
	}
}

// route sends clients to an API server, or keeps them from it.
func (s *Simulator) route(m *machine, withheld bool) {
	warm := s.all(func(other *machine) bool {
		return other != m && other.part == plan.APIServer && s.serving(other) && !s.cold(other)
	})
	admitted := m.withheld && !withheld && s.ready(m)
	s.harmIf(admitted && s.cold(m) && len(warm) > 0 && s.unheard == "",
		"clients were sent to an API server with empty caches, though another has full ones")
	m.withheld = withheld
}

// checkRemoval wants a sound copy, at least as recent, to remain of all sound data that is deleted.
func (s *Simulator) checkRemoval(m *machine, policy platform.DataPolicy) {
	s.harmIf(m.process != nil || s.belongs(m), "an instance was removed that still runs, or is still a member")
	deleted := m.data
	if policy == platform.Keep || deleted == nil || !deleted.everVoted || m.staged() {
		return
	}
	s.harmIf(deleted.removedAt.IsZero(), "the data of an abandoned cluster was deleted")
	known := func(d *data) bool { return !d.sound() && d.damagedAt.Before(deleted.removedAt.Add(-unknowable)) }
	s.harmIf(known(deleted) && deleted.flaw == 0, "the data of a member that had failed was deleted")
	remains := slices.ContainsFunc(s.machines, func(other *machine) bool {
		d := other.data
		return other != m && d != nil && d.cluster == deleted.cluster && d.writes >= deleted.writes && !known(d)
	})
	s.harmIf(deleted.flaw == 0 && !remains, "data was deleted, and no verified copy remains")
}

// checkKeysDeletion wants the Secrets in all data that is kept to stay readable.
func (s *Simulator) checkKeysDeletion(generation int) {
	deleted, active := s.storedEncryptionKeys(generation), s.storedEncryptionKeys(s.plane().Keyring.Active())
	for _, m := range s.all(func(m *machine) bool { return m.data != nil && !m.staged() }) {
		for _, key := range m.data.cluster.secrets.current {
			lost := slices.Contains(deleted, key) && !slices.Contains(active, key) && !s.keysSetAside[key]
			s.harmIf(lost, "the keys of data that is kept were deleted")
		}
	}
}

// checkStatus compares the conditions with the world that the engine has just observed.
func (s *Simulator) checkStatus(plane *state.Plane) {
	conditions := s.Document.Status.Conditions
	if meta.IsStatusConditionTrue(conditions, v1alpha1.Available) {
		serves := s.quorum(s.clusterOf(plane)) && s.countReady(plan.APIServer) > 0
		s.harmIf(!serves, "the status says Available of a plane that does not serve")
	}
	if meta.FindStatusCondition(conditions, v1alpha1.Degraded).Reason != engine.ReasonHealthy {
		return
	}
	// A learner that has never answered may have had no data yet, for all that the engine can know.
	lost := s.all(func(m *machine) bool {
		return m.data != nil && m.data.wiped && s.belongs(m) && plane.Find(m.name).HasData
	})
	s.harmIf(len(lost) > 0, "the status says Healthy of a plane with a member that has lost its data")
	if outcome, _ := engine.OutcomeOf(s.Document); outcome != engine.Complete {
		return
	}
	if plane.Spec.Sleeping {
		awake := s.all(func(m *machine) bool { return m.process != nil || m.pod != "" })
		s.harmIf(len(awake) > 0, "the status says Sleeping of a plane with an instance that runs")
		return
	}
	for part, target := range engine.Desired(plan.Ref{}, plane, s).Parts {
		instances := s.all(func(m *machine) bool { return m.part == part })
		unfit := slices.ContainsFunc(instances, func(m *machine) bool {
			return !s.ready(m) || m.process.revision != target.Revision || m.hasFlag(flagDiesAsLeader)
		})
		miscounted := component.Of(part).Replicas > 0 && len(instances) != target.Replicas
		s.harmIf(unfit || miscounted, "the status says Healthy and complete, and "+string(part)+" is not as specified")
	}
}
