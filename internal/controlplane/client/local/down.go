package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/garboard/garboard/internal/controlplane/state"
)

// Down stops the plane and keeps its data. It needs no state file, so it also stops a damaged plane.
func (p *Plane) Down(ctx context.Context) error {
	unlock, err := p.lockExisting(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return p.stop()
}

// Delete stops the plane and removes its data.
func (p *Plane) Delete(ctx context.Context) error {
	unlock, err := p.lockExisting(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return p.erase()
}

func (p *Plane) lockExisting(ctx context.Context) (unlock func(), err error) {
	// A newer release may run or keep things that this one knows nothing of.
	if _, err := p.folder.Load(); !p.folder.Exists() || errors.As(err, &state.NewerFormatError{}) {
		return nil, err
	}
	return p.folder.LockLifecycle(ctx, lifecyclePatience)
}

// stop ends every process. The caller holds the lifecycle lock.
func (p *Plane) stop() error {
	if err := p.supervisor.Stop(); err != nil {
		return err
	}
	return p.folder.StopProcesses()
}

// erase renames the folder first, so that an interrupted deletion leaves no half of a plane.
func (p *Plane) erase() error {
	if err := p.stop(); err != nil {
		return err
	}
	doomed := filepath.Join(p.folder.Home.PlanesDir(), ".deleted-"+p.folder.Name)
	if err := os.RemoveAll(doomed); err != nil {
		return err
	}
	if err := os.Rename(p.folder.Dir, doomed); err != nil {
		return err
	}
	return os.RemoveAll(doomed)
}
