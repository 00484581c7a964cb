package drill

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// objectCount spreads the writes, so that those queued behind a stall don't then fight
	// over one key inside the API server.
	objectCount     = 64
	maxListedLosses = 100
)

// workload reads and writes the run's ConfigMaps, and keeps the books on them.
type workload struct {
	runID string
	reads atomic.Int64

	mu     sync.Mutex
	ledger *ledger
	events *eventBook
	losses []Loss
}

func newWorkload(runID string) *workload {
	return &workload{runID: runID, ledger: newLedger(objectCount), events: newEventBook(time.Now())}
}

func (w *workload) name(object int) string {
	return fmt.Sprintf("garboard-drill-%s-%02d", w.runID, object)
}

func (w *workload) selector() string { return runLabel + "=" + w.runID }

func (w *workload) selection() url.Values { return url.Values{"labelSelector": {w.selector()}} }

func (w *workload) read(ctx context.Context, c *call) error {
	_, err := w.get(ctx, c, int(w.reads.Add(1)%objectCount))
	return err
}

// list has a label selector, so an API server answers it only from its watch cache.
func (w *workload) list(ctx context.Context, c *call) error {
	_, err := c.fetch(ctx, request{method: http.MethodGet, query: w.selection()})
	return err
}

// get names no resourceVersion, so even "not found" is etcd's answer and not a cache's.
func (w *workload) get(ctx context.Context, c *call, object int) ([]writeID, error) {
	answer, err := c.fetch(ctx, request{method: http.MethodGet, name: w.name(object)})
	if isNotFound(err) {
		return nil, nil
	}
	return answer.writes(), err
}

func (w *workload) write(ctx context.Context, c *call) error {
	w.mu.Lock()
	next := w.ledger.begin(int(w.ledger.latest % objectCount))
	w.events.begin(next.id)
	w.mu.Unlock()

	answer, err := w.patchOrCreate(ctx, c, next)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.ledger.abandon(next)
		w.events.abandon(next.id)
		return err
	}
	w.noteLoss(next.object, w.ledger.observe(next, answer.writes()))
	w.ledger.acknowledge(next)
	w.events.acknowledge(next.id, w.ledger.latest, time.Now())
	return nil
}

func (w *workload) patchOrCreate(ctx context.Context, c *call, next write) (configMap, error) {
	name := w.name(next.object)
	body, err := next.asPatch()
	if err != nil {
		return configMap{}, err
	}
	patch := request{method: http.MethodPatch, name: name, body: body}
	answer, err := c.fetch(ctx, patch)
	if !isNotFound(err) {
		return answer, err
	}

	w.mu.Lock()
	w.noteLoss(next.object, w.ledger.observe(next, nil))
	w.mu.Unlock()

	body, err = next.asObject(name, w.runID)
	if err != nil {
		return configMap{}, err
	}
	answer, err = c.fetch(ctx, request{method: http.MethodPost, body: body})
	if isAlreadyThere(err) {
		return c.fetch(ctx, patch)
	}
	return answer, err
}

// audit checks an object after the last write has ended.
func (w *workload) audit(ctx context.Context, c *call, object int) error {
	held, err := w.get(ctx, c, object)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.noteLoss(object, w.ledger.audit(object, held))
	return nil
}

func (w *workload) removeAll(ctx context.Context, c *call) error {
	_, err := c.fetch(ctx, request{method: http.MethodDelete, query: w.selection()})
	return err
}

// noteLoss needs mu held.
func (w *workload) noteLoss(object, writes int) {
	if writes > 0 && len(w.losses) < maxListedLosses {
		w.losses = append(w.losses, Loss{Object: w.name(object), Noticed: time.Now(), Writes: writes})
	}
}

func (w *workload) sawEvent(id writeID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events.see(id, time.Now())
}

// startTimeline leaves the set-up out of the watch's timeline.
func (w *workload) startTimeline(start time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events.start, w.events.timeline = start, timeline{}
}

func (w *workload) watchCaughtUp() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.events.caughtUp()
}

func (w *workload) lostSoFar() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ledger.lost
}
