package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/plaintext"
)

const (
	stateFile = "state.json"
	// stateCopy can replace a state file that something else has damaged.
	stateCopy = "state.copy.json"
	// format1Copy is the state file as it was before its migration.
	format1Copy = "state." + state.Format1Name + ".json"

	// stateLockPatience is longer than a frozen supervisor can hold the lock before it is killed.
	stateLockPatience = 20 * time.Second
)

// Store is a platform.Store in a state folder. The supervisor and commands write the same file, under a lock.
type Store struct {
	Folder
	// loaded is the file as it was last read or written.
	loaded []byte
	// ownCA was read from its file at ownCAVersion.
	ownCA        *pki.OwnCA
	ownCAVersion string
}

// Load reads the state. It never changes the file, whatever is wrong with it.
func (f Folder) Load() (*state.Plane, error) { return (&Store{Folder: f}).Load() }

// Load reads the state that a later Save replaces.
func (s *Store) Load() (*state.Plane, error) {
	if !s.Exists() {
		return nil, s.missing()
	}
	plane, content, err := readState(s.Path(stateFile))
	if err == nil {
		s.loaded = content
		return plane, nil
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	if _, _, badCopy := readState(s.Path(stateCopy)); badCopy == nil && !errors.As(err, &state.NewerFormatError{}) {
		return nil, fmt.Errorf("%w; nothing was changed, and %s beside it is a good copy", err, stateCopy)
	}
	return nil, fmt.Errorf("%w; nothing was changed", err)
}

// LastGood returns the state as it was last read or written.
func (s *Store) LastGood() (*state.Plane, error) { return state.Decode(s.loaded) }

// NeedsMigration says whether the file that was loaded is in an earlier format.
func (s *Store) NeedsMigration() bool { return state.FormatOf(s.loaded) < state.FormatVersion }

func readText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return plaintext.Decode(content)
}

func readState(path string) (*state.Plane, []byte, error) {
	content, err := readText(path)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the state file: %w", err)
	}
	plane, err := state.Decode(content)
	if err == nil && plane.Local == nil {
		err = errors.New("that of a hosted plane")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the state file %s is %w", path, err)
	}
	return plane, content, nil
}

// Save writes the state if it has changed, and if nobody else has written it since it was loaded.
func (s *Store) Save(ctx context.Context, plane *state.Plane) error {
	encoded, err := plane.Encode()
	if err != nil || bytes.Equal(encoded, s.loaded) {
		return err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if current, err := readText(s.Path(stateFile)); err != nil || !bytes.Equal(current, s.loaded) {
		return plan.Later("the state file has just been changed")
	}
	return s.write(encoded)
}

// Update changes the state under its lock. Commands use it, for the fields that are the user's.
func (s *Store) Update(ctx context.Context, change func(*state.Plane) error) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	plane, err := s.Load()
	if err != nil {
		return err
	}
	if err := change(plane); err != nil {
		return err
	}
	return s.Create(plane)
}

// Create writes a state without the lock. It is for a folder that nothing else uses yet.
func (s *Store) Create(plane *state.Plane) error {
	encoded, err := plane.Encode()
	if err != nil {
		return err
	}
	return s.write(encoded)
}

func (s *Store) lock(ctx context.Context) (unlock func(), err error) {
	return s.Home.Lock(ctx, s.Name+".state", stateLockPatience)
}

func (s *Store) write(encoded []byte) error {
	if state.FormatOf(s.loaded) == 1 {
		if err := atomicfile.Write(s.Path(format1Copy), s.loaded); err != nil {
			return err
		}
	}
	if err := atomicfile.Write(s.Path(stateFile), encoded); err != nil {
		return err
	}
	s.loaded = encoded
	// The change has been made, so it must not be reported as failed. An old copy would mislead.
	if atomicfile.WriteUnsynced(s.Path(stateCopy), encoded) != nil {
		os.Remove(s.Path(stateCopy))
	}
	return nil
}
