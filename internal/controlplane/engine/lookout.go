package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// lookoutLimit is short, since a false alarm costs only a pass.
const lookoutLimit = 500 * time.Millisecond

// Lookout asks the API servers that were ready at the last pass whether they still are. That costs
// far less than a pass, so it can be done often between two. Any goroutine may use it.
type Lookout struct {
	connection Connection
	servers    []control.Address
}

// Lookout returns nil if the plane has too few API servers for one to be withheld.
func (e *Engine) Lookout() *Lookout { return e.lookout }

func (p *pass) newLookout() *Lookout {
	l := &Lookout{connection: p.active}
	for _, i := range p.observed.Instances(plan.APIServer) {
		if i.Ready {
			l.servers = append(l.servers, p.runs[i.Name].Probe)
		}
	}
	if others := len(l.servers) - 1; p.active == nil || others < plan.Majority(len(l.servers)) {
		return nil
	}
	return l
}

// AllReady asks each server once.
func (l *Lookout) AllReady(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lookoutLimit)
	defer cancel()
	var asked sync.WaitGroup
	var missing atomic.Bool
	for _, server := range l.servers {
		asked.Go(func() {
			if !l.connection.Probe(ctx, plan.APIServer, server).Ready {
				missing.Store(true)
			}
		})
	}
	asked.Wait()
	return !missing.Load()
}
