package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/sleep"
)

const (
	// pollInterval is how exact the times of revisions are.
	pollInterval = time.Second
	// saveInterval leaves a store 5 s to take a file, if no more than 10 s of writes are to be at risk.
	saveInterval = 4 * time.Second
	// readLimit is short, because another member can be asked.
	readLimit = 2 * time.Second
	saveLimit = time.Minute
	// fileSize is the size at which an increment takes no more writes, and unsavedLimit that at which
	// no more are read while the store fails.
	fileSize, unsavedLimit = 8 << 20, 32 << 20
	// mergeCount is how many small increments are replaced by one file, so that a store's listing stays short.
	mergeCount = 150
)

// ReadChanges reads from one member.
type ReadChanges func(ctx context.Context, after int64) (control.Changes, error)

// Progress is how a continuous backup stands.
type Progress struct {
	// Saved is the last revision in the store, and a time before which every write is in the store.
	// It is zero until that is known.
	Saved Position
	// Err is why it is not advancing. Broken means that the chain can never go on.
	Err    error
	Broken bool
}

// Follower saves every write of a plane, in increments.
type Follower struct {
	Chain state.Chain
	Store func(context.Context) (Store, error)

	mu       sync.Mutex
	source   Source
	members  []ReadChanges
	progress Progress

	// The rest belongs to Run. store is opened again after a failure, since its credentials may have changed.
	store Store
	// read is the last revision that has been read, and the time up to which all writes have.
	read     Position
	unsaved  []*increment
	lastSave time.Time
	// merging has the small increments that were saved last, as one.
	merging *increment
}

// increment is the content of one file.
type increment struct {
	Source
	Increment
	records control.Records
	// parts names the files that it replaces.
	parts []string
}

// Tell gives the follower the plane as it is now, and the members to read from, the best first.
// The keys must be told before anything is written with them.
func (f *Follower) Tell(source Source, members []ReadChanges) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.source, f.members = source, members
}

// Progress says how the follower stands.
func (f *Follower) Progress() Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.progress
}

func (f *Follower) told() (Source, []ReadChanges) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.source, f.members
}

// Run goes on until ctx ends or the chain breaks. The follower has been told of the plane.
func (f *Follower) Run(ctx context.Context) {
	defer f.closeStore()
	for !f.report(f.resume(ctx)) {
		if !sleep.For(ctx, saveInterval) {
			return
		}
	}
	var unsavable error
	for ctx.Err() == nil {
		current, unreadable := f.poll(ctx)
		gone := errors.Is(unreadable, control.ErrChangesGone)
		if time.Since(f.lastSave) >= saveInterval || f.unsavedSize() >= fileSize && unsavable == nil || gone {
			unsavable = f.save(ctx)
		}
		if f.report(cmp.Or(unsavable, unreadable)); gone && unsavable == nil {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.progress.Broken = true
			return
		}
		if current || unreadable != nil {
			sleep.For(ctx, pollInterval)
		}
	}
}

// report records how the last attempt has ended, and says whether it has succeeded.
func (f *Follower) report(err error) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.progress.Err = err; len(f.unsaved) == 0 {
		f.progress.Saved = f.read
	}
	return err == nil
}

// resume finds the end of the chain in the store.
func (f *Follower) resume(ctx context.Context) error {
	source, _ := f.told()
	return f.withStore(ctx, func(ctx context.Context) error {
		files, err := f.store.List(ctx, source.filePrefix())
		if err != nil {
			return err
		}
		f.read = Position{Time: f.Chain.Begun, Revision: f.Chain.After}
		for _, e := range parseNames(files) {
			if e.isIncrement() && !e.Partial && e.Chain == f.Chain.ID && e.Last > f.read.Revision {
				f.read = Position{Time: e.Time, Revision: e.Last}
			}
		}
		return nil
	})
}

func (f *Follower) withStore(ctx context.Context, use func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, saveLimit)
	defer cancel()
	if f.store == nil {
		if f.store, err = f.Store(ctx); err != nil {
			f.store = nil
			return err
		}
	}
	if err = use(ctx); err != nil {
		f.closeStore()
	}
	return err
}

func (f *Follower) closeStore() {
	if f.store != nil {
		f.store.Close()
		f.store = nil
	}
}

func (f *Follower) unsavedSize() (size int) {
	for _, waiting := range f.unsaved {
		size += len(waiting.records)
	}
	return size
}

// poll reads the next writes from the first member that has them. It returns false if there are more.
func (f *Follower) poll(ctx context.Context) (current bool, _ error) {
	if f.unsavedSize() >= unsavedLimit {
		return true, nil
	}
	_, members := f.told()
	failure := errors.New("no etcd member is in sync")
	for _, read := range members {
		asked := time.Now()
		limited, cancel := context.WithTimeout(ctx, readLimit)
		changes, err := read(limited, f.read.Revision)
		cancel()
		if err == nil {
			f.add(changes, asked)
			return changes.Current, nil
		}
		if !errors.Is(failure, control.ErrChangesGone) {
			failure = err
		}
	}
	return false, failure
}

func (f *Follower) add(changes control.Changes, asked time.Time) {
	if changes.Revision > f.read.Revision {
		// The source is taken after the read, so that its keys can decrypt these writes.
		source, _ := f.told()
		mark := Position{
			Time: time.Now().UTC().Truncate(time.Millisecond).Add(time.Millisecond), Revision: changes.Revision,
		}
		next := &increment{Source: source, records: changes.Records}
		next.Increment = Increment{Chain: f.Chain.ID, First: f.read.Revision + 1, Marks: []Position{mark}}
		if last := len(f.unsaved) - 1; last < 0 || !f.unsaved[last].extend(next) {
			f.unsaved = append(f.unsaved, next)
		}
	}
	if f.read.Revision = changes.Revision; changes.Current {
		f.read.Time = asked
	}
}

// extend appends the next increment, unless the plane has changed between the two or there is no room.
func (i *increment) extend(next *increment) (extended bool) {
	same := reflect.DeepEqual(i.Manifest, next.Manifest) && maps.EqualFunc(i.Keys, next.Keys, bytes.Equal)
	if !same || len(i.records)+len(next.records) > fileSize {
		return false
	}
	i.records, i.Marks = append(i.records, next.records...), append(i.Marks, next.Marks...)
	i.parts = append(i.parts, next.parts...)
	return true
}

// save stores what has been read, in order.
func (f *Follower) save(ctx context.Context) error {
	f.lastSave = time.Now()
	for len(f.unsaved) > 0 {
		next := f.unsaved[0]
		err := f.withStore(ctx, func(ctx context.Context) error {
			name, err := next.put(ctx, f.store)
			next.parts = []string{name}
			return err
		})
		if err != nil {
			next.parts = nil
			return err
		}
		f.unsaved = f.unsaved[1:]
		f.merge(ctx, next)
	}
	return nil
}

// merge replaces many small files by one. Any failure leaves files that overlap, which does no harm.
func (f *Follower) merge(ctx context.Context, saved *increment) {
	merged := f.merging
	switch {
	case merged == nil:
		f.merging = saved
		return
	case !merged.extend(saved):
		f.merging = saved
	case len(merged.parts) < mergeCount:
		return
	default:
		f.merging = nil
	}
	if len(merged.parts) == 1 {
		return
	}
	// This runs beside the next saves, so it has a store of its own.
	go func() {
		ctx, cancel := context.WithTimeout(ctx, saveLimit)
		defer cancel()
		if store, err := f.Store(ctx); err == nil {
			defer store.Close()
			merged.replaceParts(ctx, store)
		}
	}()
}

func (i *increment) replaceParts(ctx context.Context, store Store) {
	_, err := i.put(ctx, store)
	for _, part := range i.parts {
		if err == nil {
			err = store.Delete(ctx, part)
		}
	}
}

func (i *increment) put(ctx context.Context, store Store) (name string, _ error) {
	end, m := i.Marks[len(i.Marks)-1], i.Manifest
	m.Time, m.Revision, m.InSync, m.Increment = end.Time.Truncate(time.Second), end.Revision, true, &i.Increment
	name = i.FileName(fmt.Sprintf("%s_%s-%d-%d", KindChanges, i.Chain, i.First, end.Revision), end.Time)
	var file bytes.Buffer
	err := i.writeArchive(&file, m, changesEntry, bytes.NewReader(i.records), int64(len(i.records)))
	if err == nil {
		err = store.Put(ctx, name, &file)
	}
	if err != nil {
		return name, fmt.Errorf("cannot write to %s: %w", store.Location(""), err)
	}
	return name, nil
}
