package engine

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

const (
	// leaseInterval is the least time between two reads of a Lease.
	leaseInterval = 400 * time.Millisecond
	// renewalGap is longer than a leader lets pass between two renewals, which is 2 s.
	renewalGap = 2500 * time.Millisecond
)

// leaseWatch follows a part's leader election while the part rolls. A Lease does not say which
// instance holds it, so the watch reasons from which instances exist.
type leaseWatch struct {
	lease  *coordinationv1.Lease
	readAt time.Time
	// renewedAt is when the Lease was last seen to change.
	renewedAt time.Time
	// suspects are the instances that existed when the holder was first seen. It is one of them, or has ended.
	suspects []string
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

// watchLeases reads the Leases of the parts that are rolling. At rest it makes no request.
func (p *pass) watchLeases(ctx context.Context) {
	p.observed.Leases = map[plan.Part]plan.Lease{}
	for _, part := range plan.KubernetesParts {
		target, instances, w := p.desired.Parts[part], p.observed.Instances(part), p.leases[part]
		current := !slices.ContainsFunc(instances, func(i plan.Instance) bool { return i.Revision != target.Revision })
		// After a rollback there is nothing to prove, but the crashed leader's Lease is still to be released.
		over := target.Proven && current && (w == nil || w.heldFor() > 0 || w.awaited(p.now) > time.Minute)
		server := p.readyServer()
		if !target.MustLead || over || server == "" || p.active == nil {
			delete(p.leases, part)
			continue
		}
		if w == nil {
			w = &leaseWatch{lease: &coordinationv1.Lease{}}
			p.leases[part] = w
		}
		if !current || w.revision != target.Revision {
			w.revision, w.firstRenewal, w.currentSince = target.Revision, time.Time{}, time.Time{}
		}
		if p.now.Sub(w.readAt) >= leaseInterval {
			lease, err := p.active.Lease(ctx, server, component.Lease(p.plane.Spec, part))
			w.record(lease, err, p.plane.Of(part), current && p.observed.AnyReady(part), p.now)
		}
		p.observed.Leases[part] = plan.Lease{
			HeldFor: w.heldFor(), Orphaned: w.orphaned(p.plane), Awaited: w.awaited(p.now),
		}
	}
}

func (w *leaseWatch) record(lease *coordinationv1.Lease, err error, all []state.Instance, current bool, now time.Time) {
	if apierrors.IsNotFound(err) {
		lease, err = &coordinationv1.Lease{}, nil
	}
	if err != nil {
		// Time in which the API does not answer is not held against the new instances.
		w.currentSince = time.Time{}
		return
	}
	if holderOf(lease) != holderOf(w.lease) {
		w.suspects, w.firstRenewal = nil, time.Time{}
		for _, i := range all {
			w.suspects = append(w.suspects, i.Name)
		}
	}
	if !renewalOf(lease).Equal(renewalOf(w.lease)) {
		w.renewedAt = now
	}
	w.lease, w.readAt = lease, now
	if current && w.currentSince.IsZero() {
		w.currentSince = now
	}
	if current && w.firstRenewal.IsZero() && holderOf(lease) != "" {
		w.firstRenewal = renewalOf(lease)
	}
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

// orphaned also wants the renewals to have stopped, because a pod on a lost node may outlive its record.
func (w *leaseWatch) orphaned(plane *state.Plane) bool {
	exists := func(name string) bool { return plane.Find(name) != nil }
	silent := w.readAt.Sub(w.renewedAt) > renewalGap
	return holderOf(w.lease) != "" && silent && !slices.ContainsFunc(w.suspects, exists)
}

func (p *pass) releaseLease(ctx context.Context, part plan.Part) error {
	w := p.leases[part]
	err := p.active.ReleaseLease(ctx, p.readyServer(), w.lease)
	// Whatever came of it, the Lease is judged afresh. If it was not released, it expires by itself.
	w.lease = &coordinationv1.Lease{}
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}
