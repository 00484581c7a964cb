// Package atomicfile replaces and renames files so that a crash leaves the old content or the new, never a mixture.
package atomicfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// Write replaces a file that only its owner can read, and waits until the disk has it.
// It writes nothing if the file already has the content.
func Write(path string, content []byte) error {
	if hasContent(path, content) {
		return nil
	}
	dir := filepath.Dir(path)
	err := renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return WriteError(path, err)
	}
	return SyncDir(dir)
}

// WriteUnsynced is Write without the wait for the disk. It is for files that are written again after a reboot.
func WriteUnsynced(path string, content []byte) error {
	if hasContent(path, content) {
		return nil
	}
	return CopyUnsynced(path, bytes.NewReader(content), 0o600)
}

// CopyUnsynced replaces a file with the content of a reader, and creates its folder if needed.
func CopyUnsynced(path string, content io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return WriteError(path, err)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return WriteError(path, err)
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Chmod(mode), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		os.Remove(file.Name())
		return WriteError(path, err)
	}
	return nil
}

// Rename moves a file or a folder, and waits until the disk has the new name.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// SyncDir waits until the disk has a folder's entries.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// WriteError names the file that was meant to be written, in place of the temporary one.
func WriteError(path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func hasContent(path string, content []byte) bool {
	current, err := os.ReadFile(path)
	return err == nil && bytes.Equal(current, content)
}
