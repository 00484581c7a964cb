package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/garboard/garboard/internal/atomicfile"
)

// Store is a place with backups in it, by file name.
type Store interface {
	// Put keeps the content whole or not at all.
	Put(ctx context.Context, name string, content io.Reader) error
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// List returns the names that begin with a prefix. It fails if there are more than listLimit.
	List(ctx context.Context, prefix string) ([]string, error)
	Delete(ctx context.Context, name string) error
	// Location is how a user names a backup there.
	Location(name string) string
	Close()
}

// listLimit bounds the memory that a store can make the operator use.
const listLimit = 20_000

func errTooMany(location string) error {
	return fmt.Errorf("more than %d names begin with %s", listLimit, location)
}

// errUnavailable marks a store's failure that may pass.
var errUnavailable = errors.New("the store is unavailable")

// Save streams a backup into a store. A stream cannot be sent again, so another try takes a new snapshot.
func (s Source) Save(ctx context.Context, store Store, name string) (Manifest, error) {
	const tries = 3
	for try := 1; ; try++ {
		manifest, err := s.saveOnce(ctx, store, name)
		if try == tries || !errors.Is(err, errUnavailable) {
			return manifest, err
		}
	}
}

func (s Source) saveOnce(ctx context.Context, store Store, name string) (Manifest, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, writer := io.Pipe()
	stored := make(chan error, 1)
	go func() {
		err := store.Put(ctx, name, reader)
		// The writer learns of a failure from its next write.
		reader.CloseWithError(err)
		stored <- err
	}()
	manifest, err := s.Write(ctx, writer)
	if err != nil {
		// Some stores take an unexpected end for the end, so the cause is passed on only as text.
		writer.CloseWithError(errors.New(err.Error()))
	}
	writer.Close()
	if failed := <-stored; failed != nil {
		err = failed
	}
	if err != nil {
		return manifest, fmt.Errorf("cannot write %s: %w", store.Location(name), err)
	}
	return manifest, nil
}

// Folder is a Store on this machine.
type Folder string

// partialSuffix marks a file that is being written, or whose writer was killed.
const partialSuffix = ".partial"

// Put makes a file that only its owner can read.
func (f Folder) Put(_ context.Context, name string, content io.Reader) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	if info, err := os.Lstat(f.Location(name)); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a plain file")
	}
	file, err := os.CreateTemp(string(f), name+".*"+partialSuffix)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return atomicfile.Rename(file.Name(), f.Location(name))
}

// Get opens a file.
func (f Folder) Get(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(f.Location(name))
}

// List has nothing for a folder that does not exist yet.
func (f Folder) List(_ context.Context, prefix string) ([]string, error) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	if len(names) > listLimit {
		return nil, errTooMany(f.Location(prefix))
	}
	return names, nil
}

// Delete removes a file.
func (f Folder) Delete(_ context.Context, name string) error { return os.Remove(f.Location(name)) }

// Location is a file's path.
func (f Folder) Location(name string) string { return filepath.Join(string(f), name) }

// Close has nothing to end.
func (Folder) Close() {}
