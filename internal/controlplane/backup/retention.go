package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

// TimeLimit ends a backup that hangs, so that the next can be tried.
const TimeLimit = time.Hour

// Job is one of the backups that Garboard takes by itself.
type Job struct {
	Source Source
	Store  func(context.Context) (Store, error)
	Time   time.Time
	// Before is the release that is about to be rolled out. It is zero for a scheduled backup.
	Before kubeversion.Release
	// Keep is how many backups of the job's kind are kept. Zero keeps all.
	Keep int
	// Spared is the location of a backup that is kept in any case.
	Spared string
	// Chain is that of the continuous backup, if there is one. A scheduled backup is then a base for it.
	Chain string
	// Extra means that it is taken ahead of the schedule. It does not count against Keep.
	Extra bool
	// FindNamesake asks for Result.Namesake.
	FindNamesake bool
}

// Result is what a Job has done.
type Result struct {
	v1alpha1.BackupStatus
	// Namesake is the newest backup in the same place of another plane that has had the same name, if any.
	Namesake Entry
}

// Run writes the backup and deletes those that have expired. If only the deletion fails, it returns
// both the backup and an error.
func (j Job) Run(ctx context.Context) (Result, error) {
	began := time.Now()
	store, err := j.Store(ctx)
	if err != nil {
		return Result{}, err
	}
	defer store.Close()
	manifest, name, err := j.Source.onlyIfSound().saveAs(ctx, store, func(m Manifest) string {
		return j.Source.FileName(j.kind(m), j.Time.Add(time.Since(began)))
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{BackupStatus: v1alpha1.BackupStatus{
		Time: metav1.NewTime(j.Time.UTC().Truncate(time.Second)), Location: store.Location(name),
	}}
	// A backup that no second member has confirmed does not replace older ones.
	if manifest.Doubt != "" {
		return result, nil
	}
	if result.Namesake, err = j.deleteExpired(ctx, store, name); err != nil {
		return result, fmt.Errorf("%s was written, but older ones cannot be deleted: %w", result.Location, err)
	}
	return result, nil
}

func (j Job) kind(m Manifest) string {
	kind := KindScheduled
	if j.Extra {
		kind = KindExtra
	}
	switch {
	case j.Before.Version != "":
		return KindBefore + "-" + strings.ReplaceAll(j.Before.String(), " ", "-")
	case j.Chain != "":
		return fmt.Sprintf("%s_%s-%d", kind, j.Chain, m.Revision)
	}
	return kind
}

func (j Job) deleteExpired(ctx context.Context, store Store, newest string) (namesake Entry, _ error) {
	files, err := store.List(ctx, j.Source.filePrefix())
	if err != nil {
		return namesake, err
	}
	for _, old := range expired(files, newest, j.Keep) {
		if store.Location(old) == j.Spared {
			continue
		}
		// The continuous backup also deletes increments, when it has merged them.
		if err := store.Delete(ctx, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return namesake, err
		}
	}
	if !j.FindNamesake {
		return namesake, nil
	}
	// This only serves a warning.
	files, _ = store.List(ctx, j.Source.Manifest.label()+"-")
	for _, e := range parseNames(files) {
		if e.Plane == j.Source.Manifest.label() && e.PlaneID != PlaneID(j.Source.Manifest.UID) {
			namesake = e
		}
	}
	return namesake, nil
}

// onlyIfSound refuses a snapshot that may be incomplete or corrupt, since a new backup makes older ones expire.
func (s Source) onlyIfSound() Source {
	read := s.Snapshot
	s.Snapshot = func(ctx context.Context) (Snapshot, error) {
		snapshot, err := read(ctx)
		if err != nil || snapshot.InSync && !snapshot.Disputed {
			return snapshot, err
		}
		snapshot.Close()
		if snapshot.Disputed {
			return snapshot, errors.New(snapshot.Doubt)
		}
		return snapshot, errors.New("the member is behind, or has no quorum")
	}
	return s
}

// expired picks, among the backups of the same plane and kind as the newest, those beyond keep and those
// that were never finished. Scheduled ones take along the extra ones among them, and before all
// those come the increments that no kept backup needs.
func expired(files []File, newest string, keep int) (names []string) {
	own, _ := ParseName(File{Name: newest})
	family := func(e Entry) string { return strings.Split(e.Kind, "-")[0] }
	var increments, older, extra []Entry
	for _, e := range parseNames(files) {
		switch {
		case e.Plane != own.Plane || e.PlaneID != own.PlaneID || e.Name == newest:
		case e.isIncrement() && own.Kind == KindScheduled:
			increments = append(increments, e)
		case e.Kind == KindExtra && own.Kind == KindScheduled && !e.Partial:
			extra = append(extra, e)
		case family(e) != family(own):
		case e.Partial:
			names = append(names, e.Name)
		default:
			older = append(older, e)
		}
	}
	if keep == 0 || own.Kind == KindExtra {
		return names
	}
	surplus := max(0, len(older)+1-keep)
	kept := append(slices.Clone(older[surplus:]), own)
	unwanted := slices.Clone(older[:surplus])
	for _, e := range extra {
		if e.Time.Before(kept[0].Time) {
			unwanted = append(unwanted, e)
		} else {
			kept = append(kept, e)
		}
	}
	for _, e := range increments {
		// A later chain may have begun while the newest backup was being written.
		needed := !e.Time.Before(own.Time) || slices.ContainsFunc(kept, func(base Entry) bool {
			return base.Chain == e.Chain && base.Last < e.Last && !e.Partial
		})
		if !needed {
			names = append(names, e.Name)
		}
	}
	for _, e := range unwanted {
		names = append(names, e.Name)
	}
	return names
}
