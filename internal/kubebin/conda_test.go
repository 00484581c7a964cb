package kubebin

import (
	"os"
	"path/filepath"
	"testing"
)

const unsolvable = `cat >&2 <<END
error    libmamba Could not solve for environment specs
    └─ kubernetes-server ==1.99.0 * does not exist (perhaps a typo or a missing channel).
critical libmamba Could not solve for environment specs
END
exit 1`

func (m *machine) micromamba(script string) {
	writeScript(m.T, filepath.Join(m.pathDir, "micromamba"), script)
}

// unpacking is a script that delivers a package of the given version.
func unpacking(t *testing.T, version string) string {
	content := t.TempDir()
	writeBinaries(t, filepath.Join(content, "bin"), version)
	writeScript(t, filepath.Join(content, "bin", "mounter"), "not needed")
	return `mkdir -p "$CONDA_PKGS_DIRS" && cp -R ` + content + ` "$CONDA_PKGS_DIRS/kubernetes-server"`
}

func TestCondaForgeComesBeforeTheDownload(t *testing.T) {
	m, record := newMachine(t), filepath.Join(t.TempDir(), "arguments")
	m.micromamba(`echo "$@" >` + record + "\n" + unpacking(t, wanted))
	entry := m.cache.entry(wanted)
	wantEqual(t, m.find(Options{}), setIn(entry, "conda-forge, cached in "+entry))
	wantFiles(t, entry, binaryNames...)
	wantEqual(t, m.requests.Load(), 0)
	arguments, err := os.ReadFile(record)
	must(t, err)
	wantText(t, string(arguments), "--override-channels --channel conda-forge kubernetes-server==1.34.3")
}

func TestMicromambaReadsSettingsButLeavesHomeAlone(t *testing.T) {
	m, home := newMachine(t), t.TempDir()
	t.Setenv("HOME", home)
	must(t, os.WriteFile(filepath.Join(home, ".condarc"), []byte("ssl_verify: company.pem\n"), 0o644))
	m.micromamba(`grep -q company.pem "$HOME/.condarc" && mkdir "$HOME/.conda" && ` + unpacking(t, wanted))
	wantText(t, m.find(Options{}).Source, "conda-forge")
	_, err := os.Stat(filepath.Join(home, ".conda"))
	wantEqual(t, os.IsNotExist(err), true)
}

func TestCondaForgeFailureLeadsToTheDownload(t *testing.T) {
	for name, script := range map[string]string{
		"no such package": unsolvable,
		"no binaries":     "exit 0",
		"wrong version":   unpacking(t, other),
	} {
		t.Run(name, func(t *testing.T) {
			m := newLinuxMachine(t)
			m.micromamba(script)
			wantText(t, m.find(Options{}).Source, m.mirror)
			wantFiles(t, m.cache.entry(wanted), binaryNames...)
		})
	}
}

func TestUnknownVersionNamesBothCauses(t *testing.T) {
	m := newLinuxMachine(t)
	m.micromamba(unsolvable)
	_, err := Find(t.Context(), Options{Version: "1.99.0"})
	wantOneLineError(t, err,
		"conda-forge: kubernetes-server ==1.99.0 * does not exist", "download: no such release", "404")
	m.wantCached()
}
