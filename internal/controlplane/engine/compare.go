package engine

import (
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
	// outvoted is kept until it has certainly been stored, since a pass may fail to save.
	outvoted []string
}

type comparison struct {
	verdict control.Verdict
	err     error
}

// forget drops a comparison that no longer stands for the members.
func (c *comparer) forget() {
	c.task.stop()
	c.last = plan.Comparison{}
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

// collectComparison takes in a comparison that has ended, and marks the members that were outvoted.
func (p *pass) collectComparison() plan.Comparison {
	c := &p.comparer
	if result, ended := c.task.collect(); ended {
		verdict := result.verdict
		c.last = plan.Comparison{At: p.now, Revision: verdict.Revision, Agreed: verdict.Agreed}
		c.outvoted = append(c.outvoted, verdict.Outvoted()...)
		if len(verdict.Agreed) == 0 {
			c.last.Disputed = verdict.Differing
		}
		if result.err != nil {
			c.last.Failure = result.err.Error()
		}
	}
	c.outvoted = slices.DeleteFunc(c.outvoted, func(name string) bool { return p.plane.Find(name) == nil })
	for _, name := range c.outvoted {
		p.plane.Find(name).Outvoted = true
	}
	c.last.Running = c.task.running()
	return c.last
}

// settleDispute takes the deletion of a member's data as the user's word on which member is wrong.
func (p *pass) settleDispute() {
	o := &p.observed
	var deleted []*plan.Member
	for at, m := range o.Members {
		if m.DataLost && slices.Contains(o.Comparison.Disputed, m.Name) {
			deleted = append(deleted, &o.Members[at])
		}
	}
	if len(deleted) == 0 || len(deleted) == len(o.Comparison.Disputed) {
		return
	}
	for _, m := range deleted {
		m.Outvoted, p.plane.Find(m.Name).Outvoted = true, true
	}
}
