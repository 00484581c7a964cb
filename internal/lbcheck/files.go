package lbcheck

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/garboard/garboard/internal/lbcheck/model"
	"github.com/garboard/garboard/internal/plaintext"
)

const (
	maxFile = 4 << 20
	// maxJSON is for plans.
	maxJSON = 256 << 20
)

// files reads each file once.
type files struct {
	mu   sync.Mutex
	read map[string]*model.File
	// raw has the content of those that were kept, as it is on disk.
	raw      map[string][]byte
	problems []string
	// leftOut means that an excluded path may have had Terraform in it.
	leftOut bool
}

func (f *files) problem(path string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if text := plaintext.Clip(path+": "+err.Error(), 600); !slices.Contains(f.problems, text) {
		f.problems = append(f.problems, text)
	}
}

// worthReading is true of a regular file within the size limit of its kind.
func worthReading(path string, info fs.FileInfo) bool {
	limit := int64(maxFile)
	if filepath.Ext(path) == ".json" {
		limit = maxJSON
	}
	return info.Mode().IsRegular() && info.Size() <= limit
}

// load returns nil for what is no text, or cannot be read.
func (f *files) load(path string) (*model.File, []byte) {
	info, err := os.Stat(path)
	if err == nil && !worthReading(path, info) {
		return nil, nil
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		f.problem(path, cmp.Or(errors.Unwrap(err), err))
		return nil, nil
	}
	return decode(path, raw), raw
}

func decode(path string, raw []byte) *model.File {
	text, err := plaintext.Decode(raw)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil
	}
	return &model.File{Path: path, Text: text}
}

func (f *files) keep(file *model.File, raw []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.read[file.Path], f.raw[file.Path] = file, raw
}

func (f *files) get(path string) *model.File {
	if f.read[path] == nil {
		if file, raw := f.load(path); file != nil {
			f.keep(file, raw)
		}
	}
	return f.read[path]
}

func (f *files) list(dir string, endings ...string) (found []*model.File) {
	// A module that is missing has no files.
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if hasEnding(entry.Name(), endings...) {
			if file := f.get(filepath.Join(dir, entry.Name())); file != nil {
				found = append(found, file)
			}
		}
	}
	return found
}

func hasEnding(name string, endings ...string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// excluded takes a pattern for a path or for any of its parts, as .gitignore does.
func excluded(patterns []string, path string) bool {
	path = strings.TrimPrefix(filepath.ToSlash(path), "/")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = "**/" + strings.Trim(strings.TrimPrefix(pattern, "./"), "/")
		return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
	})
}

// excludedUnder lets a pattern begin with the root, but not match a folder above it.
func excludedUnder(patterns []string, root, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return excluded([]string{strings.TrimPrefix(filepath.Clean(pattern), filepath.Clean(root)+"/")}, name)
	})
}

// walk lists the files under some paths. It follows no link that it finds.
func (f *files) walk(roots, exclude []string) (paths []string) {
	for _, root := range roots {
		if info, err := os.Stat(root); err == nil && !info.IsDir() {
			if !excluded(exclude, root) {
				paths = append(paths, filepath.Clean(root))
			}
			continue
		}
		// Each failure is recorded.
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			left := name != "." && excludedUnder(exclude, root, name)
			f.leftOut = f.leftOut || left && err == nil && (entry.IsDir() || isModule(name))
			ofTools := err == nil && slices.Contains([]string{".git", ".terraform", "node_modules"}, entry.Name())
			skipped := name != "." && (left || ofTools)
			switch {
			case err != nil:
				f.problem(filepath.Join(root, name), err)
			case skipped && entry.IsDir():
				return fs.SkipDir
			case !skipped && entry.Type().IsRegular():
				paths = append(paths, filepath.Join(root, name))
			}
			return nil
		})
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// sift reads files on all cores, and keeps those that are wanted.
func (f *files) sift(paths []string, wanted func(*model.File) bool) {
	var reading errgroup.Group
	reading.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, path := range paths {
		reading.Go(func() error {
			if file, raw := f.load(path); file != nil && wanted(file) {
				f.keep(file, raw)
			}
			return nil
		})
	}
	// Each failure is recorded.
	_ = reading.Wait()
}
