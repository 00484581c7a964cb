// Package process runs a control plane's instances as processes on this machine, and keeps its state in a folder.
package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/garboard/garboard/internal/controlplane/spec"
)

// Home is the folder that holds the state of all of a user's control planes.
type Home struct{ Dir string }

// DefaultHome is $GARBOARD_HOME, else garboard in the user's state folder.
func DefaultHome() (Home, error) {
	dir := os.Getenv("GARBOARD_HOME")
	if dir == "" {
		base := os.Getenv("XDG_STATE_HOME")
		if !filepath.IsAbs(base) {
			user, err := os.UserHomeDir()
			if err != nil {
				return Home{}, fmt.Errorf("no folder for state: %w; set GARBOARD_HOME", err)
			}
			base = filepath.Join(user, ".local", "state")
		}
		dir = filepath.Join(base, "garboard")
	}
	dir, err := filepath.Abs(dir)
	return Home{Dir: dir}, err
}

// Folder returns the state folder of a plane, which need not exist.
func (h Home) Folder(name string) (Folder, error) {
	if err := spec.ValidateName(name); err != nil {
		return Folder{}, err
	}
	return Folder{Name: name, Home: h, Dir: filepath.Join(h.PlanesDir(), name)}, nil
}

// Folders returns the state folders that exist, in order of name.
func (h Home) Folders() ([]Folder, error) {
	entries, err := os.ReadDir(h.PlanesDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var folders []Folder
	for _, entry := range entries {
		if folder, err := h.Folder(entry.Name()); err == nil && folder.Exists() {
			folders = append(folders, folder)
		}
	}
	return folders, nil
}

// EvidenceDir is where drains save what they learn of stuck pods.
func (h Home) EvidenceDir() string { return filepath.Join(h.Dir, "evidence") }

// PlanesDir holds the state folders.
func (h Home) PlanesDir() string { return filepath.Join(h.Dir, "planes") }

// ErrBusy is the error of a lock that could not be taken in time.
var ErrBusy = errors.New("another garboard command holds it")

// Lock takes a lock that outlives any plane's folder. With no patience it tries once.
func (h Home) Lock(ctx context.Context, name string, patience time.Duration) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Join(h.Dir, "locks"), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(h.Dir, "locks", name))
	locked, err := lock.TryLock()
	if !locked && err == nil && patience > 0 {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		locked, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	}
	if !locked {
		if err == nil || errors.Is(err, context.DeadlineExceeded) {
			err = ErrBusy
		}
		return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	return func() { lock.Close() }, nil
}
