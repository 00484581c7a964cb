// Package plan decides the next step of a control plane. It does no I/O and remembers nothing:
// each step follows from what is desired and what is observed, so a controller may die between any two.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"time"
)

// Next returns the one step to take now.
func Next(d Desired, o Observed, now time.Time) Step {
	p := planner{Desired: d, Observed: o, now: now}
	restore := p.restore()
	if restore.Acts() || p.Restore.Offline || p.Restore.Needed {
		return restore
	}
	if d.Sleeps(o) {
		if step := p.sleep(); step != asleep || restore == done {
			return step
		}
		return restore
	}
	if step := p.replaceExpiredCA(); step != done && restore == done {
		return step
	}
	if step := p.repair(); step != done {
		return step
	}
	// A plane that is about to be replaced is kept running, and is not changed.
	if restore != done {
		return restore
	}
	if p.backupDue() {
		why := cmp.Or(o.Backups.Why, "scheduled for "+o.Backups.Due.UTC().Format("15:04 MST"))
		return Step{Action: BackUp, Reason: Scheduled, Message: why}
	}
	step := firstNeeded(p.cancelRelocation, p.forceRotation, p.change, p.relocate, p.rotate)
	if d.Paused && step.Acts() {
		return halt(Paused, "the control plane is paused; the next step would be to "+step.String())
	}
	return step
}

type planner struct {
	Desired
	Observed
	now time.Time
}

func (p planner) change() Step {
	if !p.Formed {
		return p.bootstrap()
	}
	// Gateways go first, so that the restarts of the other parts end the connections to the old ones.
	for _, gateway := range p.Instances(Gateway) {
		if gateway.Ready && p.misconfigured(gateway) {
			return gateway.step(HandOver, Rolling, "its build of Garboard or its CAs are outdated")
		}
	}
	etcd := p.awaitRoom(p.etcd())
	if !p.Quorum() || etcd.Acts() {
		return etcd
	}
	if etcd.Action == Wait && !etcd.heldUp() {
		return p.overlap(etcd, p.kubernetes())
	}
	if (etcd.Reason == NoRoom || etcd.Reason == WaitingForNode) && len(p.WithRole(Voter)) == 1 {
		p.Desired = p.withOneOfEach()
	}
	// etcd still serves while its change is held up, so the other parts go on.
	kubernetes := p.kubernetes()
	if etcd.heldUp() && !kubernetes.Acts() {
		return etcd
	}
	return kubernetes
}

// overlap returns the first of some other steps that need not wait for a resize, or else the wait.
func (p planner) overlap(waiting Step, others ...Step) Step {
	if waiting.Reason != ScalingUp && waiting.Reason != ScalingDown {
		return waiting
	}
	for _, step := range where(others, Step.Acts) {
		// A start takes seconds of CPU. On one machine, two at once stall the requests that are being served.
		if step.Reason == ScalingDown || step.Reason == ScalingUp && !p.OneMachine {
			return step
		}
	}
	return waiting
}

// withOneOfEach keeps the other parts single while etcd cannot grow.
func (d Desired) withOneOfEach() Desired {
	d.Parts = maps.Clone(d.Parts)
	for _, part := range KubernetesParts {
		target := d.Parts[part]
		target.Replicas = 1
		d.Parts[part] = target
	}
	return d
}

// outdated says whether an instance is to be replaced. An instance on a cordoned node is replaced
// only if it is the only one, because one of several can simply be evicted.
func (p planner) outdated(i Instance) bool {
	return p.misconfigured(i) || isRelocating(i) || i.Cordoned && p.Parts[i.Part].Replicas == 1
}

func (p planner) misconfigured(i Instance) bool {
	return i.Revision != p.Parts[i.Part].Revision || p.passed(i.Renew)
}

func (p planner) passed(moment time.Time) bool { return !moment.IsZero() && p.now.After(moment) }

func (p planner) whyOutdated(i Instance) string {
	switch {
	case p.passed(i.Renew):
		return "its certificates are due for renewal"
	case p.misconfigured(i):
		return "it is outdated"
	case isRelocating(i):
		return i.Relocating.Why
	}
	return "its node is cordoned"
}

// awaitReady waits for an instance, or halts when it is plain that waiting will not help.
func (p planner) awaitReady(i Instance, reason Reason, state string) Step {
	switch {
	case i.Pending:
		return i.step(Wait, Pending, withProblem("waiting for "+i.Name+" to start", i))
	case i.Failures >= MaxStartFailures && i.DiskFull:
		return i.step(Halt, DiskFull, withProblem(i.Name+" cannot start until space is freed on its disk", i))
	case i.Failures >= MaxStartFailures:
		return i.step(Halt, CannotStart, withProblem(i.Name+" cannot start", i))
	case i.Withheld && i.Passing:
		return i.step(Wait, reason, "waiting for "+i.Name+" to fill its watch caches")
	case i.Phase == Running && p.now.Sub(i.Since) > readyLimit && !i.ReadySinceStart:
		return i.step(Halt, NotReady, withProblem(fmt.Sprintf("%s is not %s after %s", i.Name, state, readyLimit), i))
	}
	return i.step(Wait, reason, fmt.Sprintf("waiting for %s to be %s", i.Name, state))
}

func withProblem(message string, i Instance) string {
	if i.Problem == "" {
		return message
	}
	return message + ": " + i.Problem
}
