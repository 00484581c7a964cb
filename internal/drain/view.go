package drain

import (
	"context"
	"time"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
)

const (
	readLimit = time.Minute
	// The causes are read again this soon after a change, and ever more seldom while nothing changes.
	shortestRest = time.Second
	longestRest  = 10 * time.Second
)

// view keeps a snapshot of one node. It watches the pods and budgets, and reads what explains them now and then.
type view struct {
	*cluster.Snapshot
	client  *cluster.Client
	request Request

	changes   <-chan cluster.Change
	stopWatch context.CancelFunc
	// fresh means that the snapshot has just been read, so that a verdict may rest on it.
	fresh bool
	// outage is why the last read failed.
	outage        error
	soonest, next time.Time
	rest          time.Duration
}

// read with outlook also takes in what the warnings need.
func (v *view) read(ctx context.Context, outlook bool) {
	began, reading, core := time.Now(), v.client.NewReading(), classify.Core(v.request.Node)
	limited, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	v.outage = reading.Read(limited, core...)
	if v.outage == nil {
		v.outage = reading.ReadAll(limited, func(s *cluster.Snapshot) []cluster.Scope {
			return needs(s, outlook, v.request)
		})
	}
	// A large cluster is read less often.
	v.soonest = time.Now().Add(max(shortestRest, min(4*time.Since(began), longestRest)))
	v.fresh = v.outage == nil
	if !v.fresh {
		v.next = v.soonest
		return
	}
	v.rest = min(max(2*v.rest, shortestRest), longestRest)
	v.next = v.soonest.Add(v.rest - shortestRest)
	v.close()
	watching, stop := context.WithCancel(ctx)
	v.Snapshot, v.changes, v.stopWatch = reading.Snapshot, reading.Follow(watching, core...), stop
}

func needs(s *cluster.Snapshot, outlook bool, requests ...Request) (scopes []cluster.Scope) {
	for _, request := range requests {
		scopes = append(scopes, classify.Causes(s, request)...)
		if outlook {
			scopes = append(scopes, classify.Outlook(s, request)...)
		}
	}
	return scopes
}

func (v *view) due() bool { return !time.Now().Before(v.next) }

func (v *view) apply(change cluster.Change) {
	if !v.Apply(change) || change.Concerns(v.PodsOn(v.request.Node)) {
		v.next, v.rest = v.soonest, 0
	}
}

func (v *view) close() {
	if v.stopWatch != nil {
		v.stopWatch()
	}
}
