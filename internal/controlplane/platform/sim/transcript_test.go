package sim

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// TestTranscripts plays the files in testdata. Each block is a command, lines that change the world
// first, and the steps that follow. `go test -rewrite` records them anew. A file named hosted-* runs as pods.
//
//	run [until=TASK] [status] [keys]  take steps until the plane is done or halts, or has taken that one
//	given                             the same, without printing the steps
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := newSimulator(t, strings.HasPrefix(filepath.Base(path), "hosted-"))
		// The other parts stay out of a transcript until it asks for them.
		shown := []plan.Part{"", plan.Etcd}
		datadriven.RunTest(t, path, func(t *testing.T, block *datadriven.TestData) string {
			for line := range strings.Lines(block.Input) {
				if strings.Contains(line, "with kubernetes") {
					shown = append(shown, plan.KubernetesParts...)
				}
				if strings.HasPrefix(line, "build") {
					shown = append(shown, plan.Gateway)
				}
				s.change(t, strings.Fields(line))
			}
			var until string
			if block.HasArg("until") {
				block.ScanArgs(t, "until", &until)
			}
			var out strings.Builder
			for _, step := range s.run(t, strings.ReplaceAll(until, ":", " ")) {
				switch {
				case block.Cmd == "given" || !slices.Contains(shown, step.Part):
				case step.Acts():
					fmt.Fprintln(&out, step)
				case step.Action == plan.Halt:
					fmt.Fprintf(&out, "HALT %s: %s\n", step.Reason, step)
				case step.Action == plan.Wait:
					fmt.Fprintf(&out, "  (%s)\n", step)
				}
			}
			if block.HasArg("status") {
				for _, c := range engine.OwnConditions(s.Document.Status) {
					fmt.Fprintf(&out, "%s=%s %s: %s\n", c.Type, c.Status, c.Reason, c.Message)
				}
			}
			if keys := s.Document.Status.Keys; block.HasArg("keys") {
				fmt.Fprintf(&out, "phase %q, rotating %v\n", keys.Phase, keys.Rotating)
				for _, dependents := range keys.Dependents {
					fmt.Fprintln(&out,
						strings.TrimSpace(fmt.Sprint(dependents.Count, " ", dependents.Kind, " ", dependents.Problem)))
				}
			}
			return out.String() + s.describe(shown)
		})
	})
}

func newSimulator(t *testing.T, supervised bool) *Simulator {
	t.Helper()
	s, err := New(supervised)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// change applies one line of a transcript.
func (s *Simulator) change(t *testing.T, words []string) {
	t.Helper()
	if !s.changeSpec(words) && !s.changeMachine(words) && !s.changeWorld(t, words) {
		t.Fatalf("unknown change %q", words)
	}
}

func (s *Simulator) changeSpec(words []string) (known bool) {
	wanted, last := &s.Document.Spec, words[len(words)-1]
	switch words[0] {
	case "want":
		wanted.AvailabilityPolicy = v1alpha1.SingleReplica
		if words[1] == "ha" {
			wanted.AvailabilityPolicy = v1alpha1.HighlyAvailable
		}
	case "restart":
		wanted.Requests.Restart = last
	case "flags":
		component.Settings(wanted, plan.Part(words[1])).ExtraArgs = words[2:]
	case "sleeping":
		wanted.Sleeping = last == "true"
	case "shutdown-delay":
		wanted.APIServer.ShutdownDelay = &v1alpha1.Duration{}
		_ = wanted.APIServer.ShutdownDelay.UnmarshalJSON([]byte(strconv.Quote(last)))
	case "tunnel":
		wanted.Tunnel, wanted.Endpoint.Host = v1alpha1.Tunnel{Enabled: last == "true", Port: 8132}, "plane.test"
	case "tunnel-image":
		wanted.Tunnel.Image = last
	case "paused":
		wanted.Paused = last == "true"
	case "version", "bad-version":
		wanted.Version, wanted.EmulatedVersion = words[1], ""
		if len(words) > 2 {
			wanted.EmulatedVersion = last
		}
		s.neverStarts[words[1]] = words[0] == "bad-version"
	case "quota":
		wanted.Etcd.Quota = new(resource.MustParse(last))
	case "schedule":
		wanted.Backup = v1alpha1.Backup{Schedule: "@hourly", Keep: 2}
	case "rotate-keys":
		wanted.Requests.RotateKeys, wanted.Keys.Rotate = strconv.Itoa(s.nextID()), nil
		for _, key := range words[1:] {
			wanted.Keys.Rotate = append(wanted.Keys.Rotate, v1alpha1.Key(key))
		}
	case "finish":
		wanted.Requests.FinishRotation = strconv.Itoa(s.nextID())
	case "force-finish":
		wanted.Requests.ForceFinishRotation = strconv.Itoa(s.nextID())
	case "recover":
		wanted.Requests.Recover = strconv.Itoa(s.nextID())
	case "restore":
		s.RequestRestore()
	case "withdraw-restore":
		*wanted = s.plane().Spec
	default:
		return false
	}
	return true
}

func (s *Simulator) changeMachine(words []string) (known bool) {
	m := s.find(words[len(words)-1])
	if m == nil {
		return false
	}
	switch words[0] {
	case "kill":
		s.kill(m)
	case "crash":
		s.crash(m, "panic: out of range")
	case "freeze":
		m.process.frozenAt = s.now
	case "starve":
		seconds, _ := strconv.Atoi(words[1])
		m.process.starved, m.process.starvedUntil = true, s.now.Add(time.Duration(seconds)*time.Second)
	case "cordon":
		m.cordoned = true
	case "crowd":
		m.crowded = true
	case "lose-node":
		m.process.frozenAt, m.nodeLost = s.now, true
	case "delete-folder":
		s.damage(m).wiped = true
	case "alter-a-value":
		s.damage(m).flaw = uint32(s.nextID())
	case "corrupt":
		s.damage(m).unreadable = true
		s.killIfRunning(m)
	case "damage-log":
		s.damage(m).logDamaged = true
		s.killIfRunning(m)
	default:
		return false
	}
	return true
}

func (s *Simulator) damage(m *machine) *data {
	if m.data.sound() {
		m.data.damagedAt = s.now
	}
	return m.data
}

func (s *Simulator) killIfRunning(m *machine) {
	if m.process != nil {
		s.kill(m)
	}
}

func (s *Simulator) changeWorld(t *testing.T, words []string) (known bool) {
	number := func(at int) int64 {
		parsed, _ := strconv.ParseInt(words[at], 10, 64)
		return parsed
	}
	c := s.clusterOf(s.plane())
	switch words[0] {
	case "workers":
		s.workers.ready = int(number(1))
	case "agents-broken":
		s.workers.agentsBroken = int(number(1))
	case "publish-refused":
		s.publishRefused = words[1] == "true"
	case "stale-nodes":
		s.staleNodes = int32(number(1))
	case "guarded-secret":
		c.secrets.guarded = words[1] == "true"
	case "own-ca":
		authority, err := pki.NewAuthority("own", s.now)
		if s.ownCA = (&pki.OwnCA{Authority: authority}); err != nil {
			t.Fatal(err)
		}
	case "places":
		s.places = int(number(1))
	case "cache-seconds":
		s.cacheTime = time.Duration(number(1)) * time.Second
	case "build":
		s.build = words[1]
	case "never-starts":
		s.neverStarts[words[1]] = true
	case "stranger":
		c.peers = append(c.peers, control.Peer{ID: uint64(s.nextID()), URL: "https://" + words[1], Learner: true})
	case "unheard":
		s.unheard = strings.Join(words[1:], "")
	case "hashes-fail":
		s.hashesFail = words[1] == "true"
	case "restore-as-new":
		s.mustSave(t, func(plane *state.Plane) { plane.NeedsRestore = true })
		s.RequestRestore()
	case "restart-engine":
		s.RestartEngine()
	case "wait":
		for range number(1) {
			s.mustPass(t)
			s.Tick()
		}
	case "tick":
		s.Tick()
	case "skip-minutes":
		s.now = s.now.Add(time.Duration(number(1)) * time.Minute)
	case "disk":
		s.diskFull = words[1] == "full"
		s.Tick()
	case "backups-fail":
		s.backupsFail = strings.Join(words[1:], " ")
		s.engine.Retry()
	case "send-snapshot":
		s.SendSnapshot()
	case "swell":
		s.swell(c, number(1), number(2))
	case "fill":
		s.swell(c, 2048, 2048)
		c.alarm = plan.NoSpaceAlarm
	case "delete-down-to":
		c.live, c.committed = number(1)<<20, c.committed+1
		for _, m := range s.all(func(m *machine) bool { return m.data != nil }) {
			m.data.writes = c.committed
		}
	case "certificates":
		for _, m := range s.all(func(m *machine) bool { return m.part == plan.Etcd }) {
			m.process.term.Renew = s.now.Add(-time.Second)
			if words[1] == "expired" {
				m.process.term.Expires = m.process.term.Renew
			}
		}
	default:
		return false
	}
	return true
}

func (s *Simulator) mustSave(t *testing.T, change func(*state.Plane)) {
	plane := s.plane()
	change(plane)
	if err := s.Save(t.Context(), plane); err != nil {
		t.Fatal(err)
	}
}

// swell gives every member a file of some MiB, of which some are in use.
func (w *world) swell(c *cluster, size, inUse int64) {
	c.live = inUse << 20
	for _, m := range w.all(func(m *machine) bool { return m.data != nil && m.data.bytes > 0 }) {
		m.data.bytes, m.data.inUse = size<<20, c.live
	}
}

func (s *Simulator) mustPass(t *testing.T) plan.Step {
	t.Helper()
	step, err := s.Pass()
	if err != nil {
		t.Fatalf("%s: %v\n%s", step, err, s.describe(nil))
	}
	return step
}

// run returns the steps taken, with a repeated wait only once.
func (s *Simulator) run(t *testing.T, until string) []plan.Step {
	t.Helper()
	var steps []plan.Step
	for range 1500 {
		step := s.mustPass(t)
		repeated := len(steps) > 0 && step == steps[len(steps)-1]
		if !repeated {
			steps = append(steps, step)
		}
		awaited := step.Action == plan.Wait && until != "" && strings.HasSuffix(step.Message, until)
		reached := step.Acts() && step.Task() == until || awaited
		if step.Action == plan.Done || step.Action == plan.Halt || reached {
			return steps
		}
		if !step.Acts() || repeated {
			s.Tick()
		}
	}
	t.Fatalf("no end after %q\n%s", steps[len(steps)-1], s.describe(nil))
	return nil
}

// describe gives etcd's members on one line, and the other shown instances on a second. With nil it shows all.
func (s *Simulator) describe(shown []plan.Part) string {
	plane := s.plane()
	desired := engine.Desired(plan.Ref{}, plane, s)
	var members, servers []string
	for _, m := range s.machines {
		if shown != nil && !slices.Contains(shown, m.part) {
			continue
		}
		notes := map[string]bool{
			"down": m.process == nil, "hung": m.frozen(), "starved": m.starved(), "withheld": m.withheld,
			"outdated":           m.launch.Revision != desired.Parts[m.part].Revision,
			"through the tunnel": m.usesTunnel(),
			"staged":             m.staged(),
			string(m.role()):     m.part == plan.Etcd && m.role() != plan.Voter && !m.staged(),
		}
		if m.data == nil && s.belongs(m) {
			notes[string(plan.Candidate)], notes[string(plan.Learner)] = false, true
		}
		if m.process != nil {
			notes[string(m.process.traffic)] = m.process.traffic != control.Serving
		}
		if d := m.data; d != nil {
			notes["leader"] = d.cluster.leader == m && s.quorum(d.cluster)
			notes["no data"], notes["corrupt"], notes["altered"] = d.wiped, d.unreadable, d.flaw != 0
			notes["log damaged"] = d.logDamaged
		}
		maps.DeleteFunc(notes, func(_ string, holds bool) bool { return !holds })
		text := strings.TrimSuffix(m.name+" ["+strings.Join(slices.Sorted(maps.Keys(notes)), ", ")+"]", " []")
		if m.part == plan.Etcd {
			members = append(members, text)
		} else {
			servers = append(servers, text)
		}
	}
	text := "=> " + strings.Join(members, ", ")
	if len(servers) > 0 {
		text += "\n=> " + strings.Join(servers, ", ")
	}
	return text
}
