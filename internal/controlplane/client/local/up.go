package local

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/controlplane/state"
)

var errOnlyLinux = errors.New(
	"a local control plane runs only on Linux, since Kubernetes releases its servers only for Linux")

// Up creates the plane if need be, and sees that a detached supervisor runs for it.
func (p *Plane) Up(ctx context.Context, edit client.Edit) (int64, error) {
	unlock, err := p.lockForUp(ctx, edit)
	if err != nil {
		return 0, err
	}
	defer unlock()
	generation, err := p.createOrReopen(ctx, edit)
	if err != nil {
		return 0, err
	}
	plane, err := p.folder.Load()
	if err != nil {
		return 0, err
	}
	// A supervisor in the foreground keeps its build, and can still roll the change out.
	if err := p.replaceBuild(plane); errors.As(err, &foregroundError{}) {
		fmt.Fprintln(p.options.Progress, "Warning:", err)
	} else if err != nil {
		return 0, err
	}
	return generation, p.ensureSupervisor(ctx)
}

// RunInForeground is Up with this process as the supervisor. It calls started once that holds.
// When ctx ends, it stops the plane.
func (p *Plane) RunInForeground(ctx context.Context, edit client.Edit, started func(generation int64)) error {
	if plane, err := p.folder.Load(); err == nil && plane.Local.Foreground {
		if current := p.supervisor.Other(); current != nil {
			return fmt.Errorf("%s runs in the foreground already, as process %d", p.folder.Name, current.PID)
		}
	}
	generation, release, err := p.takeOver(ctx, edit)
	if err != nil {
		return err
	}
	defer release()
	started(generation)
	if err := p.supervisor.Supervise(ctx); err != nil {
		return err
	}
	unlock, err := p.folder.LockLifecycle(context.WithoutCancel(ctx), 0)
	if errors.Is(err, process.ErrBusy) {
		// The signal came from a command that is stopping the plane itself.
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	return p.stop()
}

func (p *Plane) takeOver(ctx context.Context, edit client.Edit) (generation int64, release func(), _ error) {
	unlock, err := p.lockForUp(ctx, edit)
	if err != nil {
		return 0, nil, err
	}
	defer unlock()
	if generation, err = p.createOrReopen(ctx, edit); err != nil {
		return 0, nil, err
	}
	if detached := p.supervisor.Other(); detached != nil {
		if err := detached.Kill(); err != nil {
			return 0, nil, err
		}
	}
	if err := p.prepareSupervisor(ctx, true); err != nil {
		return 0, nil, err
	}
	release, err = p.supervisor.Become()
	return generation, release, err
}

// lockForUp checks a new plane's spec first, so that a mistyped command does not even leave a folder behind.
func (p *Plane) lockForUp(ctx context.Context, edit client.Edit) (unlock func(), _ error) {
	if runtime.GOOS != "linux" {
		return nil, errOnlyLinux
	}
	if !p.folder.Exists() {
		if _, err := newSpec(edit); err != nil {
			return nil, err
		}
	}
	return p.folder.LockLifecycle(ctx, lifecyclePatience)
}

// createOrReopen checks all that it can before it changes anything.
func (p *Plane) createOrReopen(ctx context.Context, edit client.Edit) (generation int64, _ error) {
	if !p.folder.Exists() {
		return 1, p.create(ctx, edit)
	}
	plane, err := p.folder.Load()
	if err != nil {
		return 0, err
	}
	if _, err := p.keys(ctx, plane); err != nil {
		return 0, err
	}
	if p.supervisor.Other() == nil {
		if err := p.folder.CheckFixedPorts(plane); err != nil {
			return 0, err
		}
	}
	wanted, err := p.edited(ctx, plane, edit)
	if err != nil {
		return 0, err
	}
	binaries, err := p.options.findBinaries(ctx, plane, wanted.Version)
	if err != nil {
		return 0, err
	}
	if err := p.storeOwnCA(p.folder); err != nil {
		return 0, err
	}
	p.options.announce(wanted.Version, binaries)
	return p.submit(ctx, wanted, binaries)
}

// foregroundError means that a supervisor of another build cannot be replaced, since someone else started it.
type foregroundError struct{ error }

// replaceBuild ends a supervisor of another build, and installs this one. The next supervisor rolls
// the members and gateways to it.
func (p *Plane) replaceBuild(plane *state.Plane) error {
	switch current := p.supervisor.Other(); {
	case current == nil:
		return p.folder.InstallBinary()
	case p.folder.HasThisBuild():
		return nil
	case plane.Local.Foreground:
		return foregroundError{fmt.Errorf("%s runs another build of garboard in the foreground; "+
			"to roll it to this one while it serves, run `kill -9 %d`, then `%s --foreground`",
			p.folder.Name, current.PID, p.Ref().Command("up"))}
	}
	fmt.Fprintln(p.options.Progress, "Rolling the plane to this build of garboard")
	if err := p.supervisor.Stop(); err != nil {
		return err
	}
	return p.folder.InstallBinary()
}

// ensureSupervisor returns when a supervisor has seen the submitted spec. The caller holds the lifecycle lock.
func (p *Plane) ensureSupervisor(ctx context.Context) error {
	working, err := p.supervisor.Works(ctx)
	if err != nil {
		return err
	}
	if !working {
		if err := p.prepareSupervisor(ctx, false); err != nil {
			return err
		}
		if err := p.supervisor.Start(ctx); err != nil {
			return err
		}
	}
	p.supervisor.Retry(ctx)
	return nil
}

func (p *Plane) prepareSupervisor(ctx context.Context, foreground bool) error {
	if err := p.folder.InstallBinary(); err != nil {
		return err
	}
	return (&process.Store{Folder: p.folder}).Update(ctx, func(plane *state.Plane) error {
		plane.Local.Foreground = foreground
		return nil
	})
}
