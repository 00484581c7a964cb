package engine

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// sweepLimit bounds one look at all of an API server's resources.
const sweepLimit = 5 * time.Minute

// warmUp follows a withheld API server until its watch caches are full.
type warmUp struct {
	// began tells the run that is followed from a later one.
	began time.Time
	sweep task[error]
	warm  bool
	// problem is why the last sweep found it cold.
	problem error
}

// watchWarmUps adds to the observation which withheld API servers are warm.
func (p *pass) watchWarmUps() {
	followed := map[string]bool{}
	for at := range p.observed.Servers {
		i := &p.observed.Servers[at]
		if !i.Withheld || i.Phase != plan.Running || p.active == nil {
			continue
		}
		w := p.warmUps[i.Name]
		if began := p.histories[i.Name].since; w == nil {
			w = &warmUp{began: began}
			p.warmUps[i.Name] = w
		} else if !w.began.Equal(began) {
			continue
		}
		followed[i.Name] = true
		p.advanceWarmUp(w, *i)
		i.Warm = w.warm
		if i.Passing {
			i.WarmingFor = p.now.Sub(p.histories[i.Name].healthySince)
		}
		if i.Passing && w.problem != nil {
			i.Problem = w.problem.Error()
		}
		if i.Warm && p.lacksAgents(*i) {
			i.Warm, i.Problem = false, "it has fewer tunnel agents than the other API servers"
		}
	}
	maps.DeleteFunc(p.warmUps, func(name string, w *warmUp) bool {
		if !followed[name] {
			w.sweep.stop()
		}
		return !followed[name]
	})
}

func (p *pass) advanceWarmUp(w *warmUp, i plan.Instance) {
	if problem, ended := w.sweep.collect(); ended {
		w.warm, w.problem = problem == nil, problem
	}
	// What a server has answered before it fell silent says nothing of it afterwards.
	w.warm = w.warm && i.Passing
	if w.warm || w.sweep.running() || !i.Passing {
		return
	}
	address := p.runs[i.Name].Probe
	connection, server, serving := p.active, state.HTTPS(address.Host, address.Port), p.readyServer()
	w.sweep.start(p.Go, sweepLimit, func(ctx context.Context) error {
		cold, err := connection.ColdResources(ctx, server, serving)
		switch {
		case err != nil:
			return fmt.Errorf("cannot check its watch caches: %w", err)
		case len(cold) > 0:
			return fmt.Errorf("its watch cache of %s is not full yet", cold[0])
		}
		return nil
	})
}
