package dump

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/gzip"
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
	"time"

	"github.com/ulikunitz/xz"
)

// file is one in a folder or an archive.
type file struct {
	// path has all the folders above it, by which its part in a dump is known. shown is for people.
	path, shown string
	modified    time.Time
	// given means that the user named it.
	given bool
	open  func() (io.ReadCloser, error)
	// fleeting means that it can be opened only until the walk goes on.
	fleeting bool
}

// walker visits every file under some paths, and unpacks nothing to disk. It follows no link that it finds.
type walker struct {
	ctx     context.Context
	visit   func(file) error
	damaged func(shown string, err error)
	entries int
	// cut means that an archive ended before its end.
	cut bool
}

func (w *walker) walk(root string, stdin io.Reader) error {
	if root == "-" {
		return w.unpack(file{path: "-", shown: "standard input", given: true, fleeting: true}, stdin, 0, nil)
	}
	info, err := os.Stat(root)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", root, errors.Unwrap(err))
	}
	absolute, err := filepath.Abs(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		opened, err := os.Open(root)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", root, errors.Unwrap(err))
		}
		defer opened.Close()
		f := file{path: filepath.ToSlash(absolute), shown: root, modified: info.ModTime(), given: true, fleeting: true}
		return w.unpack(f, opened, 0, nil)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			w.damaged(name, err)
		case entry.IsDir() && slices.Contains([]string{".git", ".terraform", "node_modules"}, entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			open := func() (io.ReadCloser, error) { return os.Open(filepath.Join(root, name)) }
			return w.entry(file{path: path.Join(filepath.ToSlash(absolute), name), shown: name, open: open}, 0, nil)
		}
		return nil
	})
}

var archiveSuffixes = []string{".tar", ".tgz", ".txz", ".zip", ".tar.gz", ".tar.xz", ".json.gz", ".yaml.gz"}

// entry opens an archive that lies among other files only if its name says that it is one. Compressed logs are not.
func (w *walker) entry(f file, depth int, budget *expansion) error {
	w.entries++
	if w.entries > maxEntries {
		return limitError(fmt.Sprintf("it has more than %d files", maxEntries))
	}
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if !slices.ContainsFunc(archiveSuffixes, func(suffix string) bool { return strings.HasSuffix(f.path, suffix) }) {
		return w.visit(f)
	}
	opened, err := f.open()
	if err != nil {
		return w.settle(f, err)
	}
	defer opened.Close()
	f.fleeting = true
	return w.unpack(f, opened, depth, budget)
}

// settle names a damaged file and goes on. Only a limit or an interruption ends the walk.
func (w *walker) settle(f file, err error) error {
	if errors.As(err, new(limitError)) || errors.Is(err, context.Canceled) {
		return err
	}
	if err != nil {
		w.damaged(f.shown, err)
	}
	return nil
}

// unpack goes by content.
func (w *walker) unpack(f file, content io.Reader, depth int, budget *expansion) error {
	if depth > maxNesting {
		return limitError(fmt.Sprintf("it has archives or compression more than %d deep", maxNesting))
	}
	buffered := bufio.NewReaderSize(content, 64<<10)
	head, _ := buffered.Peek(512)
	outermost := budget == nil
	if outermost {
		budget = &expansion{}
	}
	var packed io.Reader = buffered
	if outermost {
		packed = budget.packed(buffered)
	}
	var (
		inner io.Reader
		err   error
	)
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		inner, err = gzip.NewReader(packed)
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		inner, err = xz.NewReader(bufio.NewReader(packed))
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return w.settle(f, w.unzip(f, content, packed, depth, budget))
	case len(head) > 262 && string(head[257:262]) == "ustar":
		return w.settle(f, w.untar(f, packed, depth, budget))
	default:
		f.open = func() (io.ReadCloser, error) { return io.NopCloser(packed), nil }
		return w.visit(f)
	}
	if err != nil {
		return w.settle(f, err)
	}
	f.path = strings.TrimSuffix(strings.TrimSuffix(f.path, ".gz"), ".xz")
	return w.unpack(f, budget.unpacked(w.ctx, inner), depth+1, budget)
}

func inside(archive file, name string, modified time.Time) file {
	// Windows' own zip writes backslashes.
	name = strings.TrimPrefix(path.Clean("/"+strings.ReplaceAll(name, `\`, "/")), "/")
	f := file{path: archive.path + "/" + name, shown: name, modified: modified, fleeting: true}
	if !archive.given {
		f.shown = archive.shown + "/" + name
	}
	return f
}

func (w *walker) untar(archive file, content io.Reader, depth int, budget *expansion) error {
	entries := tar.NewReader(content)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			w.cut = true
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		f := inside(archive, header.Name, header.ModTime)
		f.open = func() (io.ReadCloser, error) { return io.NopCloser(io.LimitReader(entries, maxExpanded)), nil }
		if err := w.entry(f, depth+1, budget); err != nil {
			return err
		}
	}
}

func (w *walker) unzip(archive file, original, content io.Reader, depth int, budget *expansion) error {
	// A zip's index is at its end.
	var (
		whole io.ReaderAt
		size  int64
	)
	if opened, isFile := original.(*os.File); isFile {
		if info, err := opened.Stat(); err == nil && info.Mode().IsRegular() {
			whole, size, budget.read = opened, info.Size(), info.Size()
		}
	}
	if whole == nil {
		held, err := readAll(content, maxHeld, "a zip archive that is not a file of its own")
		if err != nil {
			return err
		}
		whole, size = bytes.NewReader(held), int64(len(held))
	}
	entries, err := zip.NewReader(whole, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	for _, entry := range entries.File {
		if !entry.Mode().IsRegular() {
			continue
		}
		f := inside(archive, entry.Name, entry.Modified)
		f.open = func() (io.ReadCloser, error) {
			opened, err := entry.Open()
			return struct {
				io.Reader
				io.Closer
			}{budget.unpacked(w.ctx, opened), opened}, err
		}
		if err := w.entry(f, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}
