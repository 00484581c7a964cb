// Package dump reads what has been saved of a cluster, in any of the usual layouts, into one Snapshot.
package dump

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// ErrNothing is the error for input that holds no object of a cluster.
var ErrNothing = errors.New("found no dump of a cluster")

// Collected says whether a source is the work of a tool that saves a cluster,
// and not only lists that lie among other files.
func Collected(source *cluster.Source) bool { return source.Kind != kubectlGet }

type task struct {
	*item
	hint hint
}

// loader splits files on the walk's goroutine, and decodes their objects on all cores.
type loader struct {
	// buffer serves each file in turn. Most files are far smaller than it.
	buffer    *bufio.Reader
	source    *cluster.Source
	walker    walker
	tasks     chan task
	decoding  sync.WaitGroup
	documents []*document
	// singles wait until the lists have been read, which mostly hold the same objects.
	singles []placed
	logs    logs
	notes   notes
	layouts []string
	// unsure are the namespaces of kinds in which a file was damaged.
	unsure map[scope]bool
	claims []scope
	// reported are the files whose damage is already among the source's problems.
	reported map[string]bool
	// unread says why files that a user could take for a dump are none. It matters only if nothing else is found.
	unread []string
}

type placed struct {
	file
	place
}

// scope is a kind in a namespace, or everywhere.
type scope struct {
	kind      *cluster.Kind
	namespace string
}

// Load reads files, folders and archives, and - for standard input. With ErrNothing it still returns what was damaged.
func Load(ctx context.Context, paths []string, stdin io.Reader) (*cluster.Source, error) {
	l := &loader{
		source:   &cluster.Source{Snapshot: &cluster.Snapshot{}},
		tasks:    make(chan task, 256),
		buffer:   bufio.NewReaderSize(nil, bufferSize),
		unsure:   map[scope]bool{},
		reported: map[string]bool{},
	}
	l.walker = walker{ctx: ctx, visit: l.visit, damaged: l.damaged}
	defer close(l.tasks)
	for range runtime.GOMAXPROCS(0) {
		go func() {
			for t := range l.tasks {
				t.decode(t.hint)
				l.decoding.Done()
			}
		}()
	}
	for _, root := range paths {
		if err := l.walker.walk(root, stdin); errors.As(err, new(limitError)) {
			return nil, fmt.Errorf("cannot read %s: %w", root, err)
		} else if err != nil {
			return nil, err
		}
	}
	l.assemble()
	for _, s := range l.singles {
		if !l.source.Holds(s.kind, s.namespace, s.name) {
			if err := l.walker.settle(s.file, l.readObjects(s)); err != nil {
				return nil, err
			}
		}
	}
	l.assemble()
	if !slices.ContainsFunc(cluster.Kinds, func(kind *cluster.Kind) bool { return l.source.Count(kind) > 0 }) {
		l.source.Problems = append(l.source.Problems, slices.Compact(l.unread)...)
		return l.source, ErrNothing
	}
	l.cover()
	l.describe()
	l.logs.attach(l.source)
	return l.source, ctx.Err()
}

func (l *loader) damaged(shown string, err error) {
	l.reported[shown] = true
	why := strings.ReplaceAll(err.Error(), "jsontext: ", "")
	l.source.Problems = append(l.source.Problems, plaintext.Clip(shown+": "+why, 600))
}

func (l *loader) visit(f file) error {
	p := placed{f, locate(f.path)}
	if f.given && (p.role == unneeded || p.role == note) {
		p.place = place{}
	}
	var err error
	switch p.role {
	case unneeded:
	case unknown:
		if f.given || slices.Contains([]string{".yaml", ".yml", ".json", ".txt", ".out", ".dump"}, path.Ext(f.path)) {
			err = l.readObjects(p)
		}
	case list:
		err = l.readObjects(p)
	case single:
		p.file, err = lasting(f, maxObject)
		if err == nil && p.mayTell() {
			l.singles = append(l.singles, p)
		}
	case note:
		err = l.notes.read(p)
	default:
		err = l.logs.take(l.walker.ctx, p, l.source)
	}
	return l.walker.settle(f, err)
}

func (f file) read(use func(io.Reader) error) error {
	opened, err := f.open()
	if err != nil {
		return err
	}
	defer opened.Close()
	return use(opened)
}

// lasting copies a file that could not be opened later.
func lasting(f file, limit int64) (file, error) {
	if !f.fleeting {
		return f, nil
	}
	var held []byte
	err := f.read(func(r io.Reader) (err error) {
		held, err = io.ReadAll(io.LimitReader(r, limit+1))
		if int64(len(held)) > limit {
			return fmt.Errorf("it has more than %d MiB", limit>>20)
		}
		return err
	})
	f.open = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(held)), nil }
	return f, err
}

// mayTell is false for the file of a CustomResourceDefinition with no conversion webhook. Those are large and many.
func (p placed) mayTell() bool {
	if p.kind != cluster.Definition {
		return true
	}
	var text []byte
	err := p.read(func(r io.Reader) (err error) {
		text, err = readAll(r, maxObject, "an object")
		return err
	})
	return err != nil || telling(p.kind, text)
}

func (l *loader) readObjects(p placed) error {
	return p.read(func(r io.Reader) error {
		text := l.buffer
		text.Reset(plaintext.NewReader(r))
		head, err := text.Peek(16 << 10)
		switch {
		case err != nil && !errors.Is(err, io.EOF) && len(head) == 0:
			return err
		case p.role == unknown && !mayHoldObjects(head, p.given):
			why, fromKubectl := whyNotADump(head)
			if p.given {
				return errors.New(why)
			}
			if fromKubectl {
				l.unread = append(l.unread, p.shown+": "+why)
			}
			return nil
		}
		expected := p.role != unknown || p.given || bytes.Contains(head, []byte("metadata"))
		into := &fileSink{loader: l, placed: p}
		keepLog := func(key cluster.ContainerKey, log []byte) { l.logs.keep(key, false, p.shown, log) }
		err = split(newCleaner(text, keepLog), into)
		if err == nil && into.documents == 0 && p.role != unknown {
			err = errors.New("it holds no object")
		}
		if err != nil && p.role == single {
			l.unsure[scope{p.kind, p.namespace}] = true
		}
		// A broken file that only happens to lie in the folder is none of our business.
		if !expected && !errors.As(err, new(limitError)) {
			return nil
		}
		return err
	})
}

type fileSink struct {
	*loader
	placed
	documents int
}

func (s *fileSink) begin() *document {
	d := &document{file: s.shown, path: s.path, place: s.place}
	s.documents++
	s.loader.documents = append(s.loader.documents, d)
	s.notes.sawFile(s.placed)
	return d
}

func (s *fileSink) add(d *document, i *item) {
	d.items = append(d.items, i)
	s.decoding.Add(1)
	s.tasks <- task{i, d.hint()}
}
