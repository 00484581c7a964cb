package doctor

import (
	"time"

	"github.com/garboard/garboard/internal/cluster"
)

// installLimit is when an installation counts as stuck, and its troubles are worth naming.
const installLimit = 2 * time.Hour

func (e *exam) installInProgress() {
	for _, version := range e.ClusterVersions.All() {
		history := version.Status.History
		// A cluster that has been Available has been installed, however its history was pruned.
		completed := len(history) == 0 || version.Status.Conditions.Holds("Available")
		for _, entry := range history {
			completed = completed || entry.State == "Completed"
		}
		if completed {
			continue
		}
		began, subject := history[len(history)-1].StartedTime, cluster.OpenShiftVersion.Ref(version)
		installing := "The cluster has been installing" + e.lasted(began)
		f := e.report(Info, subject, installing+", so its unready parts are expected",
			"Wait for the installation to finish, and look again.")
		e.cite(f, subject, version.Status.Conditions.Find("Progressing").Message)
		e.installing = e.age(began) < installLimit
		if e.installing {
			e.explain(f, e.unexplained(e.pods)...)
		} else {
			f.Severity = Warning
			f.Summary = installing + " and has not finished"
			f.Remedy = "Begin with the other findings, and then see " + kubectl("", "get", "clusteroperators") + "."
		}
	}
}
