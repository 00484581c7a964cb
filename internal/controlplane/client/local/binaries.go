package local

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/kubebin"
)

// Options say where Kubernetes binaries come from, and where messages go.
type Options struct {
	// Binaries is the folder that the command line names, and DefaultBinaries the one that the environment does.
	Binaries, DefaultBinaries string
	Progress                  io.Writer
	// Live says that Progress is a terminal.
	Live bool
}

func (o Options) search(version string) kubebin.Options {
	return kubebin.Options{
		Version: version, Dir: cmp.Or(o.Binaries, o.DefaultBinaries), Progress: o.Progress, Live: o.Live,
	}
}

// newestVersion is the version of a new plane whose spec names none.
func (o Options) newestVersion(ctx context.Context, emulated string) string {
	newest := func(versions []string) string { return kubeversion.Newest(versions, emulated) }
	return kubebin.Choose(ctx, o.search(kubeversion.DefaultFor(emulated)), newest)
}

// findBinaries prefers those that the plane has run with, and falls back on any that it has been given.
// plane is nil for a new one.
func (o Options) findBinaries(ctx context.Context, plane *state.Plane, version string) (kubebin.Set, error) {
	search := o.search(version)
	if plane == nil || o.Binaries != "" {
		return kubebin.Find(ctx, search)
	}
	known := plane.Local.Binaries[version]
	hasRun := version == plane.Ledger.Release.Version || version == plane.Ledger.Unemulated
	if search.Dir == "" && hasRun && known.Is(ctx, version) {
		return known, nil
	}
	found, err := kubebin.Find(ctx, search)
	if err != nil && known.Is(ctx, version) {
		return known, nil
	}
	return found, err
}

func (o Options) announce(version string, binaries kubebin.Set) {
	fmt.Fprintf(o.Progress, "Using Kubernetes %s from %s\n", version, binaries.Source)
}
