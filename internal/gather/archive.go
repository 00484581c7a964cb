package gather

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"sync"
	"time"
)

// archive keeps its first error for its close.
type archive struct {
	mu      sync.Mutex
	packed  *gzip.Writer
	entries *tar.Writer
	folder  string
	time    time.Time
	folders map[string]bool
	err     error
}

func newArchive(out io.Writer, folder string, at time.Time) *archive {
	packed := gzip.NewWriter(out)
	return &archive{
		packed:  packed,
		entries: tar.NewWriter(packed),
		folder:  folder,
		time:    at.Truncate(time.Second),
		folders: map[string]bool{".": true},
	}
}

func (a *archive) add(name string, content []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	name = path.Join(a.folder, path.Clean("/"+name))
	a.addFolder(path.Dir(name))
	if a.err == nil {
		a.err = a.entries.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content)), ModTime: a.time})
	}
	if a.err == nil {
		_, a.err = a.entries.Write(content)
	}
}

// addFolder is for readers that make only the folders that have an entry.
func (a *archive) addFolder(name string) {
	if a.folders[name] {
		return
	}
	a.folders[name] = true
	a.addFolder(path.Dir(name))
	if a.err == nil {
		header := &tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o700, ModTime: a.time}
		a.err = a.entries.WriteHeader(header)
	}
}

func (a *archive) close() error { return errors.Join(a.err, a.entries.Close(), a.packed.Close()) }
