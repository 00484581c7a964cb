// Package local is the client of control planes on this machine. It writes only the user's part of
// the state, and leaves the rest to the supervisor.
package local

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/controlplane/supervisor"
)

// lifecyclePatience covers another command's download of binaries, or its stopping of the plane.
const lifecyclePatience = 2 * time.Minute

var route = client.Route{AddressOf: process.AddressOf}

// Plane is a client.Plane in a state folder.
type Plane struct {
	folder     process.Folder
	supervisor *supervisor.Handle
	options    Options
	// ownCA is stored by the next Up.
	ownCA *pki.OwnCA
}

// Open returns the plane of a state folder, which need not exist.
func Open(folder process.Folder, options Options) *Plane {
	return &Plane{folder: folder, supervisor: supervisor.Of(folder), options: options}
}

// Ref names the plane.
func (p *Plane) Ref() plan.Ref { return p.folder.Ref() }

// Where is the plane's state folder.
func (p *Plane) Where() string { return p.folder.Dir }

// HasData is true of any state folder, whatever is in it.
func (p *Plane) HasData(context.Context) (bool, error) { return p.folder.Exists(), nil }

// Logs reads the files in the state folder.
func (p *Plane) Logs(ctx context.Context, query client.LogQuery, show func(instance, line string)) error {
	return p.folder.Logs(ctx, query, show)
}

// KubeconfigPath is in the state folder.
func (p *Plane) KubeconfigPath() string { return p.folder.KubeconfigPath() }

// Kubeconfig issues a new certificate.
func (p *Plane) Kubeconfig(ctx context.Context) ([]byte, error) {
	return p.IssueKubeconfig(ctx, pki.Admin)
}

// IssueKubeconfig works while the plane is down, too.
func (p *Plane) IssueKubeconfig(ctx context.Context, identity pki.Identity) ([]byte, error) {
	plane, err := p.folder.Load()
	if err != nil {
		return nil, err
	}
	keys, err := p.keys(ctx, plane)
	if err != nil {
		return nil, err
	}
	return engine.Kubeconfig(p.Ref(), plane, keys, identity, time.Now())
}

// Keys can be read while the plane is down, too.
func (p *Plane) Keys(ctx context.Context) (*pki.Keys, error) {
	plane, err := p.folder.Load()
	if err != nil {
		return nil, err
	}
	return p.keys(ctx, plane)
}

// UseOwnCA needs no edit, because the CA is kept in the state folder.
func (p *Plane) UseOwnCA(_ context.Context, own *pki.OwnCA) (client.Edit, error) {
	p.ownCA = own
	return func(*v1alpha1.ControlPlaneSpec) {}, nil
}

func (p *Plane) storeOwnCA(folder process.Folder) error {
	if p.ownCA == nil {
		return nil
	}
	return folder.SetOwnCA(p.ownCA)
}

func (p *Plane) keys(ctx context.Context, plane *state.Plane) (*pki.Keys, error) {
	bundle, err := p.folder.Keys(ctx, plane.Keyring.Active())
	if err != nil {
		return nil, err
	}
	keys, err := bundle.Parse()
	if err != nil {
		return nil, fmt.Errorf("cannot use the keys in %s: %w", p.folder.Dir, err)
	}
	return keys, nil
}

// BackupSource reads from a plane that is up.
func (p *Plane) BackupSource(ctx context.Context) (backup.Source, error) {
	plane, err := p.loadIfUp()
	if err != nil {
		return backup.Source{}, err
	}
	return route.BackupSource(ctx, p.Ref(), plane, p.folder.ActiveKeys)
}

// ID is that in the names of the plane's backups.
func (p *Plane) ID(context.Context) string {
	if plane, err := p.folder.Load(); err == nil {
		return backup.PlaneID(plane.UID)
	}
	return ""
}

// OwnBackups opens the default folder for a plane that is gone.
func (p *Plane) OwnBackups(context.Context) (backup.Store, error) {
	var wanted v1alpha1.Backup
	if plane, err := p.folder.Load(); err == nil {
		wanted = plane.Spec.Backup
	}
	return p.folder.OpenBackups(wanted)
}

// OpenBackups always fails, because there is no claim beside a local plane.
func (p *Plane) OpenBackups(context.Context, string) (backup.Store, error) {
	return nil, errors.New("a location on a PersistentVolumeClaim needs --hosted")
}

func (p *Plane) isDown() bool { return p.supervisor.Other() == nil && len(p.folder.Processes()) == 0 }

func (p *Plane) loadIfUp() (*state.Plane, error) {
	plane, err := p.folder.Load()
	if err == nil && plane.Spec.Sleeping {
		return nil, client.SleepingError(p.Ref())
	}
	if err == nil && p.isDown() {
		return nil, fmt.Errorf("%s is down; `%s` starts it", p.folder.Name, p.Ref().Command("up"))
	}
	return plane, err
}

// loadToChange also returns a plane that sleeps, although none of its processes runs.
func (p *Plane) loadToChange() (*state.Plane, error) {
	if plane, err := p.folder.Load(); err == nil && plane.Spec.Sleeping {
		return plane, nil
	}
	return p.loadIfUp()
}
