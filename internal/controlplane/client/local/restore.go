package local

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"runtime"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// Restore asks the engine for a restore, and sends the snapshot. A plane that is up serves until the switch.
func (p *Plane) Restore(ctx context.Context, from *backup.Verified, options client.RestoreOptions) (string, error) {
	if runtime.GOOS != "linux" {
		return "", errOnlyLinux
	}
	wanted, err := from.SpecFor(false, options.Edit)
	if err != nil {
		return "", err
	}
	unlock, err := p.folder.LockLifecycle(ctx, lifecyclePatience)
	if err != nil {
		return "", err
	}
	defer unlock()

	existed := p.folder.Exists()
	var request *state.RestoreRequest
	switch replaced, unreadable := p.folder.Load(); {
	case errors.As(unreadable, &state.NewerFormatError{}) || errors.Is(unreadable, fs.ErrPermission):
		return "", unreadable
	case unreadable == nil:
		request, err = p.requestOver(ctx, replaced, from, wanted)
	default:
		request, err = p.requestAsNew(ctx, from, wanted)
	}
	if err != nil {
		return "", err
	}
	delivery := client.Delivery{
		Plane: p, Route: route, From: from, Request: request, Waiting: options.Waiting, Pause: 50 * time.Millisecond,
		Load:     func(context.Context) (*state.Plane, error) { return p.folder.Load() },
		Withdraw: func(ctx context.Context) error { return p.withdraw(ctx, request, existed) },
	}
	if err := p.ensureSupervisor(ctx); err != nil {
		return "", errors.Join(err, delivery.Withdraw(context.WithoutCancel(ctx)))
	}
	if err := delivery.Run(ctx); err != nil {
		return "", err
	}
	if aside := (process.Folder{Dir: p.folder.SetAsidePath(state.SetAsideName(request.Token))}); aside.Exists() {
		return aside.Dir, nil
	}
	return "", nil
}

// requestOver asks for the restore of a plane whose state can be read.
func (p *Plane) requestOver(
	ctx context.Context, replaced *state.Plane, from *backup.Verified, wanted v1alpha1.ControlPlaneSpec,
) (*state.RestoreRequest, error) {
	if err := p.folder.Home.CheckSpace(); err != nil {
		return nil, err
	}
	binaries, err := p.options.findBinaries(ctx, replaced, wanted.Version)
	if err != nil {
		return nil, err
	}
	if wanted.Endpoint.Listen == "" {
		own := replaced.Spec.Endpoint
		wanted.Endpoint.Listen, wanted.Endpoint.Host = own.Listen, cmp.Or(wanted.Endpoint.Host, own.Host)
	}
	endpoint, err := p.folder.SettleEndpoint(&wanted.Endpoint, replaced.Local.Ports)
	if err != nil {
		return nil, err
	}
	request := client.NewRestoreRequest(from, wanted, replaced, !p.isDown())
	request.Endpoint = endpoint
	if err := p.replaceBuild(replaced); err != nil {
		return nil, err
	}
	if err := p.folder.RequestRestore(request); err != nil {
		return nil, err
	}
	p.options.announce(wanted.Version, binaries)
	_, err = p.submit(ctx, request.Spec, binaries)
	return request, err
}

// requestAsNew creates a plane that waits for its restore. A folder whose state is damaged is first set aside whole.
func (p *Plane) requestAsNew(
	ctx context.Context, from *backup.Verified, wanted v1alpha1.ControlPlaneSpec,
) (request *state.RestoreRequest, _ error) {
	err := p.withNewState(ctx, wanted, func(plane *state.Plane) error {
		request = client.NewRestoreRequest(from, plane.Spec, nil, false)
		request.Endpoint, plane.NeedsRestore = plane.Endpoint, true
		plane.Local.Submit(request.Spec)
		write := func(folder process.Folder) error {
			if err := folder.RequestRestore(request); err != nil {
				return err
			}
			return fill(folder, plane, from.Keys)
		}
		if !p.folder.Exists() {
			return p.createFolder(write)
		}
		if err := p.stop(); err != nil {
			return err
		}
		if err := p.folder.SetAsideAll(state.SetAsideName(request.Token)); err != nil {
			return err
		}
		return write(p.folder)
	})
	return request, err
}

// withdraw leaves the plane as it was before the request: absent, down or serving.
func (p *Plane) withdraw(ctx context.Context, request *state.RestoreRequest, existed bool) error {
	if !existed {
		return p.erase()
	}
	if request.Offline {
		if err := p.stop(); err != nil {
			return err
		}
	}
	err := (&process.Store{Folder: p.folder}).Update(ctx, func(plane *state.Plane) error {
		own, err := plane.SpecToEdit(p.Ref(), plane.Local.Document.Spec)
		plane.Local.Submit(own)
		return err
	})
	if err != nil {
		return err
	}
	return p.folder.DeleteRestoreRequest(ctx, request.Token)
}
