package sim

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// Site names each instance's host after the instance.
func (s *Simulator) Site(plane *state.Plane, i state.Instance) component.Site {
	site := component.Site{Name: i.Name, Hosts: []string{i.Name, "localhost"}, Port: addressOf(i.Name).Port}
	if plane.HasTunnelServer(i) {
		site.Tunnel = &component.TunnelSite{}
	}
	return site
}

// Fingerprint is the build, for the parts that Garboard's own program runs.
func (s *Simulator) Fingerprint(_ v1alpha1.ControlPlaneSpec, part plan.Part) string {
	if component.Of(part).Program == "" {
		return s.build
	}
	return ""
}

// OneMachine is true unless the world is supervised.
func (s *Simulator) OneMachine() bool { return !s.supervised }

// Busy is true of a starved process.
func (s *Simulator) Busy(i state.Instance) bool {
	m := s.find(i.Name)
	return !s.supervised && m != nil && m.starved()
}

// Inspect returns the view of the last pass again while the simulator is serving stale observations.
func (s *Simulator) Inspect(context.Context, *state.Plane) (map[string]platform.Run, error) {
	if s.stale {
		return s.view, nil
	}
	s.view = map[string]platform.Run{}
	for _, m := range s.machines {
		s.view[m.name] = s.inspect(m)
	}
	return s.view, nil
}

func (w *world) inspect(m *machine) platform.Run {
	run := platform.Run{
		Supervised: w.supervised, Exits: m.exits, LastExit: m.lastExit, Series: m.pod, ID: m.pod,
		DataLost: m.data != nil && m.data.wiped, Cordoned: m.cordoned, NodeDown: m.nodeLost, NodeLost: m.nodeLost,
		Place: plan.Place{Node: "node-of-" + m.name}, Withheld: m.withheld,
	}
	if m.crowded {
		run.Misplaced = &plan.Relocation{Why: "it shares its zone"}
	}
	if w.supervised && m.pod == "" {
		run.Exits = 0
	}
	if m.pod != "" {
		run.Phase, run.Revision, run.Term = plan.Crashing, m.launch.Revision, m.launch.Term
	}
	p := m.process
	if p == nil {
		return run
	}
	run.Phase, run.Revision, run.Term, run.Probe = plan.Running, p.revision, p.term, addressOf(m.name)
	if !w.supervised {
		run.ID, run.Ready = p.id, true
		return run
	}
	run.Ready = w.ready(m)
	run.Protected = run.Ready
	if p.stopping {
		run.Phase, run.Since = plan.Stopping, p.stoppingSince
	}
	return run
}

// Admit accepts every spec.
func (s *Simulator) Admit(*state.Plane, v1alpha1.ControlPlaneSpec) error { return nil }

// Expose has nothing to do.
func (s *Simulator) Expose(context.Context, *state.Plane) error { return nil }

// Capacity counts the places that no member has.
func (s *Simulator) Capacity(plane *state.Plane) (int, string) {
	return max(0, s.places-len(plane.Of(plan.Etcd))), "there is no other place"
}

// Place gives every instance the same port, since each has a host of its own.
func (s *Simulator) Place(_ *state.Plane, i *state.Instance) error {
	i.Port = addressOf(i.Name).Port
	return nil
}

// Start starts a process, or has a gateway hand over to one.
func (s *Simulator) Start(_ context.Context, plane *state.Plane, i state.Instance, launch platform.Launch) error {
	return s.write(func() error {
		m := s.find(i.Name)
		if m == nil {
			m = &machine{name: i.Name, part: i.Part}
			s.machines = append(s.machines, m)
		}
		switch {
		case m.pod != "" && s.view[m.name].ID == m.pod:
			s.stop(m)
			return nil
		case m.pod != "":
			return plan.Later("its pod has just been created")
		}
		handingOver := m.process != nil
		s.harmIf(handingOver && m.part != plan.Gateway, "a second process was started for an instance")
		m.launch, m.credentials, m.cluster = launch, credentialsOf(i.Part, launch.Files), plane.ClusterID
		m.configure(plane, i)
		s.checkStart(m)
		s.spawn(m)
		m.process.warm = handingOver
		if s.supervised {
			m.pod, m.exits, m.lastExit = m.process.id, 0, platform.Exit{}
		}
		return nil
	})
}

func (m *machine) configure(plane *state.Plane, i state.Instance) {
	m.clusterID, m.seed, m.withheld = plane.ClusterIDOf(i), i.Seed, i.Withheld
	m.join = plane.JoinList(i, func(i state.Instance) control.Address { return addressOf(i.Name) })
	if i.Role == plan.Staged {
		m.clusterID = stagedClusterID
	}
}

// Stop acts on the run that was last inspected, and spares a later one.
func (s *Simulator) Stop(_ context.Context, i state.Instance, mode platform.StopMode) error {
	return s.write(func() error {
		m := s.find(i.Name)
		if m == nil || s.inspect(m).ID != s.view[i.Name].ID {
			return nil
		}
		if mode != platform.Kill || m.process == nil {
			s.stop(m)
			return nil
		}
		s.harmIf(m.nodeLost && s.belongs(m), "a member was given up for dead on a node where it may still run")
		m.pod = ""
		s.kill(m)
		return nil
	})
}

func (w *world) stop(m *machine) {
	if m.process == nil {
		m.pod = ""
		return
	}
	if !m.process.stopping {
		m.process.stoppingSince = w.now
	}
	m.process.stopping, m.process.traffic = true, control.Draining
}

// Remove takes a machine away, with or without its data.
func (s *Simulator) Remove(_ context.Context, _ *state.Plane, i state.Instance, policy platform.DataPolicy) error {
	return s.write(func() error {
		m := s.find(i.Name)
		if m == nil {
			return nil
		}
		if m.pod != "" {
			s.stop(m)
			return plan.Later("its pod has not ended yet")
		}
		s.checkRemoval(m, policy)
		if policy == platform.Keep && m.data != nil {
			s.setAside = append(s.setAside, m.name)
		}
		s.machines = slices.DeleteFunc(s.machines, func(other *machine) bool { return other == m })
		return nil
	})
}

// SyncMembers updates what a supervised member reads when it is restarted.
func (s *Simulator) SyncMembers(_ context.Context, plane *state.Plane) error {
	if s.stopped {
		return errStopped
	}
	for _, i := range plane.Of(plan.Etcd) {
		if m := s.find(i.Name); m != nil && m.pod != "" && i.Role != plan.Removed {
			m.configure(plane, i)
		}
	}
	return nil
}

// Sync is SyncMembers, and sends clients to the API servers that are not withheld.
func (s *Simulator) Sync(ctx context.Context, plane *state.Plane, _ platform.Upkeep) ([]platform.Notice, error) {
	if err := s.SyncMembers(ctx, plane); err != nil {
		return nil, err
	}
	for _, i := range plane.Of(plan.APIServer) {
		if m := s.find(i.Name); m != nil {
			s.route(m, i.Withheld)
		}
	}
	return nil, nil
}

// Backups opens a store in memory.
func (s *Simulator) Backups(*state.Plane) func(context.Context) (backup.Store, error) {
	return func(context.Context) (backup.Store, error) {
		if s.backupsFail != "" {
			return nil, errors.New(s.backupsFail)
		}
		return s.backups, nil
	}
}

// memoryStore is a backup.Store.
type memoryStore map[string][]byte

func (m memoryStore) Put(_ context.Context, name string, content io.Reader) error {
	whole, err := io.ReadAll(content)
	if err == nil {
		m[name] = whole
	}
	return err
}

func (m memoryStore) Get(_ context.Context, name string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(m[name])), nil
}

func (m memoryStore) List(context.Context, string) (files []backup.File, _ error) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		files = append(files, backup.File{Name: name, Size: int64(len(m[name]))})
	}
	return files, nil
}

func (m memoryStore) Delete(_ context.Context, name string) error {
	delete(m, name)
	return nil
}

func (memoryStore) Location(name string) string { return "/backups/" + name }
func (memoryStore) Close()                      {}

// OwnImage is the build.
func (s *Simulator) OwnImage() string { return "garboard" + s.build }
