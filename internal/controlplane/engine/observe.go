package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// observe asks every instance how it is. It adds to the state, in memory, what must outlast this engine.
func (p *pass) observe(ctx context.Context) error {
	began := p.Now()
	probes, err := p.probeAll(ctx)
	if err != nil {
		return err
	}
	p.now = p.Now()
	p.heldUp = p.now.Sub(began) > p.probeLimitOf(plan.Etcd)*5/4
	membership, err := p.currentMembership(probes)
	if err != nil {
		return err
	}
	p.plane.ClusterID = membership.ClusterID
	o := plan.Observed{Formed: p.plane.ClusterID != "", Alarm: membership.Alarm, Backups: p.collectBackup()}
	o.Comparison = p.collectComparison()

	var ours []etcdadmin.Subject
	for at := range p.plane.Instances {
		i := &p.plane.Instances[at]
		seen := p.see(i, probes[at])
		if i.Part != plan.Etcd {
			seen.Release = kubeversion.Of(p.plane.Revisions[i.Revision])
			seen.ShutdownDelay = p.plane.Revisions[i.Revision].APIServer.ShutdownDelay.Or(0)
			o.Servers = append(o.Servers, seen)
			continue
		}
		p.recordMember(i, probes[at].Member, membership)
		member := DescribeMember(*i, seen, probes[at].Member)
		member.DataLost = member.DataLost || i.HasData && p.runs[i.Name].DataLost
		switch {
		case i.Role != plan.Staged:
			o.Members, ours = append(o.Members, member), append(ours, p.subject(*i))
		case p.plane.Restore != nil && p.plane.Restore.Member == i.Name:
			o.Restore.Member = member
		default:
			o.Restore.Abandoned = append(o.Restore.Abandoned, seen)
		}
	}
	o.UnknownMembers = membership.Unknown(ours)
	o.FreeSlots, o.CapacityReason = p.Platform.Capacity(p.plane)
	if !p.roomLackedSince.IsZero() {
		o.RoomLackedFor = p.now.Sub(p.roomLackedSince)
	}
	o.RelocationsResume = p.plane.CancelledRelocation.At.Add(plan.RelocationPause)
	p.observed = o
	p.ownCA, p.ownCAErr = p.Store.OwnCA(ctx, p.plane.Spec)
	p.learn()
	return nil
}

// learn updates the state from the observation, and adds to the observation what only the state knows.
func (p *pass) learn() {
	o, plane := &p.observed, p.plane
	maps.DeleteFunc(p.histories, func(name string, _ *history) bool { return plane.Find(name) == nil })
	p.noteTrouble()
	p.settleDispute()
	o.Restore.Needed = plane.NeedsRestore
	if restore := plane.Restore; restore != nil {
		o.Restore.Pending, o.Restore.Expires = true, restore.Expires
		o.Restore.Offline = restore.Offline || p.active == nil
	}
	if p.active != nil {
		plane.Ledger.Learn(plane.Spec, withoutLeftovers(*o))
	}
	o.EverPublished, o.Versions = plane.Published != "", plane.Ledger.Versions()
	o.Backups.SavedFor, o.Backups.SavedAt = plane.Ledger.SavedFor, plane.Ledger.SavedAt

	if quota := component.Quota(plane.Spec); quota > plane.Quota || o.FitsQuota(quota) {
		plane.Quota = quota
	}
	plane.LearnFormerNames()
	plane.LearnTunnelUse(p.agentsArrived())
	p.desired = Desired(p.Ref, plane, p.Platform)
	if p.active != nil {
		o.Keys = p.learnKeys()
		// Revision renders every object, which would take CPU from a new plane's first API server.
		o.PublishedCurrent = o.EverPublished && plane.Published == p.cluster().Revision()
	}
	if len(o.WithRole(plan.Voter)) >= p.desired.Parts[plan.Etcd].Replicas {
		plane.Replacing = ""
	}
	for at := range o.Members {
		p.offerFreshStart(&o.Members[at])
	}
}

// withoutLeftovers drops the servers of a cluster that has been given up. Their version says nothing of restored data.
func withoutLeftovers(o plan.Observed) plan.Observed {
	if !o.Formed {
		o.Servers = nil
	}
	return o
}

// probeAll answers in the order of the state's instances.
func (p *pass) probeAll(ctx context.Context) ([]Probe, error) {
	var staged *keySet
	if restore := p.plane.Restore; restore != nil {
		var err error
		if staged, err = p.keysOf(ctx, restore.KeyGeneration); err != nil {
			return nil, err
		}
	}
	probes := make([]Probe, len(p.plane.Instances))
	var asked sync.WaitGroup
	for at, i := range p.plane.Instances {
		keys := p.active
		if i.Role == plan.Staged {
			keys = staged
		}
		address := p.runs[i.Name].Probe
		// A survivor that is still stopping would answer for the cluster that it is to replace.
		oldFounder := i.Role == plan.Candidate && i.Seed != "" && i.StopAsked != nil
		switch {
		case p.closedForGood(i.Name):
			// Its pod's address is about to go away, and a probe would then hold up each pass.
			probes[at] = Probe{Closed: true}
		case p.runs[i.Name].Suspended && i.Part == plan.Gateway:
			// It cannot answer, and every request waits until this pass has replaced it.
			probes[at] = Unanswered(nil)
		case keys != nil && address.Host != "" && !oldFounder:
			asked.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, p.probeLimitOf(i.Part))
				defer cancel()
				probes[at] = probe(ctx, keys, i, address)
			})
		}
	}
	asked.Wait()
	return probes, nil
}

// probeLimitOf is longer for members whose spec gives them more time to catch up.
func (p *pass) probeLimitOf(part plan.Part) time.Duration {
	if part != plan.Etcd {
		return probeLimit
	}
	// The default of either platform gives the shortest limit.
	return component.Timing(p.plane.Spec.Etcd, 0).StatusLimit()
}

func (p *pass) closedForGood(name string) bool {
	h := p.histories[name]
	return h != nil && h.closedForGood && h.runID == p.runs[name].ID
}

func probe(ctx context.Context, connection Connection, i state.Instance, address control.Address) Probe {
	if i.Part != plan.Etcd {
		return connection.Probe(ctx, i.Part, address)
	}
	answer := probeMember(ctx, connection, address)
	// A pod's address may have passed to another member.
	if id := answer.Member.ID; id != 0 && i.MemberID != 0 && id != i.MemberID {
		return Unanswered(nil)
	}
	return answer
}

func (p *pass) currentMembership(probes []Probe) (etcdadmin.Membership, error) {
	var answers []control.Status
	for at, i := range p.plane.Instances {
		// A removed or staged member may be of another cluster.
		if i.Role != plan.Removed && i.Role != plan.Staged {
			answers = append(answers, probes[at].Member)
		}
	}
	membership, err := etcdadmin.CurrentMembership(answers, p.plane.ClusterID)
	if err != nil && p.plane.Restore != nil {
		return etcdadmin.Membership{ClusterID: p.plane.ClusterID}, nil
	}
	return membership, err
}

// see adds a look at an instance to its history and its record.
func (p *pass) see(i *state.Instance, answer Probe) plan.Instance {
	s := sighting{Instance: *i, run: p.runs[i.Name], probe: answer, now: p.now, lastTrouble: p.troubleBelow(i.Part)}
	s.delayed = s.silent() && p.explainsSilence(*i)
	h := p.histories[i.Name]
	if h == nil {
		h = newHistory(s)
		p.histories[i.Name] = h
	}
	h.update(s)
	seen := h.describe(s)
	if s.missedStop() {
		i.StopAsked = nil
	}
	seen.ReadyFor = h.readyFor(seen.Ready, p.now)
	i.EverReady = i.EverReady || seen.Ready
	seen.EverReady = i.EverReady
	return seen
}

// explainsSilence counts a lost quorum, since waiting requests can then take all of a program's attention.
func (p *pass) explainsSilence(i state.Instance) bool {
	awaitsEtcd := slices.Contains(plan.KubernetesParts, i.Part) && !p.observed.Quorum()
	return p.heldUp || awaitsEtcd || p.Platform.Busy(i)
}

// noteTrouble records which of the parts that others depend on have a fault now.
func (p *pass) noteTrouble() {
	o := p.observed
	if !o.Quorum() || o.Alarm != "" || slices.ContainsFunc(o.WithRole(plan.Voter), memberFaulty) {
		p.lastTrouble[plan.Etcd] = p.now
	}
	if !o.AnyReady(plan.APIServer) {
		p.lastTrouble[plan.APIServer] = p.now
	}
	for _, i := range o.Servers {
		if i.Faulty {
			p.lastTrouble[i.Part] = p.now
		}
	}
}

// troubleBelow is when a part that another depends on last had a fault.
func (p *pass) troubleBelow(part plan.Part) time.Time {
	if part == plan.Etcd || part == plan.Gateway {
		return time.Time{}
	}
	below := []time.Time{p.lastTrouble[plan.Etcd], p.lastTrouble[plan.Gateway]}
	if part != plan.APIServer {
		below = append(below, p.lastTrouble[plan.APIServer])
	}
	return slices.MaxFunc(below, time.Time.Compare)
}

func (p *pass) recordMember(i *state.Instance, answer control.Status, membership etcdadmin.Membership) {
	i.HasData = i.HasData || answer.ID != 0
	i.Node = cmp.Or(p.runs[i.Name].Place.Node, i.Node)
	if len(membership.Peers) == 0 || i.Role == plan.Staged || i.Role == plan.Removed {
		return
	}
	i.Role, i.MemberID = membership.Find(p.subject(*i))
	i.Seed = ""
	if i.Role == plan.Removed && i.Removal != nil && !i.Removal.Disposable && i.EverReady {
		p.plane.Replacing = i.Name + " was removed because " + i.Removal.Why
	}
}

func (p *pass) subject(member state.Instance) etcdadmin.Subject {
	return etcdadmin.Subject{Address: platform.PeerAddress(p.Platform, p.plane, member), ID: member.MemberID}
}

// DescribeMember joins a member's record, what is seen of its process, and its own answer if it gave one.
func DescribeMember(i state.Instance, seen plan.Instance, answer control.Status) plan.Member {
	m := plan.Member{
		Instance: seen, Role: i.Role, Joined: i.HasData, Outvoted: i.Outvoted,
		Disposable: i.Removal != nil && i.Removal.Disposable,
		InSync:     answer.InSync, Leader: answer.Leader && answer.InSync, LastInSync: answer.LastInSync,
		Traffic:  cmp.Or(plan.Traffic(answer.Traffic), plan.Serving),
		DataLost: answer.DataLost, LogDamaged: answer.LogDamaged,
		AwaitsSnapshot: answer.AwaitsSnapshot, ReceivingSnapshot: answer.ReceivingSnapshot,
		Database: plan.Database{
			Bytes: answer.DatabaseBytes, InUse: answer.DatabaseInUse, Quota: answer.Quota, Revision: answer.Revision,
			BeingRead: answer.BeingRead, LowDiskSpace: answer.LowDiskSpace, Defragmenting: answer.Defragmenting,
			Defragmented: answer.Defragmented, DefragmentedAt: answer.DefragmentedAt,
		},
	}
	if answer.Applied >= answer.Committed {
		m.Applied = answer.Applied
	}
	return m
}

// offerFreshStart shows a failed member as stopped if the spec has changed since it was started,
// perhaps to fix it. A platform that restarts it by itself would keep using the old spec.
func (p *pass) offerFreshStart(m *plan.Member) {
	run := p.runs[m.Name]
	outdated := m.Revision != p.desired.Parts[plan.Etcd].Revision || run.VolumeOutdated
	failed := m.Failures >= plan.MaxStartFailures && !m.DataLost && !m.LogDamaged && m.Applied == 0
	present := run.ID != "" && !run.NodeDown && (m.Phase == plan.Running || m.Phase == plan.Crashing)
	if run.Supervised && outdated && failed && present {
		m.Phase, m.Failures, m.StuckOnNode = plan.Stopped, 0, false
	}
}
