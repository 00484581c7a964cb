package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/etcdfile"
	"github.com/garboard/garboard/internal/plaintext"
)

// Wanted says which backup to read from a store.
type Wanted struct {
	// File names a snapshot. With a Point too, it only says whose backups are meant.
	File string
	// Without a File, Plane and PlaneID choose among the planes that have backups in the store.
	Plane, PlaneID string
	// AnyPlane lets the only plane in a store do, if none has the name.
	AnyPlane bool
	// Namespace, if it is set, hides the backups of planes outside it.
	Namespace  string
	Point      spec.Point
	Identities Identities
}

// Load verifies a backup, and applies the increments that lead to the wanted point.
func Load(ctx context.Context, store Store, wanted Wanted) (*Verified, error) {
	if wanted.File != "" && wanted.Point == (spec.Point{}) {
		return wanted.loadFile(ctx, store)
	}
	if wanted.File != "" {
		named, isNamed := ParseName(File{Name: wanted.File})
		if !isNamed {
			return nil,
				errors.New("a file with a name of your own restores only its own moment; for another, name a folder")
		}
		wanted.Plane, wanted.PlaneID = named.Plane, named.PlaneID
	}
	// A plane that runs merges its increments every few minutes, and deletes the small ones.
	const tries = 3
	for try := 1; ; try++ {
		history, err := wanted.findHistory(ctx, store)
		if err != nil {
			return nil, err
		}
		v, err := history.load(ctx, store, wanted)
		if unread, is := errors.AsType[FileError](err); !is || try == tries || Has(ctx, store, unread.Name) {
			return v, err
		}
	}
}

func (w Wanted) loadFile(ctx context.Context, store Store) (*Verified, error) {
	content, err := store.Get(ctx, w.File)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return w.admit(Verify(content, w.Identities))
}

// admit passes on a file that the caller may have.
func (w Wanted) admit(v *Verified, err error) (*Verified, error) {
	if err == nil && w.Namespace != "" && v.Namespace != w.Namespace {
		v.Close()
		return nil, errors.New("it is not a backup of a plane in the namespace " + w.Namespace)
	}
	return v, err
}

// findHistory lists only the plane's own name if it can, since a store may have too many files to list.
func (w Wanted) findHistory(ctx context.Context, store Store) (*History, error) {
	list := func(prefix string) ([]*History, error) {
		files, err := store.List(ctx, prefix)
		return slices.DeleteFunc(Histories(files), func(h *History) bool {
			return w.Namespace != "" && !strings.HasPrefix(h.Plane, w.Namespace+".")
		}), err
	}
	all, err := list(w.Plane + "-")
	if err == nil && len(w.matching(all)) == 0 {
		all, err = list("")
	}
	if err != nil {
		return nil, err
	}
	return w.historyAmong(all)
}

func (w Wanted) matching(all []*History) []*History {
	return slices.DeleteFunc(slices.Clone(all), func(h *History) bool {
		return w.PlaneID != "" && h.PlaneID != w.PlaneID || w.PlaneID == "" && h.Plane != w.Plane
	})
}

// AmbiguousError is the error of a store with backups of several planes that could be meant.
type AmbiguousError struct{ Candidates []*History }

func (e AmbiguousError) Error() string {
	var described []string
	for _, h := range e.Candidates {
		first, last := h.Entries[0], h.Entries[len(h.Entries)-1]
		described = append(described, fmt.Sprintf("%s (%s, from %s to %s, %s)", h.PlaneID, h.Plane,
			first.Time.Format(time.RFC3339), last.Time.Format(time.RFC3339), plaintext.Size(h.Size())))
	}
	return fmt.Sprintf("it has the backups of %d planes: %s", len(described), plaintext.Some(described))
}

// historyAmong never takes the newest of several, which may be that of a plane that was created again empty.
func (w Wanted) historyAmong(all []*History) (*History, error) {
	matching := w.matching(all)
	switch {
	case len(matching) == 0 && w.PlaneID != "":
		return nil, fmt.Errorf("it has no backup of a plane with the ID %s", w.PlaneID)
	case len(all) == 0:
		return nil, errors.New("it is a folder, with no backup that Garboard has named; name one of its files")
	case len(matching) == 0 && !w.AnyPlane:
		return nil, fmt.Errorf("it has no backup of %s; for another plane's, give that plane's ID", w.Plane)
	case len(matching) == 0:
		matching = all
	}
	if len(matching) > 1 {
		return nil, AmbiguousError{Candidates: matching}
	}
	return matching[0], nil
}

// FileError is that of one file among several.
type FileError struct {
	Name  string
	Cause error
}

func (e FileError) Error() string { return e.Name + ": " + e.Cause.Error() }
func (e FileError) Unwrap() error { return e.Cause }

// Check reads a file through, and compares it with its name.
func Check(ctx context.Context, store Store, e Entry, identities Identities) error {
	v, err := fetch(ctx, store, e, identities)
	if err == nil {
		v.Close()
	}
	return err
}

func fetch(ctx context.Context, store Store, e Entry, identities Identities) (*Verified, error) {
	content, err := store.Get(ctx, e.Name)
	if err != nil {
		return nil, FileError{e.Name, err}
	}
	defer content.Close()
	v, err := verifyFile(content, identities)
	if err != nil {
		return nil, FileError{e.Name, err}
	}
	if err := v.checkAgainst(e); err != nil {
		v.Close()
		return nil, FileError{e.Name, err}
	}
	return v, nil
}

var errMisnamed = errors.New("its content is not what its name says")

func (v *Verified) checkAgainst(e Entry) error {
	switch {
	case e.isIncrement() != (v.Increment != nil):
		return errMisnamed
	case e.Chain != "" && (v.Revision != e.Last || PlaneID(v.UID) != e.PlaneID):
		return errMisnamed
	case v.Increment == nil:
		return nil
	case v.Increment.Chain != e.Chain || v.Increment.First != e.First:
		return errMisnamed
	}
	reached := e.First - 1
	err := v.changes.Each(func(key, _ []byte) error {
		if revision := etcdfile.RevisionOf(key); revision == reached+1 {
			reached = revision
		}
		return nil
	})
	if err == nil && reached != e.Last {
		return fmt.Errorf("it lacks the revision %d", reached+1)
	}
	return err
}

func (h *History) load(ctx context.Context, store Store, wanted Wanted) (*Verified, error) {
	span, base, err := h.choose(wanted.Point)
	if err != nil {
		return nil, err
	}
	v, err := wanted.admit(fetch(ctx, store, base, wanted.Identities))
	if err != nil {
		return nil, err
	}
	for _, e := range h.Entries {
		v.highest = max(v.highest, e.Last)
	}
	if base.Chain == "" {
		return v, nil
	}
	err = v.advance(func(editor *etcdfile.Editor) error {
		for _, e := range span.Increments {
			if e.Last <= v.Revision {
				continue
			}
			next, err := wanted.admit(fetch(ctx, store, e, wanted.Identities))
			if err == nil {
				err = v.apply(editor, next, wanted.Point)
			}
			if err != nil || v.Revision < e.Last || v.Revision == wanted.Point.Revision {
				return err
			}
		}
		return nil
	})
	if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// apply adds the revisions of an increment that are new and not after a point. The keys and the spec become its own.
func (v *Verified) apply(editor *etcdfile.Editor, next *Verified, point spec.Point) error {
	from, until := v.Revision, Position{}
	for _, mark := range next.Increment.Marks {
		if point.Revision != 0 && mark.Revision >= point.Revision {
			until = Position{Time: mark.Time, Revision: point.Revision}
			break
		}
		if !isAfter(mark, point) {
			until = mark
		}
	}
	if until.Revision <= from {
		return nil
	}
	doubt := v.Doubt
	v.Manifest, v.Keys = next.Manifest, next.Keys
	v.Time, v.Revision, v.Doubt, v.Increment = until.Time, until.Revision, doubt, nil
	return next.changes.Each(func(key, value []byte) error {
		if revision := etcdfile.RevisionOf(key); revision == 0 || from < revision && revision <= until.Revision {
			return editor.Put(key, value)
		}
		return nil
	})
}
