package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/controlplane/pki"
)

// keysDir holds the active keys, except between a restore's switch and SettleKeys.
const keysDir = "pki"

func (f Folder) stagedKeysDir(generation int) string {
	return f.Path(fmt.Sprint(keysDir, ".", generation))
}

func (f Folder) isStaged(generation int) bool {
	_, err := os.Stat(f.stagedKeysDir(generation))
	return err == nil
}

// readKeys returns the files that it could read, even with an error.
func (f Folder) readKeys(generation int) (pki.Bundle, error) {
	dir := f.Path(keysDir)
	if f.isStaged(generation) {
		dir = f.stagedKeysDir(generation)
	}
	bundle := pki.Bundle{}
	var first error
	for _, name := range pki.BundleFiles {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err == nil {
			bundle[name] = content
		} else if first == nil {
			first = err
		}
	}
	return bundle, first
}

// Keys reads one generation of keys.
func (f Folder) Keys(_ context.Context, generation int) (pki.Bundle, error) {
	bundle, err := f.readKeys(generation)
	if err != nil {
		return nil, fmt.Errorf("cannot read the keys of the plane %s: %w; a backup has a copy of the file", f.Name, err)
	}
	return bundle, nil
}

// CreateKeys writes the keys of a new plane.
func (f Folder) CreateKeys(bundle pki.Bundle) error { return writeKeys(f.Path(keysDir), bundle) }

// StageKeys writes a generation into a folder of its own.
func (f Folder) StageKeys(_ context.Context, generation int, bundle pki.Bundle) error {
	return writeKeys(f.stagedKeysDir(generation), bundle)
}

func writeKeys(dir string, bundle pki.Bundle) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, content := range bundle {
		if err := atomicfile.Write(filepath.Join(dir, name), content); err != nil {
			return err
		}
	}
	return atomicfile.SyncDir(filepath.Dir(dir))
}

// SettleKeys moves the active generation to pki, whose earlier keys have been set aside by then.
func (f Folder) SettleKeys(_ context.Context, keyring pki.Keyring) error {
	var failures error
	for _, generation := range keyring {
		if generation.Status == pki.Retired {
			failures = errors.Join(failures, os.RemoveAll(f.stagedKeysDir(generation.Number)))
		}
	}
	if !f.isStaged(keyring.Active()) {
		return failures
	}
	if err := os.RemoveAll(f.Path(keysDir)); err != nil {
		return err
	}
	return errors.Join(failures, atomicfile.Rename(f.stagedKeysDir(keyring.Active()), f.Path(keysDir)))
}

// ActiveKeys reads the keys that the plane's instances use.
func (f Folder) ActiveKeys(ctx context.Context) (pki.Bundle, error) {
	plane, err := f.Load()
	if err != nil {
		return nil, err
	}
	return f.Keys(ctx, plane.Keyring.Active())
}
