package drill

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/garboard/garboard/internal/sleep"
)

// maxInFlight bounds one sampler's connections or streams. A request waits for its place.
const maxInFlight = 512

// sampler sends one kind of request on schedule, whatever became of the earlier ones.
type sampler struct {
	samplerKind
	client *client
	send   func(context.Context, *call) error

	mu    sync.Mutex
	tally *tally
}

// run sends one request in each interval until schedule ends, then waits for those in flight.
// Only the end of ctx cuts them short.
func (s *sampler) run(ctx, schedule context.Context, from time.Time, interval time.Duration) {
	var requests sync.WaitGroup
	defer requests.Wait()
	slots := make(chan struct{}, maxInFlight)
	for turn := 0; ; turn, from = turn+1, from.Add(interval) {
		if time.Since(from) > s.client.timeout {
			// The process was suspended. Making up for it would be a flood.
			from = time.Now()
		}
		// On a fixed beat, a round-robin balancer would give each sampler a server of its own.
		planned := sample{turn: turn, due: from.Add(rand.N(interval))}
		if !sleep.For(schedule, time.Until(planned.due)) {
			return
		}
		requests.Go(func() { s.take(ctx, planned, slots) })
	}
}

func (s *sampler) take(ctx context.Context, result sample, slots chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, s.client.timeout)
	defer cancel()
	c := &call{client: s.client}
	var err error
	select {
	case slots <- struct{}{}:
		err = s.send(ctx, c)
		<-slots
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		result.failure = cause(err)
	}
	result.deferred = c.deferred

	s.mu.Lock()
	defer s.mu.Unlock()
	// Read under the lock, so that the tally gets answers in order.
	result.answered = time.Now()
	s.tally.add(result)
}

func (s *sampler) soFar() bucket {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tally.total
}
