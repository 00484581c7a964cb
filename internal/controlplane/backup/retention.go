package backup

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/member/control"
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
}

// Run writes the backup and deletes those that have expired. If only the deletion fails, it returns
// both the backup and an error.
func (j Job) Run(ctx context.Context) (v1alpha1.BackupStatus, error) {
	store, err := j.Store(ctx)
	if err != nil {
		return v1alpha1.BackupStatus{}, err
	}
	defer store.Close()
	kind := "scheduled"
	if j.Before.Version != "" {
		kind = "before-" + strings.ReplaceAll(j.Before.String(), " ", "-")
	}
	name := j.Source.FileName(kind, j.Time)
	manifest, err := j.Source.onlyIfSound().Save(ctx, store, name)
	if err != nil {
		return v1alpha1.BackupStatus{}, err
	}
	taken := v1alpha1.BackupStatus{
		Time: metav1.NewTime(j.Time.UTC().Truncate(time.Second)), Location: store.Location(name),
	}
	// A backup that no second member has confirmed does not replace older ones.
	if manifest.Doubt != "" {
		return taken, nil
	}
	if err := j.deleteExpired(ctx, store, name); err != nil {
		return taken, fmt.Errorf("%s was written, but older ones cannot be deleted: %w", taken.Location, err)
	}
	return taken, nil
}

func (j Job) deleteExpired(ctx context.Context, store Store, newest string) error {
	names, err := store.List(ctx, j.Source.filePrefix())
	if err != nil {
		return err
	}
	for _, old := range expired(names, newest, j.Keep) {
		if store.Location(old) == j.Spared {
			continue
		}
		if err := store.Delete(ctx, old); err != nil {
			return err
		}
	}
	return nil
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

// FileName is PLANE-ID_TIME_KIND.tar. ID is six hex digits that follow from the plane's UID, so that
// no other plane of the same name counts the file as its own.
func (s Source) FileName(kind string, now time.Time) string {
	return s.filePrefix() + control.Stamp(now) + "_" + kind + ".tar"
}

func (s Source) filePrefix() string {
	plane := strings.TrimPrefix(s.Manifest.Namespace+"."+s.Manifest.Name, ".")
	id := sha256.Sum256([]byte(s.Manifest.UID))
	return fmt.Sprintf("%s-%x_", plane, id[:3])
}

var automaticFile = regexp.MustCompile(
	`^([^_]+)_\d{8}-\d{6}_(scheduled|before)(?:-[^_]+)?\.tar(\.\d+\` + partialSuffix + `)?$`)

// expired picks, among the backups of the same plane and kind as the newest, those beyond keep and
// those that were never finished.
func expired(names []string, newest string, keep int) []string {
	const plane, kind, partial = 1, 2, 3
	own := automaticFile.FindStringSubmatch(newest)
	var unfinished, older []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		match := automaticFile.FindStringSubmatch(name)
		switch {
		case match == nil || match[plane] != own[plane] || match[kind] != own[kind] || name == newest:
		case match[partial] != "":
			unfinished = append(unfinished, name)
		default:
			older = append(older, name)
		}
	}
	if keep == 0 || len(older) < keep {
		return unfinished
	}
	return append(unfinished, older[:len(older)+1-keep]...)
}
