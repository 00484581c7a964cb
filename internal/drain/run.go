package drain

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
)

const (
	tick = 250 * time.Millisecond
	// lastLook is how long past its deadline a drain may take to read the cluster once more.
	lastLook = 2 * time.Second
	// linger is how long a node must stay empty after a pod that may come back has gone.
	linger = time.Second
)

// run is the drain of one node. All but its attempts happen on one goroutine.
type run struct {
	*Drainer
	request  Request
	view     view
	history  classify.History
	attempts *attempts
	account  account
	// began means that a pod has been touched.
	began     bool
	emptyFrom time.Time
	turnAt    time.Time
}

// Drain cordons a node and empties it. It has a verdict unless ctx ends first, or the node cannot be
// cordoned. A zero deadline is none. Earlier is the account so far of a drain that is resumed.
func (d *Drainer) Drain(
	ctx context.Context, request Request, deadline time.Time, earlier classify.Outcome,
) (classify.Outcome, error) {
	working, cancel := context.WithCancel(ctx)
	defer cancel()
	if !deadline.IsZero() {
		// A drain that is resumed late still gets a look.
		defer time.AfterFunc(max(time.Until(deadline), 0)+lastLook, cancel).Stop()
	}
	node, err := d.Cordon(working, request.Node)
	if err != nil {
		return earlier, err
	}
	r := &run{
		Drainer: d,
		request: request,
		view:    view{client: d.Client, request: request},
		account: newAccount(earlier),
		began:   len(earlier.Evicted) > 0,
		history: classify.History{NodeUID: node.UID, Began: metav1.NewTime(d.Client.Now())},
	}
	r.attempts = newAttempts(d, request, &r.history)
	defer r.view.close()
	a := r.loop(working, deadline)
	cancel()
	r.attempts.finish(r.settle)
	r.account.collectEvidence(d.Observer, request.Node, true)
	if ctx.Err() != nil {
		return r.account.outcome(a, d.Client.Now()), context.Cause(ctx)
	}
	if len(a.Blockers) == 0 {
		a.Blockers = classify.Unfinished(request.Node, a)
	}
	return r.account.verdict(a, d.Client.Now()), nil
}

func (r *run) loop(ctx context.Context, deadline time.Time) classify.Assessment {
	for confirming := false; ; {
		expired := !deadline.IsZero() && !time.Now().Before(deadline) || ctx.Err() != nil
		if (confirming || expired || r.view.due()) && ctx.Err() == nil {
			r.look(ctx, expired)
		}
		a := r.assess()
		for _, pod := range a.Stuck {
			r.account.saveEvidence(ctx, r.Drainer, pod)
		}
		ends := r.view.outage == nil && r.ends(a)
		if expired || ends && r.view.fresh {
			return a
		}
		// A verdict rests only on a fresh read, so the next round makes one.
		confirming = ends
		if confirming {
			continue
		}
		r.report(a)
		if r.view.outage == nil {
			r.act(ctx, a)
		}
		r.wait(ctx)
	}
}

func (r *run) look(ctx context.Context, last bool) {
	first, before := r.view.Snapshot == nil, r.view.outage
	r.view.read(ctx, first)
	if !first && last && ctx.Err() != nil {
		// That the last look took too long says nothing new.
		r.view.outage = before
	}
	if first && r.view.fresh {
		r.account.Warnings = classify.Warnings(r.view.Snapshot, r.request)
		r.Observer.Found(r.request.Node, r.account.Warnings, true)
	}
}

func (r *run) assess() (a classify.Assessment) {
	if r.view.Snapshot != nil {
		r.view.Now = r.Client.Now()
		r.attempts.notice(r.view.PodsOn(r.request.Node))
		a = classify.Plan(r.view.Snapshot, r.request, r.history)
	}
	if err := r.view.outage; err != nil || r.view.Snapshot == nil {
		a.Blockers = append(a.Blockers, classify.Unreadable(r.request.Node, cmp.Or(err, context.DeadlineExceeded)))
	}
	if !a.Done() {
		r.emptyFrom = time.Time{}
	} else if r.emptyFrom.IsZero() {
		r.emptyFrom = time.Now()
	}
	return a
}

// ends says whether the drain has its verdict before its deadline.
func (r *run) ends(a classify.Assessment) bool {
	switch {
	case a.Over:
		return true
	case a.Done():
		return r.attempts.idle() && (!r.attempts.mayReturn || time.Since(r.emptyFrom) >= linger)
	case a.NeedsConsent && !r.began:
		// As with kubectl, no pod is evicted from a node that cannot be emptied as the flags stand.
		return true
	}
	return r.request.FailFast && a.Hopeless() && !slices.ContainsFunc(doomed(a), r.attempts.untried)
}

// doomed are the tasks that are expected to fail for good. Only trying shows whether a webhook takes one over.
func doomed(a classify.Assessment) []classify.Task {
	return slices.DeleteFunc(slices.Clone(a.Tasks), func(task classify.Task) bool {
		return task.Action != classify.Evict || task.Against == nil || task.Against.WaitingCanHelp
	})
}

func (r *run) report(a classify.Assessment) {
	outcome := r.account.outcome(a, r.Client.Now())
	r.account.collectEvidence(r.Observer, r.request.Node, false)
	r.Observer.Found(r.request.Node, r.account.news(outcome.Blockers, r.Client.Now()), false)
	r.Observer.Stands(r.request.Node, outcome)
}

func (r *run) act(ctx context.Context, a classify.Assessment) {
	if a.NeedsTurn {
		r.takeTurn(ctx)
		return
	}
	tasks := a.Tasks
	if r.request.FailFast && a.Hopeless() {
		tasks = doomed(a)
	}
	for _, task := range tasks {
		// Force-deleting a pod would take its evidence with it.
		if !slices.Contains(a.Stuck, task.Pod) || r.account.saved(task.Pod) {
			r.began = true
			r.attempts.start(ctx, r.view.Snapshot, task)
		}
	}
}

// takeTurn marks the node and then looks again. Of two drains that mark at once, at least one sees the other's mark,
// and takes its own back.
func (r *run) takeTurn(ctx context.Context) {
	if time.Now().Before(r.turnAt) {
		return
	}
	r.turnAt = time.Now().Add(rand.N(2 * time.Second))
	r.view.outage = r.setTurn(ctx, r.request.Node, true)
	if r.view.outage != nil {
		return
	}
	r.view.read(ctx, false)
	r.history.HasTurn = r.view.fresh && r.assess().NeedsTurn
	if r.history.HasTurn {
		r.Observer.Did(r.request.Node, "has its quorum's turn")
		return
	}
	// The mark is taken back even if the read failed, because it would hold the other drains up.
	err := r.setTurn(ctx, r.request.Node, false)
	if r.view.outage == nil {
		r.view.outage = err
	}
}

// wait takes in news until there has been some, and then all that comes right behind it.
func (r *run) wait(ctx context.Context) {
	r.view.fresh = false
	pause := time.NewTimer(tick)
	defer pause.Stop()
	for first := true; ; first = false {
		select {
		case change := <-r.view.changes:
			r.view.apply(change)
		case result := <-r.attempts.results:
			r.settle(result)
		case <-pause.C:
			return
		case <-ctx.Done():
			return
		}
		if first {
			pause.Reset(20 * time.Millisecond)
		}
	}
}

func (r *run) settle(result result) {
	if !r.attempts.record(result) {
		return
	}
	pod := cluster.Key(result.Pod)
	r.history.LastEviction = metav1.NewTime(r.Client.Now())
	if result.Action != classify.Evict && result.Against != nil {
		r.account.Overridden = append(r.account.Overridden, *result.Against)
	}
	if !slices.Contains(r.account.Evicted, pod) {
		r.account.Evicted = append(r.account.Evicted, pod)
	}
	r.Observer.Did(r.request.Node, pastTense[result.Action]+" "+pod)
}

var pastTense = map[classify.Action]string{
	classify.Evict:            "evicted",
	classify.Delete:           "deleted",
	classify.ForceDelete:      "force-deleted",
	classify.RemoveFinalizers: "removed the finalizers of",
}
