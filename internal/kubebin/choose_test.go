package kubebin

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The versions of these tests sort as text.
func newestOf(versions []string) string {
	supported := slices.DeleteFunc(slices.Clone(versions), func(v string) bool { return v < "1.32" || v > "1.38" })
	return slices.Max(append(supported, ""))
}

func TestANewPlaneGetsTheNewestVersionThatItsSourceHas(t *testing.T) {
	const search = `echo '{"result": {"pkgs": [{"version": "1.17.2"}, {"version": "1.34.3"}, {"version": "1.32.1"}]}}'`
	for name, c := range map[string]struct {
		latest, cached, onPath, conda, want string
		asksMirror                          bool
	}{
		"the download":               {latest: wanted, cached: other, want: wanted, asksMirror: true},
		"the cache, with no request": {latest: wanted, cached: "1.34.9", want: "1.34.9"},
		"PATH, with no request":      {latest: wanted, onPath: wanted, cached: other, want: wanted},
		"conda-forge, with no download": {
			latest: "1.37.2", cached: other, conda: search, want: wanted, asksMirror: true,
		},
		"the cache, with no network": {
			latest: "1.37.2", cached: other, conda: "exit 1", want: other, asksMirror: true,
		},
		"nothing that is supported": {latest: "1.37.2", onPath: "1.99.0", want: "1.37.2", asksMirror: true},
	} {
		t.Run(name, func(t *testing.T) {
			m := newLinuxMachine(t)
			if c.cached != "" {
				writeBinaries(t, m.cache.entry(c.cached), c.cached)
			}
			if c.onPath != "" {
				writeBinaries(t, m.pathDir, c.onPath)
			}
			if c.conda != "" {
				m.micromamba(c.conda)
			}
			var said strings.Builder
			wantEqual(t, Choose(t.Context(), Options{Version: c.latest, Progress: &said}, newestOf), c.want)
			wantEqual(t, m.requests.Load() > 0, c.asksMirror)
			wantEqual(t, strings.Contains(said.String(), "1.37.2 cannot be downloaded"), c.latest != wanted)
		})
	}
}

func TestAFolderIsTheOnlySourceOfVersions(t *testing.T) {
	m, dir := newLinuxMachine(t), t.TempDir()
	writeBinaries(t, dir, "1.32.1")
	wantEqual(t, Choose(t.Context(), Options{Version: wanted, Dir: dir}, newestOf), "1.32.1")
	writeBinaries(t, filepath.Join(dir, other, "bin"), other)
	wantEqual(t, Choose(t.Context(), Options{Version: wanted, Dir: dir}, newestOf), other)
	wantEqual(t, m.requests.Load(), 0)
}
