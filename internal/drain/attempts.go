package drain

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
)

const (
	// slowRetry is for an eviction that is expected to fail. One that a budget has just let go is tried at once.
	slowRetry  = 5 * time.Second
	quickRetry = 250 * time.Millisecond
)

// attempts carries tasks out in parallel, each at its own pace, and keeps the drain's history.
type attempts struct {
	drainer *Drainer
	request Request
	history *classify.History

	results  chan result
	slots    chan struct{}
	inFlight map[types.UID]bool
	last     map[types.UID]attempt
	// generations has, for each lineage with an evicted pod, how often its next pod will have come back.
	generations map[string]int
	mayReturn   bool
}

type attempt struct {
	at time.Time
	// surprises counts the failures in a row that nothing foresaw.
	surprises int
}

type result struct {
	classify.Task
	err error
}

func newAttempts(d *Drainer, request Request, history *classify.History) *attempts {
	history.Pods = map[types.UID]classify.PodHistory{}
	return &attempts{
		drainer: d, request: request, history: history,
		results: make(chan result), slots: make(chan struct{}, parallelCalls),
		inFlight: map[types.UID]bool{}, last: map[types.UID]attempt{}, generations: map[string]int{},
	}
}

// notice tells a pod that has come back from one that was there.
func (t *attempts) notice(pods []*corev1.Pod) {
	for _, pod := range pods {
		past, seen := t.history.Pods[pod.UID]
		if !seen {
			past.Returns = t.generations[classify.Lineage(pod)]
		}
		// An eviction that was accepted and has had no effect is made again.
		past.Accepted = past.Accepted && time.Since(t.last[pod.UID].at) < slowRetry
		t.history.Pods[pod.UID] = past
	}
}

func (t *attempts) idle() bool { return len(t.inFlight) == 0 }

func (t *attempts) untried(task classify.Task) bool { return t.last[task.Pod.UID].at.IsZero() }

// expectedToFail says whether a task is an eviction that something is known to refuse.
func expectedToFail(task classify.Task) bool {
	return task.Action == classify.Evict && task.Against != nil
}

func (t *attempts) start(ctx context.Context, s *cluster.Snapshot, task classify.Task) {
	last, pause := t.last[task.Pod.UID], slowRetry
	if !expectedToFail(task) {
		pause = min(quickRetry<<min(last.surprises, 5), slowRetry)
	}
	if t.inFlight[task.Pod.UID] || time.Since(last.at) < pause {
		return
	}
	t.inFlight[task.Pod.UID] = true
	t.mayReturn = t.mayReturn || classify.MayReturn(s, task.Pod)
	// A successor can be seen before the answer.
	lineage := classify.Lineage(task.Pod)
	if !cluster.Finished(task.Pod) || t.history.Pods[task.Pod.UID].Returns > 0 {
		t.generations[lineage] = max(t.generations[lineage], t.history.Pods[task.Pod.UID].Returns+1)
	}
	go func() {
		t.slots <- struct{}{}
		err := t.drainer.perform(ctx, t.request, task, false)
		<-t.slots
		t.results <- result{task, err}
	}()
}

// record returns whether the task was carried out.
func (t *attempts) record(r result) bool {
	delete(t.inFlight, r.Pod.UID)
	past, last := t.history.Pods[r.Pod.UID], attempt{at: time.Now()}
	past.Accepted = r.err == nil || errors.Is(r.err, errGone)
	past.Refusal = nil
	if !past.Accepted {
		past.Refusal = refusalOf(r.Action, r.err)
		if !expectedToFail(r.Task) {
			last.surprises = t.last[r.Pod.UID].surprises + 1
		}
	}
	t.history.Pods[r.Pod.UID], t.last[r.Pod.UID] = past, last
	return r.err == nil
}

// finish waits for the calls in flight, whose context has ended.
func (t *attempts) finish(settle func(result)) {
	for !t.idle() {
		settle(<-t.results)
	}
}
