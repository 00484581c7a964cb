// Package kubeversion lists the Kubernetes versions that Garboard runs, and holds the rules for changing between them.
package kubeversion

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/garboard/garboard/api/v1alpha1"
)

// Row holds what differs between minor versions.
type Row struct {
	// Version is the patch release that Garboard is tested with.
	Version string
	// CoreDNS is the version of the add-on.
	CoreDNS string
}

// rows has the supported minor versions, the oldest first. docs/development.md says how to add one.
var rows = []Row{
	{Version: "1.32.3", CoreDNS: "1.12.1"},
	{Version: "1.33.4", CoreDNS: "1.12.1"},
	{Version: "1.34.3", CoreDNS: "1.12.1"},
	{Version: "1.35.4", CoreDNS: "1.13.1"},
	{Version: "1.36.3", CoreDNS: "1.14.2"},
	{Version: "1.37.2", CoreDNS: "1.14.6"},
}

// Default is the newest version that Garboard is tested with. A new plane gets it where it can be had.
var Default = rows[len(rows)-1].Version

const (
	// maintainedMinors is how many minor versions the Kubernetes project maintains.
	maintainedMinors = 3
	// emulationRange is how many minor versions back a Kubernetes program can emulate.
	emulationRange = 3
)

func oldestMinor() int { return MinorOf(rows[0].Version) }
func newestMinor() int { return MinorOf(Default) }

// RowOf returns the row of a minor version. One that is not listed gets the nearest row.
func RowOf(minor int) Row {
	for _, row := range rows {
		if MinorOf(row.Version) >= minor {
			return row
		}
	}
	return rows[len(rows)-1]
}

// Newest returns the newest of some versions that is supported, or nothing. If a minor version is to
// be emulated, it must be able to do that.
func Newest(versions []string, emulated string) string {
	newest := ""
	for _, candidate := range versions {
		release := Release{Version: candidate, Emulated: emulated}
		if release.CheckSupported(false) == nil && (newest == "" || Release{Version: newest}.olderThan(release)) {
			newest = candidate
		}
	}
	return newest
}

// DefaultFor is Default, or the newest tested version that can emulate a minor version.
func DefaultFor(emulated string) string {
	if emulated == "" {
		return Default
	}
	return RowOf(MinorOf(emulated) + emulationRange).Version
}

// Release is a version of Kubernetes, and the older minor version that it emulates, if any.
type Release struct {
	Version  string `json:"version,omitempty"`
	Emulated string `json:"emulated,omitempty"`
}

// Of returns the release that a spec asks for.
func Of(s v1alpha1.ControlPlaneSpec) Release {
	return Release{Version: s.Version, Emulated: s.EmulatedVersion}
}

// Minor is the minor version in effect.
func (r Release) Minor() int { return MinorOf(cmp.Or(r.Emulated, r.Version)) }

func (r Release) String() string {
	if r.Emulated == "" {
		return r.Version
	}
	return r.Version + " emulating " + r.Emulated
}

// RollsBack says whether changing to r from another release goes back to older programs.
func (r Release) RollsBack(from Release) bool { return r.olderThan(from) && r.Minor() <= from.Minor() }

func (r Release) olderThan(other Release) bool { return Compare(r.Version, other.Version) < 0 }

// Compare orders two versions, as cmp.Compare does. It returns 0 if either is not a version.
func Compare(a, b string) int {
	parsed, err := version.ParseGeneric(a)
	if err != nil {
		return 0
	}
	order, _ := parsed.Compare(b)
	return order
}

var versionPattern = regexp.MustCompile(`^1\.[1-9]\d?\.(0|[1-9]\d{0,2})$`)

// CheckSupported says why a plane may not be set to the release.
func (r Release) CheckSupported(allowUntested bool) error {
	minor := MinorOf(r.Version)
	if versionPattern.MatchString(r.Version) && minor < oldestMinor() {
		return fmt.Errorf("the Kubernetes version %s is too old: use a release of 1.%d to 1.%d",
			r.Version, oldestMinor(), newestMinor())
	}
	if !versionPattern.MatchString(r.Version) {
		return fmt.Errorf("unknown Kubernetes version %q: use a release of 1.%d to 1.%d in full, such as %s",
			r.Version, oldestMinor(), newestMinor(), Default)
	}
	if minor > newestMinor() && !allowUntested {
		return fmt.Errorf("this Garboard is tested with Kubernetes 1.%d to 1.%d; to try %s anyway, "+
			"set spec.allowUntestedVersion or give --allow-untested-version", oldestMinor(), newestMinor(), r.Version)
	}
	if r.Emulated == "" {
		return nil
	}
	emulated, lowest := MinorOf(r.Emulated), max(oldestMinor(), minor-emulationRange)
	if r.Emulated != MinorVersion(emulated) || emulated < lowest || emulated > minor {
		return fmt.Errorf("%s cannot emulate %q: use an earlier minor version, from 1.%d on", r.Version, r.Emulated,
			lowest)
	}
	return nil
}

// Warning says why a plane should not stay on the release. It is empty if the plane may.
func (r Release) Warning() string {
	switch minor := MinorOf(r.Version); {
	case minor > newestMinor():
		return fmt.Sprintf("this Garboard has not been tested with Kubernetes 1.%d", minor)
	case minor <= newestMinor()-maintainedMinors:
		return fmt.Sprintf("Kubernetes 1.%d no longer gets security fixes; upgrade to 1.%d or later",
			minor, newestMinor()-maintainedMinors+1)
	}
	return ""
}

// MinorOf returns 34 for 1.34 and for v1.34.3, and zero for text that is not a version.
func MinorOf(text string) int {
	_, rest, _ := strings.Cut(text, ".")
	digits, _, _ := strings.Cut(rest, ".")
	minor, _ := strconv.Atoi(digits)
	return minor
}

// MinorVersion returns "1.34" for 34, and "" for zero.
func MinorVersion(minor int) string {
	if minor == 0 {
		return ""
	}
	return fmt.Sprint("1.", minor)
}
