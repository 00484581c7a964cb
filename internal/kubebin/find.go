// Package kubebin finds or fetches the Kubernetes server binaries of one version.
package kubebin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"

	"github.com/garboard/garboard/internal/plaintext"
)

// Options says which version to find, and where the user wants it to come from.
type Options struct {
	// Version is a validated release number without the v, such as 1.34.3.
	Version string
	// Dir, if set, is the only place to look.
	Dir string
	// Progress may be nil.
	Progress io.Writer
	// Live says that Progress is a terminal.
	Live bool
}

// Find returns the binaries in o.Dir if that is set. Otherwise it tries the
// cache, PATH, conda-forge and the official release, in that order.
func Find(ctx context.Context, o Options) (Set, error) {
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	if o.Dir != "" {
		return fromDir(ctx, o.Dir, o.Version)
	}
	set, err := Installed(ctx, o.Version)
	switch {
	case err == nil:
		return set, nil
	case ctx.Err() != nil:
		return Set{}, ctx.Err()
	case !errors.Is(err, exec.ErrNotFound):
		fmt.Fprintf(o.Progress, "Not using PATH: %s\n", plaintext.Line(err.Error()))
	}
	cache, noCache := userCache()
	if noCache != nil {
		return Set{}, fmt.Errorf("cannot get Kubernetes %s: there is no cache folder (%w); "+
			"set XDG_CACHE_HOME or pass --binaries", o.Version, noCache)
	}
	set, err = cache.fill(ctx, o, fetch)
	if err != nil {
		return Set{}, fmt.Errorf("cannot get Kubernetes %s: %w", o.Version, err)
	}
	return set, nil
}

// Installed returns the binaries in the cache or on PATH. It fetches nothing.
func Installed(ctx context.Context, version string) (Set, error) {
	if cache, err := userCache(); err == nil {
		if set, ok := cache.lookUp(version); ok {
			return set, nil
		}
	}
	return fromPath(ctx, version)
}

// Store puts the binaries that build leaves in a folder into the cache.
func Store(ctx context.Context, o Options, build func(dir string) error) (Set, error) {
	cache, err := userCache()
	if err != nil {
		return Set{}, err
	}
	return cache.fill(ctx, o, func(_ context.Context, _ Options, dir string) (string, error) {
		return "a build", build(dir)
	})
}

// fetch puts the binaries in dir and says where they came from.
func fetch(ctx context.Context, o Options, dir string) (origin string, err error) {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return fetchRelease(ctx, o, dir)
	}
	fmt.Fprintf(o.Progress, "Fetching Kubernetes %s from conda-forge\n", o.Version)
	condaErr := fetchConda(ctx, micromamba, o.Version, dir)
	if condaErr == nil {
		return "conda-forge", nil
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	fmt.Fprintf(o.Progress, "Not using conda-forge: %v\n", condaErr)
	origin, err = fetchRelease(ctx, o, dir)
	if err != nil {
		return "", fmt.Errorf("conda-forge: %w; download: %w", condaErr, err)
	}
	return origin, nil
}
