package drill

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/garboard/garboard/internal/sleep"
)

// retryPause spaces the attempts of everything but the samplers, which never try twice.
const retryPause = 100 * time.Millisecond

// watcher follows the run's ConfigMaps as an informer would, but learns nothing from a list:
// a change that did not come as an event was missed.
type watcher struct {
	client   *client
	workload *workload
	// resourceVersion is where to resume. It is empty at first and after 410 Gone.
	resourceVersion string
	counts          Watch
}

type watchEvent struct {
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

func (w *watcher) open(ctx context.Context) (io.ReadCloser, error) {
	c := &call{client: w.client}
	if w.resourceVersion == "" {
		list, err := c.fetch(ctx, request{method: http.MethodGet, query: w.workload.selection()})
		if err != nil {
			return nil, err
		}
		w.resourceVersion = list.Metadata.ResourceVersion
	}
	query := w.workload.selection()
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", w.resourceVersion)
	return c.open(ctx, request{method: http.MethodGet, query: query})
}

// follow reads stream, and the streams that take its place, until ctx ends.
func (w *watcher) follow(ctx context.Context, stream io.ReadCloser) {
	advanced, err := w.consume(stream)
	for sleep.For(ctx, pauseAfter(err, advanced)) {
		if isExpired(err) {
			w.counts.Expired++
			w.resourceVersion = ""
		}
		advanced = false
		stream, err = w.open(ctx)
		if err == nil {
			w.counts.Restarts++
			advanced, err = w.consume(stream)
		}
	}
}

// pauseAfter is zero after a stream that did its job: each moment away is a chance for the
// server to forget the place.
func pauseAfter(err error, advanced bool) time.Duration {
	if refused, ok := errors.AsType[*refusal](err); ok && refused.Details.RetryAfterSeconds > 0 {
		return time.Duration(refused.Details.RetryAfterSeconds) * time.Second
	}
	if advanced {
		return 0
	}
	return retryPause
}

// consume returns whether the stream brought anything, and why it ended.
func (w *watcher) consume(stream io.ReadCloser) (advanced bool, err error) {
	defer stream.Close()
	decoder := json.NewDecoder(stream)
	for {
		var event watchEvent
		if err := decoder.Decode(&event); err != nil {
			return advanced, err
		}
		if event.Type == "ERROR" {
			refused := &refusal{}
			if err := json.Unmarshal(event.Object, refused); err != nil {
				return advanced, err
			}
			return advanced, refused
		}
		var object configMap
		if err := json.Unmarshal(event.Object, &object); err != nil {
			return advanced, err
		}
		w.resourceVersion, advanced = object.Metadata.ResourceVersion, true
		if id, ok := object.author(); ok && (event.Type == "ADDED" || event.Type == "MODIFIED") {
			w.counts.Events++
			w.workload.sawEvent(id)
		}
	}
}
