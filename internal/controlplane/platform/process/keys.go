package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/controlplane/pki"
)

// keysDir holds the active keys, except between their activation and SettleKeys.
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
	// A folder that cannot be read lacks the files that every bundle has.
	entries, _ := os.ReadDir(dir)
	names := slices.Clone(pki.BundleFiles)
	for _, entry := range entries {
		if pki.IsOptionalFile(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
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
	// An earlier try may have left other files.
	if err := os.RemoveAll(f.stagedKeysDir(generation)); err != nil {
		return err
	}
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

// SettleKeys moves the active generation to pki, whose earlier keys are set aside or carried over by then.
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

// ownCAFile holds the certificates and the key of a CA that the user has supplied.
const ownCAFile = "own-ca.pem"

// SetOwnCA makes the plane rotate to a CA, unless it has that one.
func (f Folder) SetOwnCA(own *pki.OwnCA) error {
	return atomicfile.Write(f.Path(ownCAFile), append(own.Chain(), own.Key...))
}

// OwnCA returns the CA that the user has supplied, or nil.
func (s *Store) OwnCA(context.Context, v1alpha1.ControlPlaneSpec) (*pki.OwnCA, error) {
	path := s.Path(ownCAFile)
	if s.ownCA != nil && s.ownCAVersion == fileVersion(path) {
		return s.ownCA, nil
	}
	version := fileVersion(path)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	own, unusable := pki.ParseOwnCA(content, content, time.Now())
	if err = cmp.Or(err, unusable); err != nil {
		return nil, fmt.Errorf("cannot use the CA in %s: %w", path, err)
	}
	s.ownCA, s.ownCAVersion = own, version
	return own, nil
}
