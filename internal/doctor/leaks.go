package doctor

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/reap/leftover"
)

func (e *exam) left() *leftover.Findings {
	if e.leftovers == nil {
		e.leftovers = new(leftover.Find(e.Snapshot, leftover.Filter{}))
	}
	return e.leftovers
}

// waitingFor lists the pods that were refused an address, by their events.
// Given a pool, it lists only those whose refusal names the pool's range.
func (e *exam) waitingFor(pool *v1alpha1.PoolUse) []*corev1.Pod {
	if e.refused == nil {
		refused := where(e.pods, func(pod *corev1.Pod) bool { return e.AddressRefusal(pod) != nil })
		// The copy is never nil, so the search runs only once.
		e.refused = append([]*corev1.Pod{}, refused...)
	}
	if pool == nil {
		return e.refused
	}
	span, _ := netip.ParsePrefix(pool.Range)
	return where(e.refused, func(pod *corev1.Pod) bool { return cluster.NamesRange(e.AddressRefusal(pod), span) })
}

// starve adds a pool's exhaustion to the finding that is its cause.
func (e *exam) starve(f *Finding, pool *v1alpha1.PoolUse) {
	if waiting := e.waitingFor(pool); len(waiting) > 0 {
		f.atLeast(Critical)
		e.citePods(f, waiting[:1], e.sandboxFailure)
		e.explain(f, waiting...)
		f.then(count(len(waiting), "pod") + " cannot get an address")
	}
}

func (e *exam) full(pool *v1alpha1.PoolUse) bool {
	return pool.Used >= pool.Capacity || len(e.unexplained(e.waitingFor(pool))) > 0
}

func (e *exam) ipLeaked() {
	leaks := where(e.left().Leftovers, func(l leftover.Leftover) bool {
		return l.Claim != nil && !e.justFinished(l.Pod)
	})
	byPool := map[ref][]leftover.Leftover{}
	for _, l := range leaks {
		byPool[l.Claim.In] = append(byPool[l.Claim.In], l)
	}
	for _, pool := range e.left().Pools {
		subject := cluster.Pool.Named(pool.Namespace, pool.Name)
		if own := byPool[subject]; len(own) > 0 {
			summary := fmt.Sprintf("The pool %s has leaked %d of its addresses", pool.Range, len(own))
			f := e.reportLeaks(subject, summary, own)
			if e.full(&pool) && e.pileHolding(e.Pools.Get(pool.Namespace, pool.Name), len(own)) == nil {
				f.Summary += ", and is exhausted"
				f.then("the pool is exhausted")
				e.starve(f, &pool)
			}
			if every(own, heldForItself) {
				f.Summary = heldForItselfSummary(own[0])
			}
		}
		held := where(e.left().Reported, func(l leftover.Leftover) bool {
			return heldForItself(l) && l.Object == subject
		})
		if len(held) > 0 && len(byPool[subject]) == 0 {
			f := e.report(Critical, subject, heldForItselfSummary(held[0]), "Make sure that the earlier pod no longer "+
				"runs: bring its node back, or power it off and fence it. "+
				"Then `garboard reap --apply` frees the address.")
			e.cite(f, subject, held[0].Address+": "+held[0].Reason)
			e.starve(f, &pool)
		}
	}
	if lone := byPool[ref{}]; len(lone) > 0 {
		summary := are(len(lone), "address reservation") + " leaked, and no pool can hand those addresses out"
		e.reportLeaks(lone[0].Object, summary, lone)
	}
	for _, l := range e.left().Reported {
		if l.Class == leftover.DuplicateAddress {
			f := e.report(Critical, l.Object, "The address "+l.Address+" has been handed out twice",
				"Recreate all but one of its pods.")
			e.cite(f, l.Object, l.Reason)
		}
	}
	var unknown []string
	for _, pool := range e.Pools.All() {
		for _, entry := range pool.Spec.Allocations {
			namespace, _, _ := strings.Cut(entry.Pod, "/")
			if namespace != "" && !e.Pods.Full(namespace) && !slices.Contains(unknown, namespace) {
				unknown = append(unknown, namespace)
			}
		}
	}
	slices.Sort(unknown)
	if len(unknown) > 0 {
		e.skip("the source lacks the pods of " + plaintext.Some(unknown))
	}
}

// heldForItself says whether a pod waits for an address that its pool holds under the pod's own name.
func heldForItself(l leftover.Leftover) bool { return l.Claim != nil && l.Claim.Refusal != "" }

func heldForItselfSummary(l leftover.Leftover) string {
	return "The pod " + l.Pod + " gets no address, because the pool holds " + l.Address +
		" for an earlier pod of that name"
}

// justFinished is a pod whose CNI delete may be under way.
func (e *exam) justFinished(key string) bool {
	namespace, name, _ := strings.Cut(key, "/")
	pod := e.Pods.Get(namespace, name)
	return pod != nil && cluster.Finished(pod) && e.age(readinessChanged(pod)) < passing
}

func (e *exam) reportLeaks(subject ref, summary string, leaks []leftover.Leftover) *Finding {
	f := e.report(Warning, subject, summary,
		"Free them with `garboard reap --apply --only addresses`. A ReapPolicy does so from then on.")
	for at, l := range leaks {
		f.affects(l.Object)
		if at < fewLines {
			e.cite(f, l.Object, fmt.Sprintf("%s is held for %s, and %s", cmp.Or(l.Address, "it"), l.Pod, l.Reason))
		}
	}
	f.then(count(len(leaks), "leak"))
	return f
}

func (e *exam) ipPoolExhausted() {
	if pools, events := e.lacks(cluster.Pool), e.lacks(cluster.Event); pools != "" && events != "" {
		e.skip(pools + ", and " + events)
		return
	}
	for _, pool := range e.left().Pools {
		subject := cluster.Pool.Named(pool.Namespace, pool.Name)
		if !e.full(&pool) {
			continue
		}
		f := e.pileHolding(e.Pools.Get(pool.Namespace, pool.Name), int(pool.Leaked))
		reportsLeak := func(f *Finding) bool { return f.Check == "ip-leaked" && *f.Subject == subject }
		if f == nil && slices.ContainsFunc(e.findings, reportsLeak) {
			continue
		}
		if f == nil {
			f = e.report(Warning, subject, "The pool "+pool.Range+" has no address left",
				"Widen the range, or run fewer pods on this network.")
		} else {
			f.Summary += "; they exhaust the pool " + pool.Range
			f.affects(subject)
			f.then(subject.String() + " is exhausted")
		}
		usage := fmt.Sprintf("%d addresses are in use, of which %d are known to be leaked", pool.Used, pool.Leaked)
		e.cite(f, subject, usage)
		e.starve(f, &pool)
	}
	if waiting := e.unexplained(e.waitingFor(nil)); len(waiting) > 0 {
		summary := "A pool has no address left for " + count(len(waiting), "pod")
		remedy := "The pool itself is not in this source. " +
			"If it is whereabouts', `garboard reap` shows whether leaks fill it; otherwise widen its range."
		f := e.report(Critical, cluster.Node.Named("", waiting[0].Spec.NodeName), summary, remedy)
		e.citePods(f, waiting[:1], e.sandboxFailure)
		e.explain(f, waiting...)
		f.then(count(len(waiting), "pod") + " cannot get an address")
	}
}

// pileHolding is the finding whose leftover pods hold at least a quarter of a pool and more than has leaked, or nil.
func (e *exam) pileHolding(pool *cluster.IPPool, leaked int) *Finding {
	held := map[*Finding]int{}
	for _, entry := range pool.Spec.Allocations {
		namespace, name, _ := strings.Cut(entry.Pod, "/")
		held[e.explained[e.Pods.Get(namespace, name)]]++
	}
	for _, f := range e.findings {
		if f.Check == "job-pods-piling-up" && held[f] > leaked && 4*held[f] >= len(pool.Spec.Allocations) {
			return f
		}
	}
	return nil
}
