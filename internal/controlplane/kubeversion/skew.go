package kubeversion

import (
	"fmt"
	"maps"
	"slices"
)

// kubeletLag is how many minor versions a kubelet may be behind the API servers.
const kubeletLag = 3

// Kubelets returns the version of each node's kubelet, by the node's name.
type Kubelets func() (map[string]string, error)

// History is what a plane has run so far.
type History struct {
	// RolledOut is the last release that every Kubernetes part has run.
	RolledOut Release
	// HighestMinor is the highest minor version as which an API server has been ready.
	HighestMinor int
}

// TooOldError refuses a release that may not be able to read the plane's data.
type TooOldError struct {
	To           Release
	HighestMinor int
}

func (e TooOldError) Error() string {
	return fmt.Sprintf("the plane cannot go back to %s: it has run as 1.%d, and may hold data that 1.%d cannot read",
		e.To, e.HighestMinor, e.To.Minor())
}

// CheckChange says why a plane may not change from one release to another. It calls kubelets only
// if their versions matter. If kubelets is nil, that check is skipped.
func (h History) CheckChange(from, to Release, kubelets Kubelets) error {
	running := h.RolledOut
	if running.Version == "" {
		running = Release{Version: MinorVersion(h.HighestMinor)}
	}
	next := min(running.Minor(), MinorOf(running.Version)) + 1
	sameMinor := to.Minor() == running.Minor()
	switch {
	case from == to:
		return nil
	case to.Minor() < h.HighestMinor:
		return TooOldError{To: to, HighestMinor: h.HighestMinor}
	case h.HighestMinor == 0:
		return nil
	case to.Minor() > next || MinorOf(to.Version) > MinorOf(running.Version)+1:
		return fmt.Errorf("the plane cannot go from %s to %s: that skips a minor version; "+
			"finish an upgrade to 1.%d first", running, to, next)
	case kubelets == nil:
		return nil
	case sameMinor && MinorOf(to.Version) >= MinorOf(running.Version):
		return nil
	}
	versions, err := kubelets()
	// A rollback within the minor version must be possible even when no API server works.
	if err != nil && !sameMinor {
		return fmt.Errorf("the plane cannot go to %s while its kubelets' versions cannot be read: %w", to, err)
	}
	return checkKubelets(to, versions)
}

func checkKubelets(to Release, versions map[string]string) error {
	var skewed []string
	for _, node := range slices.Sorted(maps.Keys(versions)) {
		minor := MinorOf(versions[node])
		// A Node that no kubelet has registered has no version.
		if minor != 0 && (minor > to.Minor() || minor < to.Minor()-kubeletLag) {
			skewed = append(skewed, node)
		}
	}
	if len(skewed) == 0 {
		return nil
	}
	others := ""
	if len(skewed) > 1 {
		others = fmt.Sprintf(", and %d more are outside that range too", len(skewed)-1)
	}
	return fmt.Errorf("the plane cannot go to %s: that needs kubelets of 1.%d to 1.%d, and the node %s has %s%s",
		to, to.Minor()-kubeletLag, to.Minor(), skewed[0], versions[skewed[0]], others)
}
