package process

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/controlplane/state"
)

const restoreRequestFile = "restore-request.json"

// RequestRestore leaves a request for the engine, in place of any earlier one.
func (f Folder) RequestRestore(request *state.RestoreRequest) error {
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return atomicfile.Write(f.Path(restoreRequestFile), encoded)
}

// RestoreRequest returns the request with a token, or nil.
func (f Folder) RestoreRequest(_ context.Context, token string) (*state.RestoreRequest, error) {
	encoded, err := os.ReadFile(f.Path(restoreRequestFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return state.DecodeRestoreRequest(encoded, token), nil
}

// DeleteRestoreRequest leaves a request with another token alone.
func (f Folder) DeleteRestoreRequest(ctx context.Context, token string) error {
	request, err := f.RestoreRequest(ctx, token)
	if request == nil {
		return err
	}
	return os.Remove(f.Path(restoreRequestFile))
}

// SetAside writes a plane's state and keys into a folder under set-aside. Its members' data follows
// as they are removed, and that folder is then a whole state folder.
func (f Folder) SetAside(_ context.Context, name string, plane *state.Plane) error {
	aside := &Store{Folder: Folder{Name: f.Name, Dir: f.SetAsidePath(name)}}
	bundle, err := f.readKeys(plane.Keyring.Active())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := aside.CreateKeys(bundle); err != nil {
		return err
	}
	return aside.Create(plane)
}

// SetAsideAll moves all that a folder has under set-aside. It is for a stopped plane whose state is damaged.
func (f Folder) SetAsideAll(name string) error {
	entries, err := os.ReadDir(f.Dir)
	if err != nil {
		return err
	}
	aside := Folder{Dir: f.SetAsidePath(name)}
	if err := os.MkdirAll(aside.Dir, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == "set-aside" || entry.Name() == "bin" {
			continue
		}
		if err := atomicfile.Rename(f.Path(entry.Name()), aside.Path(entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
