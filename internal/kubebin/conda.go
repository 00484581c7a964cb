package kubebin

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const micromambaLimit = 15 * time.Minute

// fetchConda leaves the three binaries of conda-forge's kubernetes-server in dir, and nothing else.
func fetchConda(ctx context.Context, micromamba, version, dir string) error {
	scratch, err := os.MkdirTemp(dir, "conda-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	// Unpacking is enough; installing would also run the package's scripts.
	_, err = runMicromamba(ctx, micromamba, scratch, "create", "--yes", "--download-only", "--no-deps",
		"--prefix", filepath.Join(scratch, "env"),
		"--override-channels", "--channel", "conda-forge", "kubernetes-server=="+version)
	if err != nil {
		return err
	}
	bin, err := findUnpacked(scratch)
	if err != nil {
		return err
	}
	// This also proves that they start here: conda-forge's builds need glibc's loader.
	if err := checkVersions(ctx, setIn(bin, ""), version, askVersion); err != nil {
		return err
	}
	for _, name := range binaryNames {
		if err := os.Rename(filepath.Join(bin, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// condaVersions lists the versions that conda-forge has. It returns none if it cannot ask.
func condaVersions(ctx context.Context) (versions []string) {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return nil
	}
	scratch, err := os.MkdirTemp("", "garboard-conda-")
	if err != nil {
		return nil
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output, err := runMicromamba(ctx, micromamba, scratch,
		"search", "--json", "--override-channels", "--channel", "conda-forge", "kubernetes-server")
	var answer struct {
		Result struct{ Pkgs []struct{ Version string } }
	}
	if err != nil || json.Unmarshal([]byte(output), &answer) != nil {
		return nil
	}
	for _, found := range answer.Result.Pkgs {
		versions = append(versions, found.Version)
	}
	return versions
}

// runMicromamba gives it a temporary home, since it lists every prefix in ~/.conda for good, and fails if it cannot.
func runMicromamba(ctx context.Context, micromamba, scratch string, args ...string) (string, error) {
	if err := linkUserSettings(scratch); err != nil {
		return "", err
	}
	env := []string{"HOME=" + scratch, "CONDA_PKGS_DIRS=" + filepath.Join(scratch, "pkgs")}
	return run(ctx, micromambaLimit, env, micromamba, append(args, "--root-prefix", scratch)...)
}

// linkUserSettings keeps the user's proxy, mirror and certificate settings in force in a temporary home.
func linkUserSettings(temporaryHome string) error {
	home := os.Getenv("HOME")
	for _, name := range []string{".condarc", ".mambarc", ".config"} {
		setting := filepath.Join(home, name)
		if _, err := os.Stat(setting); err == nil && filepath.IsAbs(setting) {
			if err := os.Symlink(setting, filepath.Join(temporaryHome, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// findUnpacked searches, because the layout of its package folder is micromamba's own affair.
func findUnpacked(root string) (bin string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == apiServer && entry.Type().IsRegular() {
			bin = filepath.Dir(path)
			return fs.SkipAll
		}
		return err
	})
	if err == nil && bin == "" {
		err = errors.New("micromamba unpacked no " + apiServer)
	}
	return bin, err
}
