package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/atomicfile"
)

// Store is a place with backups in it, by file name.
type Store interface {
	// Put keeps the content whole or not at all.
	Put(ctx context.Context, name string, content io.Reader) error
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	// List returns the files whose names begin with a prefix. It fails if there are more than listLimit.
	List(ctx context.Context, prefix string) ([]File, error)
	Delete(ctx context.Context, name string) error
	// Location is how a user names a backup there.
	Location(name string) string
	Close()
}

// File is one in a Store.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// Has is false for a store that cannot be listed, which may still be written to.
func Has(ctx context.Context, store Store, name string) bool {
	files, _ := store.List(ctx, name)
	return slices.ContainsFunc(files, func(file File) bool { return file.Name == name })
}

// listLimit bounds the memory that a store can make the operator use.
const listLimit = 100_000

func errTooMany(location string) error {
	return fmt.Errorf("more than %d names begin with %s", listLimit, location)
}

// errUnavailable marks a store's failure that may pass.
var errUnavailable = errors.New("the store is unavailable")

// Save streams a backup into a store. A stream cannot be sent again, so another try takes a new snapshot.
func (s Source) Save(ctx context.Context, store Store, name string) (Manifest, error) {
	manifest, _, err := s.saveAs(ctx, store, func(Manifest) string { return name })
	return manifest, err
}

// saveAs is Save with a name that depends on the snapshot.
func (s Source) saveAs(ctx context.Context, store Store, nameOf func(Manifest) string) (Manifest, string, error) {
	const tries = 3
	for try := 1; ; try++ {
		m, snapshot, err := s.open(ctx)
		if err != nil {
			return m, "", err
		}
		name := nameOf(m)
		err = put(ctx, store, name, func(out io.Writer) error {
			return s.writeArchive(out, m, snapshotEntry, snapshot, snapshot.Size)
		})
		if snapshot.Close(); try == tries || !errors.Is(err, errUnavailable) {
			return m, name, err
		}
	}
}

// Copy copies a file as it is, and so needs no identity.
func Copy(ctx context.Context, from Store, name string, to Store) error {
	content, err := from.Get(ctx, name)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", from.Location(name), err)
	}
	defer content.Close()
	return put(ctx, to, name, func(out io.Writer) error {
		_, err := io.Copy(out, content)
		return err
	})
}

// put stores what write writes, or nothing if that fails.
func put(ctx context.Context, store Store, name string, write func(io.Writer) error) error {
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
	err := write(writer)
	if err != nil {
		// Some stores take an unexpected end for the end, so the cause is passed on only as text.
		writer.CloseWithError(errors.New(err.Error()))
	}
	writer.Close()
	if failed := <-stored; failed != nil {
		err = failed
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", store.Location(name), err)
	}
	return nil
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
func (f Folder) List(_ context.Context, prefix string) ([]File, error) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var files []File
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		// A file that has just been deleted is left out.
		if info, err := os.Stat(f.Location(entry.Name())); err == nil {
			files = append(files, File{Name: entry.Name(), Size: info.Size()})
		}
	}
	if len(files) > listLimit {
		return nil, errTooMany(f.Location(prefix))
	}
	return files, nil
}

// Delete removes a file.
func (f Folder) Delete(_ context.Context, name string) error { return os.Remove(f.Location(name)) }

// Location is a file's path.
func (f Folder) Location(name string) string { return filepath.Join(string(f), name) }

// Close has nothing to end.
func (Folder) Close() {}

// SplitLocation splits a URL into that of a folder, and the name of a file in it or nothing.
func SplitLocation(location string) (folder, name string) {
	if _, rest, _ := strings.Cut(location, "://"); !strings.Contains(rest, "/") {
		return location, ""
	}
	return path.Split(location)
}

// OpenToRead opens the folder of a URL. Its last element can also be a folder, if it has no dot and is no file.
func OpenToRead(ctx context.Context, location string, open func(folder string) (Store, error)) (Store, string, error) {
	folder, name := SplitLocation(location)
	store, err := open(folder)
	if err != nil || name == "" || strings.Contains(name, ".") || Has(ctx, store, name) {
		return store, name, err
	}
	store.Close()
	store, err = open(location + "/")
	return store, "", err
}
