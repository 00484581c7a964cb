package local

import (
	"context"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/controlplane/publish"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/kubebin"
)

// Change edits the spec of a plane that is up. If its supervisor has died, it starts the next.
func (p *Plane) Change(ctx context.Context, edit client.Edit) (int64, error) {
	if _, err := p.folder.Load(); err != nil {
		return 0, err
	}
	unlock, err := p.folder.LockLifecycle(ctx, lifecyclePatience)
	if err != nil {
		return 0, err
	}
	defer unlock()
	plane, err := p.loadToChange()
	if err != nil {
		return 0, err
	}
	wanted, err := p.edited(ctx, plane, edit)
	if err != nil {
		return 0, err
	}
	if !wanted.Sleeping && p.isDown() {
		if err := p.folder.CheckFixedPorts(plane); err != nil {
			return 0, err
		}
	}
	binaries, known := plane.Local.Binaries[wanted.Version]
	if !known || wanted.Version != plane.Spec.Version || p.options.Binaries != "" {
		if binaries, err = p.options.findBinaries(ctx, plane, wanted.Version); err != nil {
			return 0, err
		}
		p.options.announce(wanted.Version, binaries)
	}
	generation, err := p.submit(ctx, wanted, binaries)
	if err != nil {
		return 0, err
	}
	return generation, p.ensureSupervisor(ctx)
}

// edited returns the spec after an edit, or says why the engine would refuse it.
func (p *Plane) edited(ctx context.Context, plane *state.Plane, edit client.Edit) (v1alpha1.ControlPlaneSpec, error) {
	base, err := plane.SpecToEdit(p.Ref(), plane.Local.Document.Spec)
	if err != nil {
		return base, err
	}
	wanted := *base.DeepCopy()
	edit(&wanted)
	wanted = spec.Inherit(wanted, base)
	listen, err := process.ParseListen(wanted.Endpoint.Listen, int(plane.Listen().Port()))
	if err != nil {
		return wanted, err
	}
	wanted.Endpoint.Listen = listen.String()
	if err := plane.Ledger.CheckEtcd(); err != nil {
		return wanted, err
	}
	kubelets := func() (map[string]string, error) { return p.kubelets(ctx) }
	return wanted, engine.CheckChange(p.Ref(), plane, wanted, kubelets)
}

func (p *Plane) kubelets(ctx context.Context) (map[string]string, error) {
	plane, err := p.loadIfUp()
	if err != nil {
		return nil, err
	}
	keys, err := p.keys(ctx, plane)
	if err != nil {
		return nil, err
	}
	api := publish.NewAPI(keys, nil)
	defer api.Close()
	return api.Kubelets(ctx, process.APIURL(plane))
}

// submit stores a spec for the supervisor to accept. The caller holds the lifecycle lock.
func (p *Plane) submit(ctx context.Context, wanted v1alpha1.ControlPlaneSpec, binaries kubebin.Set) (int64, error) {
	store := &process.Store{Folder: p.folder}
	plane, err := store.Load()
	if err != nil {
		return 0, err
	}
	// A supervisor of an earlier release could not read what this one writes.
	if store.NeedsMigration() {
		if err := p.replaceBuild(plane); err != nil {
			return 0, err
		}
	}
	var generation int64
	err = store.Update(ctx, func(plane *state.Plane) error {
		plane.Local.Binaries[wanted.Version] = binaries
		plane.Local.Submit(wanted)
		generation = plane.Local.Document.Generation
		return nil
	})
	return generation, err
}
