package backup

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// A file that Garboard names is PLANE-ID_TIME_KIND[_CHAIN-REVISIONS].tar[.age]. Listing and retention go
// by names alone, since a plane cannot read its own encrypted files.

// The kinds of file. That of a backup before a change of version is followed by the version.
const (
	KindManual    = "manual"
	KindScheduled = "scheduled"
	KindExtra     = "extra"
	KindBefore    = "before"
	KindChanges   = "changes"
)

// Entry is a file, and what its name says.
type Entry struct {
	File
	// Plane is NAME, or NAMESPACE.NAME for a hosted one. PlaneID tells it from others that have had that name.
	Plane, PlaneID string
	Time           time.Time
	Kind           string
	// Chain is set in a continuous backup. An increment has the revisions from First to Last, and a snapshot is at
	// Last.
	Chain       string
	First, Last int64
	Encrypted   bool
	// Partial means that it is being written, or that its writer was killed.
	Partial bool
}

var namePattern = regexp.MustCompile(`^([^_/]+?)(?:-([0-9a-f]{6}))?_(\d{8}-\d{6})_([^_/]+?)` +
	`(?:_([a-z0-9]+)-(?:(\d{1,18})-)?(\d{1,18}))?\.tar(\.age)?(\.\d+\` + partialSuffix + `)?$`)

// ParseName is false for a file that Garboard has not named.
func ParseName(file File) (Entry, bool) {
	match := namePattern.FindStringSubmatch(file.Name)
	if match == nil {
		return Entry{File: file}, false
	}
	e := Entry{
		File: file, Plane: match[1], PlaneID: match[2], Kind: match[4], Chain: match[5],
		Encrypted: match[8] != "", Partial: match[9] != "",
	}
	// Each is a number or is missing.
	e.First, _ = strconv.ParseInt(match[6], 10, 64)
	e.Last, _ = strconv.ParseInt(match[7], 10, 64)
	var err error
	e.Time, err = time.Parse(control.StampLayout, match[3])
	return e, err == nil && e.isIncrement() == (0 < e.First && e.First <= e.Last)
}

// parseNames returns the files that Garboard has named, the oldest first.
func parseNames(files []File) (entries []Entry) {
	for _, file := range files {
		if entry, named := ParseName(file); named {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Last, b.Last), strings.Compare(a.Name, b.Name))
	})
	return entries
}

func (e Entry) isIncrement() bool { return e.Kind == KindChanges }

// PlaneLabel is how a plane's name begins the names of its files.
func PlaneLabel(ref plan.Ref) string { return strings.TrimPrefix(ref.Namespace+"."+ref.Name, ".") }

// PlaneID is six hex digits that follow from a plane's UID, so that no other plane of the same name
// counts its files as its own.
func PlaneID(uid string) string { return fmt.Sprintf("%.3x", sha256.Sum256([]byte(uid))) }

func (m Manifest) label() string { return PlaneLabel(plan.Ref{Namespace: m.Namespace, Name: m.Name}) }

func (s Source) filePrefix() string { return s.Manifest.label() + "-" + PlaneID(s.Manifest.UID) + "_" }

// FileName names a file of the plane's. kind may be followed by a place in a chain.
func (s Source) FileName(kind string, now time.Time) string {
	name := s.filePrefix() + control.Stamp(now) + "_" + kind + ".tar"
	if len(s.Recipients) > 0 {
		return name + ".age"
	}
	return name
}
