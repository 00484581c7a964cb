package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// compareLimit is enough to read the largest database from a slow disk.
const compareLimit = 10 * time.Minute

// comparer runs the comparisons that the planner asks for.
type comparer struct {
	task task[comparison]
	last plan.Comparison
	// These findings are applied to the state on every pass, since a pass may fail to save.
	outvoted []string
	dispute  plan.Dispute
}

type comparison struct {
	verdict control.Verdict
	err     error
}

// forget drops a comparison that no longer stands for the members.
func (c *comparer) forget() {
	c.task.stop()
	c.last, c.dispute = plan.Comparison{}, plan.Dispute{}
}

// compare hashes the members' data at the revision that one of them has just reached.
func compare(ctx context.Context, etcd Members, addresses map[string]control.Address) comparison {
	hashers := map[string]control.Hasher{}
	var revision int64
	for name, address := range addresses {
		hashers[name] = func(ctx context.Context, revision int64) (control.Hash, error) {
			return etcd.Hash(ctx, address, revision)
		}
		status, err := etcd.Status(ctx, address)
		if err != nil {
			return comparison{err: err}
		}
		revision = max(revision, status.Revision)
	}
	verdict, err := control.Compare(ctx, hashers, revision)
	return comparison{verdict: verdict, err: err}
}

func (p *pass) addressesOf(members []plan.Member) map[string]control.Address {
	addresses := map[string]control.Address{}
	for _, m := range members {
		addresses[m.Name] = p.runs[m.Name].Probe
	}
	return addresses
}

func (p *pass) startComparison() {
	etcd, addresses := p.active, p.addressesOf(p.observed.Comparable())
	p.comparer.task.start(p.Go, compareLimit, func(ctx context.Context) comparison {
		return compare(ctx, etcd, addresses)
	})
}

// record takes in a comparison that has ended.
func (c *comparer) record(result comparison, now time.Time) {
	if result.err != nil {
		c.last = plan.Comparison{At: now, Failure: result.err.Error(), FailingSince: cmp.Or(c.last.FailingSince, now)}
		return
	}
	verdict := result.verdict
	compared := slices.Concat(verdict.Agreed, verdict.Differing)
	c.last = plan.Comparison{At: now, Compared: compared, Agreed: verdict.Agreed}
	c.outvoted, c.dispute = append(c.outvoted, verdict.Outvoted()...), plan.Dispute{}
	if len(verdict.Agreed) == 0 {
		c.dispute = plan.Dispute{Members: verdict.Differing, Revision: verdict.Revision}
	}
}

// collectComparison adds to the state what the last comparison has found.
func (p *pass) collectComparison() plan.Comparison {
	c, dispute := &p.comparer, &p.plane.Dispute
	if result, ended := c.task.collect(); ended {
		c.record(result, p.now)
	}
	c.outvoted = slices.DeleteFunc(c.outvoted, func(name string) bool { return p.plane.Find(name) == nil })
	for _, name := range c.outvoted {
		p.plane.Find(name).Outvoted = true
	}
	notCompared := func(name string) bool { return !slices.Contains(c.last.Compared, name) }
	switch {
	case c.dispute.Open():
		members := slices.Sorted(slices.Values(slices.Concat(dispute.Members, c.dispute.Members)))
		dispute.Members, dispute.Revision = slices.Compact(members), cmp.Or(dispute.Revision, c.dispute.Revision)
	case !slices.ContainsFunc(dispute.Members, notCompared):
		*dispute = plan.Dispute{}
	}
	c.last.Running = c.task.running()
	return c.last
}

// settleDispute takes the deletion of a member's data as the user's word on which member is wrong.
// It then drops the members that are outvoted or have left.
func (p *pass) settleDispute() {
	o, dispute := &p.observed, &p.plane.Dispute
	var deleted []*plan.Member
	for at, m := range o.Members {
		if m.DataLost && slices.Contains(dispute.Members, m.Name) {
			deleted = append(deleted, &o.Members[at])
		}
	}
	if len(deleted) < len(dispute.Members) {
		for _, m := range deleted {
			m.Outvoted, p.plane.Find(m.Name).Outvoted = true, true
		}
	}
	dispute.Members = slices.DeleteFunc(dispute.Members, func(name string) bool {
		m, exists := o.Member(name)
		return !exists || m.Outvoted || m.Role == plan.Removed
	})
	if !dispute.Open() {
		*dispute = plan.Dispute{}
	}
	o.Dispute = *dispute
}
