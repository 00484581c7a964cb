package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

const (
	// leaseInterval is the least time between two reads of a Lease.
	leaseInterval = 200 * time.Millisecond
	// usualRenewal is how often a leader renews by Kubernetes' default.
	usualRenewal = 2 * time.Second
	// doubtLimit is longer than a Lease takes to expire.
	doubtLimit = 20 * time.Second
)

// leaseWatch follows a part's leader election while the part changes. A Lease does not say which
// instance holds it, so the watch reasons from which processes or pods exist. It knows them by their run IDs.
type leaseWatch struct {
	lease  *coordinationv1.Lease
	readAt time.Time
	// present are the runs that existed at that read.
	present []string
	// suspects are the runs that may be the holder. If it is none of them, it has ended.
	suspects []string
	// unsure means that the holder may outlive its pod, or that a release has failed. The Lease is left to expire.
	unsure bool
	// doubtSince is when the holder was first thought to have ended, with no renewal since.
	doubtSince time.Time
	// renewedAt is when the Lease was last seen to change, and renewal the time between the holder's last two.
	renewedAt time.Time
	renewal   time.Duration

	// firstRenewal is the holder's first that was seen while all instances were current.
	firstRenewal time.Time
	// currentSince is when all instances were first seen to be current and ready.
	currentSince time.Time
	revision     string
}

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

func renewalOf(lease *coordinationv1.Lease) time.Time {
	if lease.Spec.RenewTime == nil {
		return time.Time{}
	}
	return lease.Spec.RenewTime.Time
}

// watchLeases reads the Leases of the parts that are changing. At rest it makes no request.
func (p *pass) watchLeases(ctx context.Context) {
	p.observed.Leases = map[plan.Part]plan.Lease{}
	for _, part := range plan.KubernetesParts {
		if !component.Of(part).Elected || p.active == nil || !p.leaseMatters(part) {
			delete(p.leases, part)
			continue
		}
		if p.leases[part] == nil {
			p.leases[part] = &leaseWatch{lease: &coordinationv1.Lease{}}
		}
		if server := p.readyServer(); server != "" {
			p.observed.Leases[part] = p.watchLease(ctx, server, part)
		} else {
			p.leases[part].currentSince = time.Time{}
		}
	}
}

func (p *pass) leaseMatters(part plan.Part) bool {
	target, instances := p.desired.Parts[part], p.observed.Instances(part)
	changing := len(instances) != target.Replicas ||
		slices.ContainsFunc(instances, func(i plan.Instance) bool { return !i.Ready || i.Revision != target.Revision })
	w := p.leases[part]
	return changing || target.MustLead && !target.Proven || w != nil && w.inDoubt(p.presentRuns(part), p.now)
}

func (p *pass) presentRuns(part plan.Part) []string {
	var present []string
	for _, i := range p.plane.Of(part) {
		// A pod's record outlasts its process by seconds. Its Lease is released only if the renewals stop too.
		ended := !p.desired.OneMachine && p.closedForGood(i.Name)
		if id := p.runs[i.Name].ID; id != "" && !ended {
			present = append(present, id)
		}
	}
	return present
}

func (p *pass) watchLease(ctx context.Context, server string, part plan.Part) plan.Lease {
	w, target, instances := p.leases[part], p.desired.Parts[part], p.observed.Instances(part)
	current := !slices.ContainsFunc(instances, func(i plan.Instance) bool { return i.Revision != target.Revision })
	if !current || w.revision != target.Revision {
		w.revision, w.firstRenewal, w.currentSince = target.Revision, time.Time{}, time.Time{}
	}
	present := p.presentRuns(part)
	if p.now.Sub(w.readAt) >= leaseInterval || !slices.Equal(present, w.present) {
		lease, err := p.active.Lease(ctx, server, component.Lease(p.plane.Spec, part))
		if apierrors.IsNotFound(err) {
			lease, err = &coordinationv1.Lease{}, nil
		}
		if err != nil {
			// Time in which the API does not answer is not held against the new instances.
			w.currentSince = time.Time{}
			return plan.Lease{HeldFor: w.heldFor()}
		}
		w.record(lease, present, p.now)
		w.recordProof(current && p.observed.AnyReady(part), p.now)
	}
	w.unsure = w.unsure || slices.ContainsFunc(instances, func(i plan.Instance) bool {
		return p.runs[i.Name].NodeDown || i.StuckOnNode
	})
	unrivalled := target.Replicas == 1 && len(instances) == 1 && instances[0].Ready
	return plan.Lease{
		Holder: p.holderAmong(instances, w.lease), HeldFor: w.heldFor(), Awaited: w.awaited(p.now),
		InDoubt: w.inDoubt(present, p.now), Orphaned: w.orphaned(p.desired.OneMachine, unrivalled),
	}
}

// holderAmong goes by the holder's identity, which begins with its hostname. It is empty if that names no instance.
func (p *pass) holderAmong(instances []plan.Instance, lease *coordinationv1.Lease) string {
	hostname, _, _ := strings.Cut(holderOf(lease), "_")
	for _, i := range instances {
		if hostname != "" && p.runs[i.Name].Hostname == hostname {
			return i.Name
		}
	}
	return ""
}

func (w *leaseWatch) record(lease *coordinationv1.Lease, present []string, now time.Time) {
	switch {
	case holderOf(lease) != holderOf(w.lease):
		w.suspects, w.unsure, w.doubtSince = present, false, time.Time{}
		w.renewedAt, w.renewal, w.firstRenewal = now, 0, time.Time{}
	case !renewalOf(lease).Equal(renewalOf(w.lease)):
		// The holder was alive after the last read, so it is none of those that had ended by then.
		w.suspects, w.doubtSince = common(w.suspects, w.present), time.Time{}
		w.renewedAt, w.renewal = now, renewalOf(lease).Sub(renewalOf(w.lease))
		w.unsure = w.unsure || len(w.suspects) == 0
	}
	w.lease, w.present, w.readAt = lease, present, now
	if w.mayHaveEnded(present) {
		w.doubtSince = cmp.Or(w.doubtSince, now)
	}
}

// recordProof notes since when the new instances have had their chance to lead.
func (w *leaseWatch) recordProof(current bool, now time.Time) {
	if !current {
		return
	}
	w.currentSince = cmp.Or(w.currentSince, now)
	if w.firstRenewal.IsZero() && holderOf(w.lease) != "" {
		w.firstRenewal = renewalOf(w.lease)
	}
}

func common(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(id string) bool { return !slices.Contains(b, id) })
}

// heldFor compares two times of the holder's own clock.
func (w *leaseWatch) heldFor() time.Duration {
	if w.firstRenewal.IsZero() {
		return 0
	}
	return renewalOf(w.lease).Sub(w.firstRenewal)
}

func (w *leaseWatch) awaited(now time.Time) time.Duration {
	if w.currentSince.IsZero() {
		return 0
	}
	return now.Sub(w.currentSince)
}

func (w *leaseWatch) mayHaveEnded(present []string) bool {
	left := len(common(w.suspects, present))
	return holderOf(w.lease) != "" && (left == 0 || left < len(w.suspects))
}

func (w *leaseWatch) inDoubt(present []string, now time.Time) bool {
	return !w.unsure && w.mayHaveEnded(present) && now.Sub(cmp.Or(w.doubtSince, now)) < doubtLimit
}

// orphaned says whether releasing the Lease cannot make two instances lead at once. A part is
// unrivalled if it has one instance, and is to have no other.
func (w *leaseWatch) orphaned(endsAreCertain, unrivalled bool) bool {
	if w.unsure || !w.mayHaveEnded(w.present) {
		return false
	}
	silent := w.readAt.Sub(w.renewedAt) > cmp.Or(w.renewal, usualRenewal)*3/2
	if len(common(w.suspects, w.present)) == 0 {
		// A pod that someone has deleted by force may still run.
		return endsAreCertain || silent
	}
	// If the one that is left is the holder after all, nobody else is there to take over.
	return unrivalled && silent
}

func (p *pass) releaseLease(ctx context.Context, part plan.Part) error {
	w := p.leases[part]
	err := p.active.ReleaseLease(ctx, p.readyServer(), w.lease)
	w.readAt = time.Time{}
	if apierrors.IsConflict(err) {
		return nil
	}
	w.unsure = err != nil
	return err
}
