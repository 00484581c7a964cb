package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/member/control"
)

// compareAttempts outlasts a compaction that reaches the members at different moments.
const compareAttempts = 3

// backupRunner takes the backups that the planner asks for.
type backupRunner struct {
	task task[backupResult]
	// last is applied to the ledger on every pass, since a pass may fail to save.
	last backupResult
	// firstDue is when a schedule was found that has had no backup yet.
	firstDue time.Time
	// failure is why the last backup failed. It was tried with the spec attempted.
	failure   string
	attempted v1alpha1.ControlPlaneSpec
	// keyGeneration is that of the backup that was begun last.
	keyGeneration int
}

// namesakeWarningTime is how long a plane that started empty warns of an earlier plane's backups.
const namesakeWarningTime = 7 * 24 * time.Hour

type backupResult struct {
	taken backup.Result
	// It has the keys of this generation, and is a base for this chain.
	keyGeneration int
	chain         string
	before        kubeversion.Release
	extra         bool
	outvoted      []string
	doubt         string
	err           error
	endedAt       time.Time
}

func (r *backupRunner) reset() {
	r.task.stop()
	*r = backupRunner{}
}

func (p *pass) backupWarnings() (warnings []string) {
	last, wanted := p.backups.last, p.plane.Spec.Backup
	if last.doubt != "" && last.taken.Location != "" {
		warnings = append(warnings, last.taken.Location+" may be corrupt, so no older backup was deleted: "+last.doubt)
	}
	if other := last.taken.Namesake; other.Name != "" && p.startedEmptyLately() {
		warnings = append(warnings, fmt.Sprintf("this plane started empty, and an earlier one of its name, with the "+
			"ID %s, has backups up to %s; `%s` lists them", other.PlaneID, other.Time.Format(time.RFC3339),
			p.Ref.Command("backups")))
	}
	if p.plane.Hosted != nil && wanted.Schedule != "" && wanted.To == "" {
		warnings = append(warnings, backup.ClaimWarning+"; set spec.backup.to")
	}
	return warnings
}

func (p *pass) startedEmptyLately() bool {
	ledger := p.plane.Ledger
	return ledger.FirstRevision == 0 && p.now.Sub(ledger.Founded) < namesakeWarningTime
}

// ErrNoBackupSource is the error of a plane that cannot be backed up now.
var ErrNoBackupSource = errors.New("no etcd member is running with its data")

// SnapshotOf reads the data of the best member. It first compares the members that are in sync, and
// passes over one that the others outvote. addresses has the address of every backup source.
func SnapshotOf(
	ctx context.Context, etcd Members, o plan.Observed, addresses map[string]control.Address,
) (backup.Snapshot, error) {
	sources := o.BackupSources()
	if len(sources) == 0 {
		return backup.Snapshot{}, ErrNoBackupSource
	}
	inSync := map[string]control.Address{}
	for _, m := range sources {
		if m.InSync {
			inSync[m.Name] = addresses[m.Name]
		}
	}
	var snapshot backup.Snapshot
	if len(inSync) > 1 {
		snapshot = judge(ctx, etcd, inSync)
	} else if len(inSync) == 1 && len(o.WithRole(plan.Voter)) > 1 {
		snapshot.Doubt = "no other member was in sync to compare its data with"
	}
	best := slices.IndexFunc(sources, func(m plan.Member) bool { return !slices.Contains(snapshot.Outvoted, m.Name) })
	snapshot.Member = sources[best].Name
	var err error
	snapshot.Snapshot, err = etcd.Snapshot(ctx, addresses[snapshot.Member])
	return snapshot, err
}

// judge returns a Snapshot that has only the result of comparing members.
func judge(ctx context.Context, etcd Members, addresses map[string]control.Address) backup.Snapshot {
	var result comparison
	for range compareAttempts {
		if result = compare(ctx, etcd, addresses); result.err == nil {
			break
		}
	}
	switch verdict := result.verdict; {
	case result.err != nil:
		return backup.Snapshot{Doubt: "the members' data could not be compared: " + result.err.Error()}
	case len(verdict.Agreed) == 0:
		dispute := plan.Dispute{Members: verdict.Differing, Revision: verdict.Revision}
		return backup.Snapshot{Doubt: dispute.String(), Disputed: true}
	default:
		return backup.Snapshot{Outvoted: verdict.Outvoted()}
	}
}

// startBackup gives the job copies of all that it needs, since it outlasts the pass.
func (p *pass) startBackup(step plan.Step) {
	etcd, addresses := p.active, p.addressesOf(p.observed.Members)
	observed := plan.Observed{Members: slices.Clone(p.observed.Members)}
	job := backup.Job{
		Source: backup.SourceOf(p.Ref, p.plane, p.active.bundle),
		Store:  p.Platform.Backups(p.plane),
		Time:   p.now,
		Keep:   int(p.plane.Spec.Backup.Keep),
		Spared: p.plane.Ledger.PreUpgradeBackup,
		Chain:  p.plane.Ledger.Chain.ID, FindNamesake: p.startedEmptyLately(),
	}
	job.Extra = step.Reason == plan.Scheduled && p.observed.Backups.Why != ""
	result := backupResult{keyGeneration: p.plane.Keyring.Active(), chain: job.Chain, extra: job.Extra}
	if step.Reason == plan.ChangingVersion {
		job.Before = kubeversion.Of(p.plane.Spec)
	}
	p.backups.attempted, p.backups.keyGeneration = p.plane.Spec, result.keyGeneration
	p.backups.task.start(p.Go, backup.TimeLimit, func(ctx context.Context) backupResult {
		result.before = job.Before
		job.Source.Snapshot = func(ctx context.Context) (backup.Snapshot, error) {
			snapshot, err := SnapshotOf(ctx, etcd, observed, addresses)
			result.outvoted, result.doubt = snapshot.Outvoted, snapshot.Doubt
			return snapshot, err
		}
		result.taken, result.err = job.Run(ctx)
		return result
	})
}

// collectBackup adds a backup that has ended to the ledger, and says how backups then stand.
func (p *pass) collectBackup() plan.Backups {
	r, s, ledger := &p.backups, p.plane.Spec, &p.plane.Ledger
	if result, ended := r.task.collect(); ended {
		r.last, r.failure = result, ""
		r.last.endedAt = p.now.UTC()
		p.comparer.outvoted = append(p.comparer.outvoted, result.outvoted...)
		if result.err != nil {
			r.failure = result.err.Error()
		}
	}
	switch last := r.last; {
	case last.taken.Location == "":
	case last.before.Version == "":
		if ledger.ScheduledKeys = last.keyGeneration; last.extra {
			ledger.Extra = last.taken.BackupStatus
		} else {
			ledger.Scheduled = last.taken.BackupStatus
		}
		ledger.Chain.HasBase = ledger.Chain.HasBase || ledger.Chain.ID != "" && ledger.Chain.ID == last.chain
	case ledger.Saved.Location != last.taken.Location:
		ledger.Saved, ledger.SavedFor, ledger.SavedAt = last.taken.BackupStatus, last.before, last.endedAt
	}
	// A change of the spec may have removed the cause.
	if !reflect.DeepEqual(s.Backup, r.attempted.Backup) || kubeversion.Of(s) != kubeversion.Of(r.attempted) {
		r.failure = ""
	}

	backups := plan.Backups{Running: r.task.running(), Failure: r.failure, FailedAt: r.last.endedAt}
	switch schedule, err := spec.ParseSchedule(s.Backup.Schedule); {
	case err != nil:
	case ledger.Scheduled.Location == "":
		r.firstDue = cmp.Or(r.firstDue, p.now)
		backups.Due = r.firstDue
	default:
		backups.Due = schedule.Next(ledger.Scheduled.Time.UTC())
	}
	if why := p.whyAheadOfSchedule(); why != "" && backups.Due.After(p.now) {
		backups.Due, backups.Why = p.now, why
	}
	return backups
}

func (p *pass) whyAheadOfSchedule() string {
	ledger := p.plane.Ledger
	switch {
	case ledger.Chain.ID != "" && !ledger.Chain.HasBase:
		return "the continuous backup needs a snapshot to follow"
	case cmp.Or(ledger.ScheduledKeys, 1) != p.plane.Keyring.Active() && p.atRest:
		return "the keys have changed"
	}
	return ""
}
