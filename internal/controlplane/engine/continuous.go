package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/plaintext"
)

// The reasons that the continuous backup gives.
const (
	ReasonStartingBackup = "StartingContinuousBackup"
	ReasonBackupBehind   = "BackupBehind"
)

const (
	// riskStep is what the status rounds the time at risk to, so that it holds still while all is well.
	riskStep = 10 * time.Second
	// behindLimit is how much may be at risk before the plane is Degraded.
	behindLimit = time.Minute
)

// continuousBackup runs the follower of a plane's chain.
type continuousBackup struct {
	follower *backup.Follower
	// destination is the one that the follower was given.
	destination state.BackupDestination
	cancel      context.CancelFunc
}

func (c *continuousBackup) stop() {
	if c.follower != nil {
		c.cancel()
	}
	*c = continuousBackup{}
}

// progressOf is zero unless the follower is that of the chain.
func (c *continuousBackup) progressOf(chain state.Chain) backup.Progress {
	if c.follower == nil || c.follower.Chain.ID != chain.ID {
		return backup.Progress{}
	}
	return c.follower.Progress()
}

// learnChain begins a chain where there is none that can go on.
func (p *pass) learnChain() {
	wanted, ledger := p.plane.Spec.Backup, &p.plane.Ledger
	if !wanted.Continuous {
		ledger.Chain, ledger.LastGap = state.Chain{}, ""
		return
	}
	sum := sha256.Sum256(fmt.Append(nil, p.plane.ClusterID, wanted.To, wanted.S3.Endpoint, wanted.Recipients.List()))
	purpose, progress := hex.EncodeToString(sum[:6]), p.continuous.progressOf(ledger.Chain)
	sources := p.observed.BackupSources()
	if ledger.Chain.For == purpose && !progress.Broken || len(sources) == 0 || !sources[0].InSync {
		return
	}
	chain := state.Chain{ID: state.NewUID()[:6], For: purpose, After: sources[0].Database.Revision, Begun: p.now.UTC()}
	if progress.Broken {
		ledger.LastGap = fmt.Sprintf("the writes after %s were not saved until %s, because etcd no longer had them",
			progress.Saved, chain.Begun.Format(time.RFC3339))
	}
	ledger.Chain = chain
}

// followChain runs the follower of a chain that has been stored, and tells it of the plane. That comes
// before any step, so before any instance starts with new keys.
func (p *pass) followChain() {
	c, chain, destination := &p.continuous, p.plane.Ledger.Chain, state.DestinationOf(p.plane.Spec)
	if c.follower != nil && (c.follower.Chain.ID != chain.ID || c.destination != destination) {
		c.stop()
	}
	if chain.ID == "" || p.active == nil {
		return
	}
	var members []backup.ReadChanges
	for _, m := range p.observed.BackupSources() {
		if etcd, address := p.active, p.runs[m.Name].Probe; m.InSync {
			members = append(members, func(ctx context.Context, after int64) (control.Changes, error) {
				return etcd.Changes(ctx, address, after)
			})
		}
	}
	source := backup.SourceOf(p.Ref, p.plane, p.active.bundle)
	if c.follower != nil {
		c.follower.Tell(source, members)
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	follower := &backup.Follower{Chain: chain, Store: p.Platform.Backups(p.plane)}
	follower.Tell(source, members)
	*c = continuousBackup{follower: follower, destination: destination, cancel: cancel}
	p.Go(func() { follower.Run(ctx) })
}

// atRisk is how far back the writes reach that could not be restored. known is false without a follower.
func (p *pass) atRisk() (_ time.Duration, known bool) {
	ledger := p.plane.Ledger
	saved := p.continuous.progressOf(ledger.Chain).Saved.Time
	if !ledger.Chain.HasBase {
		saved = cmp.Or(ptr.Deref(ledger.LastBackup(), v1alpha1.BackupStatus{}).Time.Time, ledger.Founded,
			ledger.Chain.Begun)
	}
	return max(0, p.now.Sub(saved)), !saved.IsZero() && ledger.Chain.ID != "" && !p.plane.Spec.Sleeping
}

func (p *pass) continuousStatus() *v1alpha1.ContinuousBackupStatus {
	risk, known := p.atRisk()
	if p.observed.Backups.AtRisk = risk; !known {
		return nil
	}
	return &v1alpha1.ContinuousBackupStatus{
		AtRiskSeconds: int64((risk.Truncate(riskStep) + riskStep).Seconds()), LastGap: p.plane.Ledger.LastGap,
	}
}

func (p *pass) continuousNotices() []platform.Notice {
	chain := p.plane.Ledger.Chain
	progress := p.continuous.progressOf(chain)
	risk, known := p.atRisk()
	notice := platform.Notice{Effect: platform.Degrades, Reason: ReasonBackupBehind}
	switch {
	case !p.plane.Spec.Backup.Continuous || p.plane.Spec.Sleeping || p.observed.Backups.Failure != "":
		return nil
	case !chain.HasBase || !known && progress.Err == nil:
		notice = platform.Notice{Effect: platform.Delays, Reason: ReasonStartingBackup}
		notice.Message = "waiting for the continuous backup to begin"
	case known && risk < behindLimit || !p.observed.Quorum():
		return nil
	case progress.Err != nil:
		notice.Message = "the continuous backup is behind: " + plaintext.Note(progress.Err.Error())
	default:
		notice.Message = "the continuous backup is behind"
	}
	return []platform.Notice{notice}
}
