package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/garboard/garboard/internal/atomicfile"
	"github.com/garboard/garboard/internal/member"
)

const ownBinary = "/proc/self/exe"

// BinaryPath is the plane's own copy of Garboard, with which it outlives `go run` and upgrades.
func (f Folder) BinaryPath() string { return f.Path("bin", "garboard") }

// InstallBinary copies the running program to BinaryPath.
func (f Folder) InstallBinary() error {
	if f.HasThisBuild() {
		return nil
	}
	self, err := os.Open(ownBinary)
	if err != nil {
		return err
	}
	defer self.Close()
	return atomicfile.CopyUnsynced(f.BinaryPath(), self, 0o700)
}

// HasThisBuild says whether the plane's copy of Garboard is the running program.
func (f Folder) HasThisBuild() bool {
	self, err := os.Open(ownBinary)
	if err != nil {
		return false
	}
	defer self.Close()
	installed, err := os.Open(f.BinaryPath())
	if err != nil {
		return false
	}
	defer installed.Close()
	return sameContent(self, installed)
}

func sameContent(a, b io.Reader) bool {
	ours, theirs := make([]byte, mebibyte/4), make([]byte, mebibyte/4)
	for {
		n, err := io.ReadFull(a, ours)
		m, _ := io.ReadFull(b, theirs)
		if !bytes.Equal(ours[:n], theirs[:m]) {
			return false
		}
		if err != nil {
			return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		}
	}
}

// CheckSpace says why the disk has no room for a new plane.
func (h Home) CheckSpace() error {
	needed := member.Overhead + fileSize(ownBinary)
	free, err := member.FreeSpace(h.Dir)
	if err == nil && free < needed {
		return fmt.Errorf("no space left on the disk of %s: it has %d MiB free, and a control plane needs %d",
			h.Dir, free/mebibyte, needed/mebibyte)
	}
	return err
}
