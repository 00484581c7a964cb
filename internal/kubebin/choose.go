package kubebin

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/garboard/garboard/internal/plaintext"
)

// Pick returns the best of some versions, or nothing if none will do.
type Pick func(versions []string) string

// Choose returns the best version that the sources of Find have. Of the official releases, it tries only o.Version.
// If they have none, it returns o.Version, for which Find then says what is missing.
func Choose(ctx context.Context, o Options, pick Pick) string {
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	var offered []string
	if o.Dir != "" {
		offered = versionsIn(ctx, o.Dir)
	} else {
		offered = versionsOnOffer(ctx, o, pick)
	}
	if best := pick(offered); best != "" {
		return best
	}
	return o.Version
}

// versionsOnOffer asks the network only for what this machine cannot better.
func versionsOnOffer(ctx context.Context, o Options, pick Pick) (offered []string) {
	if cache, err := userCache(); err == nil {
		offered = versionFolders(filepath.Dir(cache.entry(o.Version)))
	}
	if path, err := exec.LookPath(apiServer); err == nil {
		// One that cannot be asked has no version, and is not offered.
		version, _ := rememberedVersion(ctx, path)
		if _, err := fromPath(ctx, version); err == nil {
			offered = append(offered, version)
		}
	}
	if best := pick(offered); best != "" && pick([]string{best, o.Version}) == best {
		return offered
	}
	err := checkRelease(ctx, o.Version)
	if err == nil {
		return append(offered, o.Version)
	}
	fmt.Fprintf(o.Progress, "Looking for an older version, since Kubernetes %s cannot be downloaded: %s\n",
		o.Version, plaintext.Line(err.Error()))
	return append(offered, condaVersions(ctx)...)
}

// versionsIn follows the layouts that fromDir accepts.
func versionsIn(ctx context.Context, dir string) []string {
	versions := versionFolders(dir)
	for _, layout := range []string{filepath.Join(dir, "bin"), dir} {
		if path, err := filepath.Abs(filepath.Join(layout, apiServer)); err == nil && holdsAnyBinary(layout) {
			version, _ := rememberedVersion(ctx, path)
			return append(versions, version)
		}
	}
	return versions
}

func versionFolders(dir string) (names []string) {
	// A folder that cannot be read offers nothing.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		if holdsAnyBinary(folder) || holdsAnyBinary(filepath.Join(folder, "bin")) {
			names = append(names, entry.Name())
		}
	}
	return names
}
