package soak_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

type status = v1alpha1.ControlPlaneStatus

// plane inflicts events on a real control plane, each as soon as the plane can be expected to survive it.
type plane struct {
	*harness.Machine
	// olderBinaries is empty in a campaign with no upgrades.
	olderBinaries string
	// hurt has the processes that were killed or are frozen, which a status may still call ready.
	hurt map[int]bool
	// lost is the last member whose data was destroyed, and altered the last that runs on with a wrong value.
	lost, altered string
}

func startPlane(t *testing.T, upgrades bool) *plane {
	p, args := &plane{hurt: map[int]bool{}}, []string{"up", "--availability", firstTarget.availability()}
	if upgrades {
		p.olderBinaries = harness.Binaries(t, harness.OlderVersion)
		args = append(args, p.versionFlags(firstTarget)...)
	}
	p.Machine = harness.NewMachine(t)
	p.Garboard(args...).OK()
	p.Cluster().StoreCanary()
	p.Cluster().Kubectl("create", "secret", "generic", "kept", "--from-literal=a=b").OK()
	return p
}

func (p *plane) versionFlags(want target) []string {
	if want.upgraded {
		return []string{"--version", newerVersion, "--emulate", emulatedVersion}
	}
	return []string{"--version", olderVersion, "--binaries", p.olderBinaries}
}

// inflict returns the instance that it hit, if any.
func (p *plane) inflict(e event) (hit v1alpha1.InstanceStatus) {
	switch e.kind {
	case resize:
		if !e.target.ha && p.lost != "" {
			// A shrink could otherwise keep only the member that has no data.
			p.await(p.healed)
			p.lost = ""
		}
		p.change(e, "set", "--availability", e.target.availability())
	case restart:
		p.change(e, "restart")
	case rotate:
		p.rotate(e)
	case upgrade:
		p.change(e, append([]string{"set"}, p.versionFlags(e.target)...)...)
	case kill, freeze, lose, corrupt:
		harness.Eventually(p.T, func() (err error) {
			hit, err = p.strike(e)
			return err
		})
	}
	return hit
}

// rotate never waits, so that the next faults land in the middle of it.
func (p *plane) rotate(e event) {
	if e.keys == "" {
		p.change(e, "rotate-keys", "--finish")
	} else {
		p.change(e, "rotate-keys", "--only", e.keys)
	}
}

func (p *plane) change(e event, args ...string) {
	p.Garboard(append(args, fmt.Sprint("--wait=", e.wait), fmt.Sprint("--timeout=", harness.Patience))...).OK()
}

// strike does nothing and says why, if the victim is not there or the fault would be one too many.
func (p *plane) strike(e event) (hit v1alpha1.InstanceStatus, err error) {
	s, err := p.observe(e.kind.harmsData())
	if err == nil {
		err = p.exposed(e.victim, s)
	}
	if err == nil && e.kind.harmsData() {
		err = cmp.Or(p.exposeAltered(s), p.healed(s))
	}
	if err == nil && e.kind == corrupt {
		// The plane trusts a comparison of its members until the change that needed it is complete.
		err = harness.Settled(s, 3)
	}
	if err != nil {
		return hit, err
	}
	hit = e.victim.In(p.T, s)
	process, err := p.process(hit)
	if err != nil {
		return hit, err
	}
	defer func() { _ = process.Release() }()

	if e.kind == corrupt {
		return hit, p.corrupt(hit, process, e.killed)
	}
	if e.kind == freeze {
		err = process.Signal(syscall.SIGSTOP)
	} else if e.kind == kill || e.killed {
		err = process.Kill()
	}
	if err != nil {
		return hit, fmt.Errorf("%s: %w", hit.Name, err)
	}
	p.hurt[hit.PID] = true
	if e.kind == lose {
		// Moved away first, it goes whole, though its member may be making files in it.
		away := filepath.Join(p.Home, "lost")
		harness.Must(p.T, os.Rename(p.Path("members", hit.Name), away))
		harness.Must(p.T, os.RemoveAll(away))
		p.lost = hit.Name
	}
	if e.thaw > 0 {
		time.Sleep(e.thaw)
		// The plane may have ended it meanwhile.
		if err := process.Signal(syscall.SIGCONT); !errors.Is(err, os.ErrProcessDone) {
			harness.Must(p.T, err)
			delete(p.hurt, hit.PID)
		}
	}
	return hit, nil
}

// corrupt changes a member's files while it is frozen.
func (p *plane) corrupt(member v1alpha1.InstanceStatus, process *os.Process, killed bool) error {
	if err := process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	dataDir := p.Path("members", member.Name)
	if killed {
		harness.Must(p.T, damageLog(dataDir))
		p.lost, p.hurt[member.PID] = member.Name, true
		return process.Kill()
	}
	err := harness.AlterCanary(dataDir, harness.Database)
	if err == nil {
		p.altered = member.Name
	}
	return errors.Join(err, process.Signal(syscall.SIGCONT))
}

// damageLog overwrites part of the first records. A member that joined late has no canary in its log.
func damageLog(dataDir string) error {
	segments, err := filepath.Glob(filepath.Join(dataDir, string(harness.WriteAheadLog)))
	if err != nil || len(segments) == 0 {
		return fmt.Errorf("%s has no log: %w", dataDir, cmp.Or(err, fs.ErrNotExist))
	}
	segment, err := os.OpenFile(segments[0], os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer segment.Close()
	_, err = segment.WriteAt([]byte("garbage!garbage!"), 32)
	return err
}

// exposeAltered is nil once the altered member has left. Members compare their data only every five
// minutes, and at each start, so it kills that member if no change has found it out.
func (p *plane) exposeAltered(s status) error {
	at := slices.IndexFunc(s.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == p.altered })
	if at < 0 {
		return nil
	}
	member := s.Members[at].InstanceStatus
	if process, err := p.process(member); err == nil {
		defer func() { _ = process.Release() }()
		if p.healed(s) == nil && harness.Settled(s, 3) == nil && process.Kill() == nil {
			p.hurt[member.PID] = true
		}
	}
	return fmt.Errorf("want the altered %s replaced, got %+v", member.Name, s)
}

// process returns a handle that cannot reach another process, though the PID in a status may be out of date.
func (p *plane) process(instance v1alpha1.InstanceStatus) (*os.Process, error) {
	if instance.PID <= 1 {
		return nil, fmt.Errorf("%s has no process", instance.Name)
	}
	process, err := os.FindProcess(instance.PID)
	if err != nil {
		return nil, err
	}
	// Each of a plane's processes has the plane's folder in its environment.
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", instance.PID))
	if err != nil || !bytes.Contains(environment, []byte(p.Path())) {
		return nil, errors.Join(fmt.Errorf("%s is no longer process %d", instance.Name, instance.PID),
			process.Release())
	}
	return process, nil
}

// exposed says why a victim cannot be hit now.
func (p *plane) exposed(victim harness.Victim, s status) error {
	hasRole := func(role v1alpha1.MemberRole) bool {
		return slices.ContainsFunc(s.Members, func(m v1alpha1.MemberStatus) bool { return m.Role == role })
	}
	gateways, supervisor := len(s.Gateways) == 2, s.Supervisor != nil
	exposed, known := map[string]bool{
		"leader":             hasRole(v1alpha1.Leader),
		"follower":           hasRole(v1alpha1.Follower),
		"apiserver":          len(s.APIServers) > 0,
		"controller-manager": len(s.ControllerManagers) > 0,
		"scheduler":          len(s.Schedulers) > 0,
		"etcd-gateway":       gateways,
		// Only the other brings back either of these two, so they are never down together.
		"api-gateway": gateways && supervisor && p.sound(*s.Supervisor),
		"supervisor":  gateways && supervisor && p.sound(s.Gateways[0]),
	}[victim.Name]
	if !known {
		p.T.Fatalf("no rule says when the %s can be hit", victim.Name)
	}
	if !exposed {
		return fmt.Errorf("want a %s to hit, got %+v", victim.Name, s)
	}
	return nil
}

func (p *plane) sound(instance v1alpha1.InstanceStatus) bool {
	return instance.Ready && !p.hurt[instance.PID]
}

// healed says why a status is not that of three sound voters, each with its data.
func (p *plane) healed(s status) error {
	if len(s.Members) != 3 || slices.ContainsFunc(s.Members, func(m v1alpha1.MemberStatus) bool {
		return m.Role == v1alpha1.Learner || m.Name == p.lost || !p.sound(m.InstanceStatus)
	}) {
		return fmt.Errorf("want three sound voters, got %+v", s)
	}
	return nil
}

// observe reads the status. A current one follows the last change of spec, so no step of an earlier is to come.
func (p *plane) observe(current bool) (status, error) {
	document := harness.Decode[v1alpha1.ControlPlane](p.Garboard("status", "-o", "json"))
	s := document.Status
	if current && (s.ObservedGeneration != document.Generation || s.Supervisor == nil || !p.sound(*s.Supervisor)) {
		return s, fmt.Errorf("want a supervisor's report on generation %d, got %+v", document.Generation, s)
	}
	return s, nil
}

func (p *plane) await(check func(status) error) {
	p.T.Helper()
	harness.Eventually(p.T, func() error {
		s, err := p.observe(true)
		if err != nil {
			return err
		}
		return check(s)
	})
}

// converge waits until the plane is at rest as it was asked to be, and rid of all that was hurt.
func (p *plane) converge(want target) {
	p.T.Helper()
	p.await(func(s status) error {
		if err := p.exposeAltered(s); err != nil {
			return err
		}
		for _, instance := range harness.Instances(s) {
			if !p.sound(instance) || instance.Name == p.lost {
				return fmt.Errorf("want %s mended or replaced, got %+v", instance.Name, s)
			}
		}
		if p.olderBinaries != "" && s.Version != want.version() {
			return fmt.Errorf("want version %s, got %+v", want.version(), s)
		}
		return harness.Settled(s, want.members())
	})
	harness.Eventually(p.T, p.Cluster().CheckCanary)
	// This reads from etcd, where a list could come from a cache.
	p.Cluster().Await("Yg==", "get", "secret", "kept", "-o", "jsonpath={.data.a}")
	// PIDs are used again.
	clear(p.hurt)
}
