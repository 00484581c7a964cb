package plan

import (
	"slices"
	"time"

	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

const (
	// backupRetry is the pause after a backup has failed.
	backupRetry = time.Minute
	// backupFreshness is how long a backup stands for the moment before a change.
	backupFreshness = 10 * time.Minute
)

// Backups describes the backups that Garboard takes by itself. They run beside the other steps.
type Backups struct {
	Running bool
	// Due is when the schedule wants the next, or zero without a schedule.
	Due time.Time
	// Why is set if it is wanted ahead of the schedule.
	Why string
	// AtRisk is how far back the writes reach that a continuous backup has not saved. No decision depends on it.
	AtRisk time.Duration
	// SavedFor is the release for which the last backup before a change was taken, at SavedAt.
	SavedFor kubeversion.Release
	SavedAt  time.Time
	// Failure is why the last one failed, at FailedAt.
	Failure  string
	FailedAt time.Time
}

func (p planner) backupJustFailed() bool {
	return p.Backups.Failure != "" && p.now.Sub(p.Backups.FailedAt) < backupRetry
}

func (p planner) backupDue() bool {
	b := p.Backups
	if b.Due.IsZero() || p.now.Before(b.Due) {
		return false
	}
	return !b.Running && !p.backupJustFailed() && p.Quorum() && p.EverPublished
}

// admitRelease decides whether a new API server may be created. The first of another release may
// write what no earlier one can read, so a backup comes before it. Only a rollback goes on if that fails.
func (p planner) admitRelease(create Step) Step {
	b, rolledOut := p.Backups, p.Versions.RolledOut
	begun := slices.ContainsFunc(p.Instances(APIServer), func(i Instance) bool { return i.Release == p.Release })
	switch {
	case begun || rolledOut == p.Release || rolledOut.Version == "":
		return create
	case b.SavedFor == p.Release && p.now.Sub(b.SavedAt) < backupFreshness:
		return create
	case b.Running:
		return wait(ChangingVersion, "waiting for the backup")
	case p.backupJustFailed() && p.Release.RollsBack(rolledOut):
		return create
	case p.backupJustFailed():
		return halt(BackupFailed, "the version is not changed, since the backup before the change failed: "+b.Failure)
	}
	return Step{Action: BackUp, Reason: ChangingVersion, Message: "Kubernetes is about to become " + p.Release.String()}
}
