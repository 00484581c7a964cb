package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/kubebin"
)

func newSpec(edit client.Edit) (v1alpha1.ControlPlaneSpec, error) {
	var wanted v1alpha1.ControlPlaneSpec
	edit(&wanted)
	wanted = spec.WithDefaults(wanted)
	listen, badListen := process.ParseListen(wanted.Endpoint.Listen, 0)
	checked := wanted
	checked.Endpoint.Listen = listen.String()
	return wanted, cmp.Or(spec.ValidateNew(checked), badListen)
}

// create makes a plane that exists whole or not at all.
func (p *Plane) create(ctx context.Context, edit client.Edit) error {
	wanted, err := newSpec(func(s *v1alpha1.ControlPlaneSpec) {
		edit(s)
		if s.Version == "" {
			s.Version = p.options.newestVersion(ctx, spec.NormalVersion(s.EmulatedVersion))
		}
	})
	if err != nil {
		return err
	}
	if err := p.checkNoFolderInTransit(); err != nil {
		return err
	}
	bundle, err := pki.NewBundleWith(p.ownCA, time.Now())
	if err != nil {
		return err
	}
	return p.withNewState(ctx, wanted, func(plane *state.Plane) error {
		return p.createFolder(func(draft process.Folder) error {
			return cmp.Or(p.storeOwnCA(draft), fill(draft, plane, bundle))
		})
	})
}

// withNewState finds binaries and ports for a new plane. No other plane can take the ports until store returns.
func (p *Plane) withNewState(
	ctx context.Context, wanted v1alpha1.ControlPlaneSpec, store func(*state.Plane) error,
) error {
	if err := p.folder.Home.CheckSpace(); err != nil {
		return err
	}
	binaries, err := p.options.findBinaries(ctx, nil, wanted.Version)
	if err != nil {
		return err
	}
	unlock, err := p.folder.Home.Lock(ctx, "ports", lifecyclePatience)
	if err != nil {
		return err
	}
	defer unlock()
	plane, err := p.newState(wanted, binaries)
	if err != nil {
		return err
	}
	if err := store(plane); err != nil {
		return err
	}
	p.options.announce(wanted.Version, binaries)
	if low, high := process.EphemeralRange(); low <= int(plane.Listen().Port()) && int(plane.Listen().Port()) <= high {
		fmt.Fprintf(p.options.Progress, "Warning: the endpoint's port is in the ephemeral range, %d-%d, "+
			"so any connection may take it while the plane is down\n", low, high)
	}
	return nil
}

func (p *Plane) newState(wanted v1alpha1.ControlPlaneSpec, binaries kubebin.Set) (*state.Plane, error) {
	listen, err := process.ParseListen(wanted.Endpoint.Listen, 0)
	if err != nil {
		return nil, err
	}
	block, err := p.folder.Home.ChooseBlock(int(listen.Port()))
	if err != nil {
		return nil, err
	}
	endpoint, err := p.folder.SettleEndpoint(&wanted.Endpoint, block)
	if err != nil {
		return nil, err
	}
	plane := state.New(wanted)
	plane.Endpoint, plane.Instances = endpoint, process.Gateways(block)
	plane.Local = &state.Local{
		Document: v1alpha1.ControlPlane{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: spec.Kind},
			ObjectMeta: metav1.ObjectMeta{Name: p.folder.Name, Generation: 1, CreationTimestamp: metav1.Now()},
			Spec:       wanted,
		},
		Binaries: map[string]kubebin.Set{wanted.Version: binaries},
		Ports:    block,
	}
	return plane, nil
}

// createFolder has a folder filled under another name, and then puts it in place.
func (p *Plane) createFolder(fill func(draft process.Folder) error) error {
	draft := p.folder
	draft.Dir = filepath.Join(p.folder.Home.PlanesDir(), ".new-"+p.folder.Name)
	if err := os.RemoveAll(draft.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(draft.Dir, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(draft.Dir)
	if err := fill(draft); err != nil {
		return err
	}
	return atomicfile.Rename(draft.Dir, p.folder.Dir)
}

func fill(folder process.Folder, plane *state.Plane, bundle pki.Bundle) error {
	if err := folder.CreateKeys(bundle); err != nil {
		return err
	}
	return (&process.Store{Folder: folder}).Create(plane)
}

// checkNoFolderInTransit keeps an empty plane from taking the place of one that a release with
// format 1 had moved away for a restore when it was killed.
func (p *Plane) checkNoFolderInTransit() error {
	// A folder that cannot be read has no plane to protect.
	moved, _ := filepath.Glob(filepath.Join(p.folder.Home.PlanesDir(), "."+p.folder.Name+".before-restore-*"))
	if len(moved) > 0 {
		return fmt.Errorf("a restore of %s was interrupted; repeat it, or move %s back to %s",
			p.folder.Name, moved[0], p.folder.Dir)
	}
	return nil
}
