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

// Default is the Kubernetes version of a new plane.
const Default = "1.34.3"

// Row holds what differs between minor versions.
type Row struct {
	Minor int
	// CoreDNS is the version of the add-on.
	CoreDNS string
}

// rows has the minor versions that Garboard is tested with, the oldest first.
var rows = []Row{
	{Minor: 32, CoreDNS: "1.12.1"},
	{Minor: 33, CoreDNS: "1.12.1"},
	{Minor: 34, CoreDNS: "1.12.1"},
}

func oldestMinor() int { return rows[0].Minor }
func newestMinor() int { return rows[len(rows)-1].Minor }

// RowOf returns a version's row. A stored plane whose version is no longer listed gets the nearest row.
func RowOf(version string) Row {
	for _, row := range rows {
		if row.Minor >= MinorOf(version) {
			return row
		}
	}
	return rows[len(rows)-1]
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
func (r Release) RollsBack(from Release) bool {
	earlier, err := version.ParseGeneric(r.Version)
	if err != nil {
		return false
	}
	later, err := version.ParseGeneric(from.Version)
	return err == nil && earlier.LessThan(later) && r.Minor() <= from.Minor()
}

var versionPattern = regexp.MustCompile(`^1\.[1-9]\d?\.(0|[1-9]\d{0,2})$`)

// CheckSupported says why a plane may not be set to the release.
func (r Release) CheckSupported() error {
	minor := MinorOf(r.Version)
	if !versionPattern.MatchString(r.Version) || minor < oldestMinor() || minor > newestMinor() {
		return fmt.Errorf("unknown Kubernetes version %q: use a release of 1.%d to 1.%d in full, such as %s",
			r.Version, oldestMinor(), newestMinor(), Default)
	}
	if r.Emulated == "" {
		return nil
	}
	emulated := MinorOf(r.Emulated)
	if r.Emulated != MinorVersion(emulated) || emulated < oldestMinor() || emulated > minor {
		return fmt.Errorf("%s cannot emulate %q: use an earlier minor version, from 1.%d on, such as 1.%d",
			r.Version, r.Emulated, oldestMinor(), newestMinor()-1)
	}
	return nil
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
