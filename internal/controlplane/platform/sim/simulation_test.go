package sim

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

var seeds = flag.Int("seeds", 60, "how many runs the simulation makes")

// simulation puts a fault, a change of mind or a mishap between any two steps, and inside them.
type simulation struct {
	*Simulator
	t      *testing.T
	random *rand.Rand
	log    []string
	seen   map[plan.Action]bool
}

func newSimulation(t *testing.T, seed uint64, supervised bool) *simulation {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &simulation{Simulator: newSimulator(t, supervised), t: t, random: random, seen: map[plan.Action]bool{}}
	s.cacheTime = time.Duration(seed%3) * 4 * time.Second
	return s
}

func (s *simulation) fail(why string) {
	s.t.Helper()
	s.t.Fatalf("%s, after:\n%s\n%s", why, strings.Join(s.log[max(0, len(s.log)-60):], "\n"), s.describe(nil))
}

func (s *simulation) do(change string) {
	s.log = append(s.log, "* "+change)
	s.change(s.t, strings.Fields(change))
}

func (s *simulation) oneOf(changes ...string) { s.do(changes[s.random.IntN(len(changes))]) }

func (s *simulation) advance() plan.Step {
	step, err := s.Pass()
	line := fmt.Sprintf("%s (stale %t, unheard %q)", step, s.stale, s.unheard)
	if len(s.log) == 0 || line != s.log[len(s.log)-1] {
		s.log = append(s.log, line)
	}
	s.seen[step.Action] = true
	if err != nil {
		s.fail(err.Error())
	}
	if !step.Acts() || s.random.IntN(4) == 0 {
		s.Tick()
	}
	return step
}

func (s *simulation) randomMishap() Mishap {
	if roll := s.random.IntN(40); roll < 3 {
		s.log = append(s.log, fmt.Sprint("* mishap ", roll+1))
		return Mishap(roll + 1)
	}
	return NoMishap
}

func (s *simulation) disturb() {
	// Only a cache of pods can be behind. A process is looked at directly.
	s.stale, s.unheard = s.supervised && s.random.IntN(8) == 0, ""
	if len(s.machines) > 0 && s.random.IntN(15) == 0 {
		s.unheard = s.machines[s.random.IntN(len(s.machines))].name
	}
	if s.random.IntN(6) == 0 {
		s.SendSnapshot()
	}
	switch roll := s.random.IntN(400); {
	case roll < 12:
		s.oneOf("want ha", "want ha", "want single")
	case roll < 16:
		s.oneOf("restart a", "restart b")
	case roll < 19:
		s.oneOf("flags controller-manager "+flagDiesAsLeader, "flags controller-manager", "flags scheduler --v=2",
			"flags apiserver "+flagNeverStarts, "flags apiserver")
	case roll < 22:
		s.oneOf("version 1.33.4", "version 1.34.3 emulating 1.33")
	case roll < 25 && s.clusterOf(s.plane()) != nil:
		s.do("swell 500 50")
	case roll == 25 && s.clusterOf(s.plane()) != nil:
		s.do("restore")
	case roll == 26:
		s.do("withdraw-restore")
	case roll < 31:
		s.oneOf("sleeping true", "sleeping false", "sleeping false", "sleeping false")
	case roll < 40:
		s.do("restart-engine")
	case roll >= 385:
		s.oneOf("rotate-keys", "rotate-keys encryption", "rotate-keys encryption etcd-ca", "finish", "finish",
			"force-finish")
	case roll < 64 && len(s.machines) > 0:
		victims := s.all(func(m *machine) bool { return m.part == plan.Etcd })
		if len(victims) == 0 || s.random.IntN(3) == 0 {
			victims = s.machines
		}
		s.injure(victims[s.random.IntN(len(victims))])
	}
}

func (s *simulation) injure(m *machine) {
	running := m.process != nil && !m.frozen()
	switch roll := s.random.IntN(20); {
	case roll < 1 && running:
		s.oneOf("starve 5 "+m.name, "starve 40 "+m.name)
	case roll < 9 && running:
		s.do("kill " + m.name)
	case roll < 12 && running:
		s.do("freeze " + m.name)
	case roll < 14 && running && s.supervised:
		s.oneOf("cordon "+m.name, "lose-node "+m.name, "crowd "+m.name, "crowd "+m.name)
	case roll >= 14 && m.data != nil && s.belongs(m) && s.mayLose(m):
		s.oneOf("delete-folder "+m.name, "corrupt "+m.name, "damage-log "+m.name, "alter-a-value "+m.name,
			"alter-a-value "+m.name)
	}
}

// mayLose mostly keeps lasting damage within what raft tolerates, so that most runs have to heal.
func (s *simulation) mayLose(m *machine) bool {
	sound := s.all(func(other *machine) bool { return other != m && other.role() == plan.Voter && other.data.sound() })
	return len(sound) >= plan.Majority(m.data.cluster.voters()) || s.random.IntN(8) == 0
}

// beyondRepair says whether so many voters have lost their data that no quorum can come back.
func (s *simulation) beyondRepair() bool {
	c := s.clusterOf(s.plane())
	if c == nil {
		return slices.ContainsFunc(s.machines, func(m *machine) bool { return m.data != nil && !m.data.sound() })
	}
	able := s.all(func(m *machine) bool {
		d := m.data
		return d != nil && d.cluster == c && m.role() == plan.Voter && !d.wiped && !d.unreadable && !d.logDamaged
	})
	return !s.quorum(c) && (len(able) < plan.Majority(c.voters()) || s.copies(c) == 0)
}

// converge ends all faults, and does what a halt asks of the user. It returns false if the data is beyond repair.
func (s *simulation) converge() bool {
	s.mishap, s.stale, s.unheard = nil, false, ""
	s.do("sleeping false")
	var step plan.Step
	for turn := range 900 {
		// Lost nodes come back in the end, which is all that helps if they held the quorum.
		for _, m := range s.all(func(m *machine) bool { return m.nodeLost && turn == 100 }) {
			m.process.frozenAt, m.nodeLost = time.Time{}, false
		}
		s.SendSnapshot()
		step = s.advance()
		outcome, _ := engine.OutcomeOf(s.Document)
		switch {
		case outcome == engine.Complete:
			return true
		case step.Action == plan.Done:
			s.do("withdraw-restore")
		case step.Reason == plan.DataMismatch:
			s.distrustOne()
		case step.Reason == plan.BackupFailed && len(s.all(s.isAlteredMember)) > 1:
			// The backup before a change of version is refused while no majority agrees.
			s.distrustOne()
		case step.Action == plan.Halt && turn > 200 && s.beyondRepair():
			return false
		}
		if turn%100 == 0 {
			s.do("flags controller-manager")
			s.do("flags apiserver")
		}
	}
	s.fail("it never converged: " + step.String())
	return false
}

func (s *simulation) isAlteredMember(m *machine) bool {
	return m.data != nil && m.data.flaw != 0 && s.belongs(m)
}

// distrustOne deletes the data of an altered member, as a user would who knows which that is.
func (s *simulation) distrustOne() {
	members := s.all(func(m *machine) bool { return m.data != nil && s.belongs(m) })
	if slices.ContainsFunc(members, func(m *machine) bool { return m.data.wiped }) {
		return
	}
	worst := slices.MaxFunc(members, func(a, b *machine) int { return int(a.data.flaw) - int(b.data.flaw) })
	s.do("delete-folder " + worst.name)
}

func simulate(t *testing.T, seed uint64) (healed bool, seen map[plan.Action]bool) {
	s := newSimulation(t, seed, seed%2 == 0)
	s.mishap = s.randomMishap
	s.oneOf("want ha", "want single")
	for range 300 {
		s.advance()
		s.disturb()
	}
	s.log = append(s.log, "* the faults end")
	if s.converge() {
		return true, s.seen
	}
	if slices.ContainsFunc(s.engine.Observed().WithRole(plan.Voter, plan.Learner), plan.Member.Survives) {
		s.do("recover")
	} else {
		s.do("restore")
	}
	if !s.converge() {
		s.fail("it did not come back")
	}
	return false, s.seen
}

func TestNoFaultOrMishapCostsQuorumOrDataOrTheTruth(t *testing.T) {
	var mu sync.Mutex
	seen, healed, runs := map[plan.Action]bool{}, 0, *seeds
	if testing.Short() {
		runs = 4
	}
	t.Run("seed", func(t *testing.T) {
		for seed := range uint64(runs) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				byItself, actions := simulate(t, seed)
				mu.Lock()
				defer mu.Unlock()
				maps.Copy(seen, actions)
				if byItself {
					healed++
				}
			})
		}
	})
	if testing.Short() {
		return
	}
	// Without these, a simulation that never got anywhere would pass.
	if healed < runs/2 || healed == runs {
		t.Errorf("%d of %d runs healed: most should, and some should lose quorum for good", healed, runs)
	}
	for _, action := range []plan.Action{
		plan.Create, plan.Start, plan.Stop, plan.Kill, plan.Discard, plan.SetAside, plan.Add, plan.Promote, plan.Remove,
		plan.Drain, plan.Resume, plan.Compare, plan.Publish, plan.BackUp, plan.Defragment, plan.Recover,
		plan.ReleaseLease, plan.Stage, plan.Switch, plan.AddKeys, plan.SwitchKeys, plan.Survey, plan.RetireKeys,
	} {
		if !seen[action] {
			t.Errorf("no run took the step %q", action)
		}
	}
}

// stopper stops the engine after the first write of a step, then after the second if the step is repeated, and so on.
type stopper struct {
	// Two steps that do not wait for each other may take turns.
	steps            [2]plan.Step
	allowed, written int
	stops            int
	done             bool
}

func (s *stopper) mishap() Mishap {
	if s.written++; s.written <= s.allowed {
		return NoMishap
	}
	s.stops++
	return StopsEngine
}

func (s *stopper) took(step plan.Step) {
	s.written = 0
	s.done = step.Action == plan.Done
	switch {
	case step == plan.Step{} || !step.Acts():
	case slices.Contains(s.steps[:], step):
		s.allowed++
	default:
		s.steps, s.allowed = [2]plan.Step{s.steps[1], step}, 0
	}
}

func TestAnEngineThatIsStoppedAfterEveryWriteFinishesEachChange(t *testing.T) {
	life := [][]string{
		{"want single"}, {"restart a"}, {"want ha"}, {"restart b"}, {"version 1.34.3"}, {"swell 500 50"},
		{"corrupt etcd-3"}, {"alter-a-value etcd-2", "want single"}, {"restore"},
	}
	// Under the race detector, the certificates of these rotations take minutes.
	if !testing.Short() {
		life = append(life, [][]string{
			{"rotate-keys"}, {"finish"}, {"want ha", "rotate-keys"}, {"rotate-keys encryption"}, {"finish"},
		}...)
	}
	for _, supervised := range []bool{false, true} {
		s, stopper := newSimulation(t, 0, supervised), &stopper{}
		s.mishap = stopper.mishap
		for _, changes := range life {
			for _, change := range changes {
				s.do(change)
			}
			before := stopper.stops
			for turn := 0; turn < 2 || !stopper.done; turn++ {
				stopper.took(s.advance())
				s.SendSnapshot()
				if turn == 2000 {
					s.fail("it never converged")
				}
			}
			if stopper.stops == before {
				t.Errorf("%q took no write", changes)
			}
		}
		if keys := s.keys[s.plane().Keyring.Active()]; len(s.keys) != 1 || len(keys) != len(pki.BundleFiles) {
			t.Errorf("after the rotations there are %d generations of keys, and the last has %d files", len(s.keys),
				len(keys))
		}
		if len(s.setAside) != 3 || !slices.Contains(s.setAside, "etcd-3") || !slices.Contains(s.setAside, "etcd-2") {
			t.Errorf("want the two damaged members and the one that the restore replaced set aside, got %v", s.setAside)
		}
	}
}

func TestTheSimulatorCatchesHarm(t *testing.T) {
	act := func(s *Simulator, action plan.Action, name, via string) {
		c := connection{Simulator: s}
		if err := c.Act(t.Context(), action, etcdadmin.Subject{Address: addressOf(name)}, addressOf(via)); err != nil {
			t.Fatal(err)
		}
	}
	for want, harm := range map[string]func(*Simulator){
		"it cost the quorum":            func(s *Simulator) { s.stop(s.find("etcd-2")); s.stop(s.find("etcd-3")) },
		"the voter had not handed over": func(s *Simulator) { act(s, plan.Remove, "etcd-2", "etcd-1") },
		"it left no member to take clients": func(s *Simulator) {
			for _, name := range []string{"etcd-1", "etcd-2", "etcd-3"} {
				act(s, plan.Drain, name, name)
			}
		},
		"data was deleted, and no verified copy remains": func(s *Simulator) {
			s.damage(s.find("etcd-1")).flaw, s.damage(s.find("etcd-3")).flaw = 1, 1
			s.now = s.now.Add(time.Hour)
			act(s, plan.Remove, "etcd-2", "etcd-1")
			s.kill(s.find("etcd-2"))
			s.checkRemoval(s.find("etcd-2"), platform.Delete)
		},
		"a Secret needs a key that is not stored": func(s *Simulator) {
			s.keys[1] = bundles()[1]
			s.checkKeys()
		},
		"an API server cannot read a Secret": func(s *Simulator) {
			s.find("apiserver-2").credentials.encryption = nil
			s.checkKeys()
		},
		"etcd-2 refuses the etcd-ca of etcd-1": func(s *Simulator) {
			s.find("etcd-2").credentials.accepts[v1alpha1.KeyEtcdCA] = nil
			s.checkKeys()
		},
		"the status says Healthy and complete, and scheduler is not as specified": func(s *Simulator) {
			s.kill(s.find("scheduler-1"))
			s.checkStatus(s.plane())
		},
	} {
		s := newSimulator(t, false)
		s.change(t, []string{"want", "ha"})
		s.run(t, "")
		before := s.measure(s.plane())
		harm(s)
		s.checkStep(plan.Step{Action: plan.Stop, Part: plan.Etcd, Name: "etcd-2"}, before)
		if s.harm == nil || s.harm.Error() != want {
			t.Errorf("got %v, want %q", s.harm, want)
		}
	}
}

func TestForecastIsWhatThenHappens(t *testing.T) {
	s := newSimulator(t, false)
	s.run(t, "")
	for _, change := range []string{"want ha", "restart b", "want single", "restart c", "version 1.34.3"} {
		s.change(t, strings.Fields(change))
		steps, err := s.engine.Forecast(t.Context(), s.plane(), spec.Inherit(s.Document.Spec, s.plane().Spec))
		if err != nil {
			t.Fatal(err)
		}
		if forecast, taken := tasks(steps), tasks(s.run(t, "")); !slices.Equal(forecast, taken) {
			t.Errorf("%s:\nforecast %q\ntaken    %q", change, forecast, taken)
		}
	}
}

// tasks leaves out the release of a Lease, which depends on who happens to lead. It puts the discards
// last, since each comes as soon as its process has ended.
func tasks(steps []plan.Step) []string {
	var ordered, discards []string
	for _, step := range steps {
		switch step.Action {
		case plan.Wait, plan.ReleaseLease:
		case plan.Discard:
			discards = append(discards, step.Task())
		default:
			ordered = append(ordered, step.Task())
		}
	}
	return append(ordered, discards...)
}
