package engine

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// report writes what the pass has found into the document's status.
func (p *pass) report(document *v1alpha1.ControlPlane, found findings) {
	o, ledger, status := p.observed, &p.plane.Ledger, &document.Status
	status.ObservedGeneration = document.Generation
	status.Endpoint = p.plane.URL()
	status.AvailabilityPolicy = p.plane.Spec.AvailabilityPolicy
	status.Version, status.EmulatedVersion = ledger.Release.Version, ledger.Release.Emulated
	status.HighestVersion = kubeversion.MinorVersion(ledger.HighestMinor)
	status.LastBackup, status.LastRecovery = ledger.LastBackup(), ledger.Recovery
	status.Requests = cmp.Or(p.plane.DoneRequests, status.Requests)
	status.CertificatesExpire, status.Tunnel = firstExpiry(o), p.tunnelStatus(status.Tunnel)
	status.Keys, status.ContinuousBackup = p.keysStatus(status.Keys), p.continuousStatus()

	voters := o.WithRole(plan.Voter)
	ready := slices.DeleteFunc(slices.Clone(voters), func(m plan.Member) bool { return !m.Ready })
	status.Voters = fmt.Sprintf("%d/%d", len(ready), len(voters))
	status.Members = memberStatuses(o, found.step)
	status.APIServers = instanceStatuses(o, plan.APIServer)
	status.ControllerManagers = instanceStatuses(o, plan.ControllerManager)
	status.Schedulers = instanceStatuses(o, plan.Scheduler)
	status.Gateways = instanceStatuses(o, plan.Gateway)

	found.sleeping = p.desired.Sleeps(o)
	status.Warnings = p.warnings()
	for _, notice := range found.notices {
		if notice.Effect == platform.Warns {
			status.Warnings = append(status.Warnings, notice.Message)
		}
	}
	availability(o, found).set(document, v1alpha1.Available, p.now)
	found.progress().set(document, v1alpha1.Progressing, p.now)
	p.degradation(found).set(document, v1alpha1.Degraded, p.now)
}

// warnings name what the user should change, although the plane works.
func (p *pass) warnings() []string {
	warnings := append(p.backupWarnings(), p.keyWarnings()...)
	if warning := p.desired.Release.Warning(); warning != "" {
		warnings = append(warnings, warning)
	}
	if err := spec.CheckFamily(p.plane.Spec.Networking, p.plane.Endpoint.Resolved); err != nil {
		warnings = append(warnings, err.Error())
	}
	for _, part := range plan.Relocatable {
		for _, i := range p.observed.All(part) {
			if why := p.whyNotRelocated(i); why != "" {
				warnings = append(warnings, i.Name+" should be replaced, since "+i.Misplaced.Why+"; "+why)
				// The peer that it shares a zone with would only repeat this.
				break
			}
		}
	}
	return warnings
}

// whyNotRelocated is empty for an instance that is where it should be, or is about to be replaced.
func (p *pass) whyNotRelocated(i plan.Instance) string {
	switch resume := p.observed.RelocationsResume; {
	case i.Misplaced == nil || i.Relocating != nil:
	case i.Misplaced.Obstacle != "":
		return i.Misplaced.Obstacle
	case p.desired.Paused:
		return "the plane is paused"
	case p.now.Before(resume):
		return fmt.Sprintf("the next try is at %s; the last was cancelled because %s",
			resume.UTC().Format("15:04 MST"), p.plane.CancelledRelocation.Why)
	}
	return ""
}

func problem(i plan.Instance) string {
	switch {
	case i.Ready:
		return ""
	case i.Phase == plan.Stopping:
		return "it is stopping"
	case i.Phase == plan.Running:
		return cmp.Or(i.Problem, "it is starting")
	}
	return cmp.Or(i.Problem, "it is not running")
}

func firstExpiry(o plan.Observed) (first *metav1.Time) {
	all := slices.Clone(o.Servers)
	for _, m := range o.Members {
		all = append(all, m.Instance)
	}
	for _, i := range all {
		if !i.Expires.IsZero() && (first == nil || i.Expires.Before(first.Time)) {
			first = &metav1.Time{Time: i.Expires}
		}
	}
	return first
}

func instanceStatus(i plan.Instance) v1alpha1.InstanceStatus {
	return v1alpha1.InstanceStatus{
		Name: i.Name, Version: i.Release.Version, Ready: i.Ready, PID: i.Place.PID, Node: i.Place.Node,
		Zone:    i.Place.Zone,
		Address: i.Place.Address, Message: problem(i),
	}
}

func instanceStatuses(o plan.Observed, part plan.Part) []v1alpha1.InstanceStatus {
	var statuses []v1alpha1.InstanceStatus
	for _, i := range o.Instances(part) {
		statuses = append(statuses, instanceStatus(i))
	}
	return statuses
}

func memberStatuses(o plan.Observed, step plan.Step) []v1alpha1.MemberStatus {
	var statuses []v1alpha1.MemberStatus
	for _, m := range o.WithRole(plan.Candidate, plan.Learner, plan.Voter) {
		status := v1alpha1.MemberStatus{InstanceStatus: instanceStatus(m.Instance), Role: v1alpha1.Follower}
		switch {
		case m.Role != plan.Voter:
			status.Role = v1alpha1.Learner
		case m.Leader:
			status.Role = v1alpha1.Leader
		}
		if step.Reason == plan.QuorumLost && m.Survives() && !m.Database.LowDiskSpace {
			status.Revision = m.Database.Revision
		}
		if m.DataLost {
			status.Message = "it has lost its data"
		}
		statuses = append(statuses, status)
	}
	return statuses
}
