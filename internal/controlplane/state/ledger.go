package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	etcdversion "go.etcd.io/etcd/api/v3/version"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// Ledger is what a plane remembers of its versions, backups and recoveries, and could not observe again.
type Ledger struct {
	Lineage
	// Release is the last that every Kubernetes part has run.
	Release kubeversion.Release `json:"release,omitzero"`
	// Scheduled is the last scheduled backup.
	Scheduled v1alpha1.BackupStatus `json:"scheduled,omitzero"`
	// Extra is the last backup that was taken ahead of the schedule.
	Extra v1alpha1.BackupStatus `json:"extra,omitzero"`
	// ScheduledKeys is the generation of the keys in the later of those two.
	ScheduledKeys int `json:"scheduledKeys,omitempty"`
	// Chain is the unbroken series of writes that the continuous backup is saving.
	Chain Chain `json:"chain,omitzero"`
	// LastGap describes the last writes that it could not save.
	LastGap string `json:"lastGap,omitempty"`
	// Saved is the last backup before a change of version. That was to SavedFor, and the backup ended at SavedAt.
	Saved    v1alpha1.BackupStatus `json:"saved,omitzero"`
	SavedFor kubeversion.Release   `json:"savedFor,omitzero"`
	SavedAt  time.Time             `json:"savedAt,omitzero"`
	// HandledRecoverTokens has the last tokens of requests.recover, since an old document may be applied again.
	HandledRecoverTokens [8]string `json:"spent,omitzero"`
	// Recovery describes the last recovery.
	Recovery string `json:"recovery,omitempty"`
	// FirstRevision is the revision at which the last restored or recovered cluster began.
	FirstRevision int64 `json:"firstRevision,omitempty"`
}

// Lineage is the part of the ledger that goes with the data, into a backup and out of it.
type Lineage struct {
	// HighestMinor is the highest minor version as which an API server has been ready.
	HighestMinor int `json:"highestMinor,omitempty"`
	// PreUpgradeBackup is the location of the backup from before that.
	PreUpgradeBackup string `json:"wayBack,omitempty"`
	// Unemulated is the last version that was rolled out with no emulation.
	Unemulated string `json:"unemulated,omitempty"`
	// EtcdMinor is the highest minor version of etcd 3 that may have written the data.
	EtcdMinor int `json:"etcdMinor,omitempty"`
	// Founded is when the cluster was empty. It is zero if that is not known.
	Founded time.Time `json:"founded,omitzero"`
	// NewKeysSince is when the last API server with an old CA or token key was gone. Older pods may depend on those.
	NewKeysSince time.Time `json:"newKeysSince,omitzero"`
}

// Chain identifies a series of files that together have every write from a revision on.
type Chain struct {
	ID string `json:"id"`
	// For identifies the etcd cluster, the destination and the recipients. If any changes, a new chain begins.
	For string `json:"for"`
	// After is the revision that its first write follows, which was reached at Begun.
	After int64     `json:"after"`
	Begun time.Time `json:"begun"`
	// HasBase is true once a snapshot has been saved that its writes can be applied to.
	HasBase bool `json:"hasBase,omitempty"`
}

var ownEtcdMinor = kubeversion.MinorOf(etcdversion.Version)

// CheckEtcd says why this build's etcd may not open the data.
func (l Lineage) CheckEtcd() error {
	if l.EtcdMinor == 0 || l.EtcdMinor == ownEtcdMinor || l.EtcdMinor == ownEtcdMinor-1 {
		return nil
	}
	return fmt.Errorf("the data is from etcd 3.%d, and this Garboard has 3.%d; "+
		"use a Garboard with the same minor version or the next; nothing was changed", l.EtcdMinor, ownEtcdMinor)
}

// Versions is what the plane has run so far.
func (l *Ledger) Versions() kubeversion.History {
	return kubeversion.History{RolledOut: l.Release, HighestMinor: l.HighestMinor}
}

// Learn adds what has been observed.
func (l *Ledger) Learn(s v1alpha1.ControlPlaneSpec, o plan.Observed) {
	l.EtcdMinor = max(l.EtcdMinor, ownEtcdMinor)
	// A change that was taken back needs a new backup when it is tried again.
	if kubeversion.Of(s) != l.SavedFor {
		l.SavedAt = time.Time{}
	}
	// A request to recover that finds a quorum is dropped, or it would fire at some later loss.
	if o.Quorum() {
		l.markHandled(s.Requests.Recover)
	}
	for _, server := range o.Instances(plan.APIServer) {
		// An API server writes from its start, whether or not it has clients.
		hasRun := server.EverReady || server.Passing
		if !hasRun || server.Release.Minor() <= l.HighestMinor {
			continue
		}
		l.HighestMinor, l.PreUpgradeBackup = server.Release.Minor(), ""
		if l.SavedFor == server.Release {
			l.PreUpgradeBackup = l.Saved.Location
		}
	}
	releases := map[kubeversion.Release]bool{}
	for _, part := range plan.KubernetesParts {
		for _, i := range o.Instances(part) {
			releases[i.Release] = true
		}
	}
	if o.AnyReady(plan.APIServer) && len(releases) == 1 {
		l.Release = o.Instances(plan.APIServer)[0].Release
	}
	if l.Release.Emulated == "" {
		l.Unemulated = cmp.Or(l.Release.Version, l.Unemulated)
	}
}

// RecoverAsked says whether a token of requests.recover has yet to be handled.
func (l *Ledger) RecoverAsked(token string) bool {
	return token != "" && !slices.Contains(l.HandledRecoverTokens[:], token)
}

func (l *Ledger) markHandled(token string) {
	if l.RecoverAsked(token) {
		copy(l.HandledRecoverTokens[1:], l.HandledRecoverTokens[:])
		l.HandledRecoverTokens[0] = token
	}
}

// RecordRecovery notes that etcd is rebuilt from a survivor, at the request of a token.
func (l *Ledger) RecordRecovery(token string, survivor plan.Member, now time.Time) {
	l.markHandled(token)
	l.FirstRevision = survivor.Database.Revision + control.RevisionBump
	l.Recovery = fmt.Sprintf("etcd was rebuilt from %s at %s; %s",
		survivor.Name, now.UTC().Format(time.RFC3339), survivor.MayLack())
}

// LastBackup is the latest of any kind, or nil.
func (l *Ledger) LastBackup() *v1alpha1.BackupStatus {
	last := slices.MaxFunc([]v1alpha1.BackupStatus{l.Scheduled, l.Extra, l.Saved},
		func(a, b v1alpha1.BackupStatus) int { return a.Time.Compare(b.Time.Time) })
	if last.Location == "" {
		return nil
	}
	return &last
}

// ForNodes returns the spec with the version for kube-proxy and kubeadm, which may not exceed the one in effect.
func (l *Ledger) ForNodes(s v1alpha1.ControlPlaneSpec) v1alpha1.ControlPlaneSpec {
	switch {
	case s.EmulatedVersion == "":
	case kubeversion.MinorOf(l.Unemulated) == kubeversion.MinorOf(s.EmulatedVersion):
		s.Version = l.Unemulated
	default:
		s.Version = s.EmulatedVersion + ".0"
	}
	return s
}

// ForBackup returns the spec with the release that fits the data now, in place of one that is only wanted.
func (l *Ledger) ForBackup(s v1alpha1.ControlPlaneSpec) v1alpha1.ControlPlaneSpec {
	if l.Release.Version != "" && l.Release.Minor() >= l.HighestMinor {
		s.Version, s.EmulatedVersion = l.Release.Version, l.Release.Emulated
	}
	s.Requests, s.Paused, s.Sleeping, s.RestoreFrom = v1alpha1.Requests{}, false, false, nil
	return s
}
