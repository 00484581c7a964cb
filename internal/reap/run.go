package reap

import (
	"context"
	"fmt"
	"time"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

const (
	// lookPause keeps a long wait from reading the cluster anew for each leftover that comes of age.
	lookPause = 30 * time.Second
	// lastLooks is how many more looks a run takes for what its removals uncover, such as the pods of a Job. It ends
	// a run in a cluster that keeps leaking.
	lastLooks = 3
)

// Run removes all that it finds at first, and waits for what is too young. Whatever comes of age meanwhile goes too.
func (r *Reaper) Run(ctx context.Context) (Report, error) {
	total, err := r.Look(ctx)
	if err != nil {
		return total, err
	}
	horizon, look, items := total.readAt.Add(r.MinAge), total, map[string]*Item{}
	total.Leftovers = []*Item{}
	for late := 0; ; {
		look.Leftovers = merge(&total, items, look.Leftovers, horizon)
		touched := total.Count(Removed, Failed)
		atCap := r.Cap > 0 && touched >= r.Cap
		if atCap || late > lastLooks {
			total.Capped = total.Capped || atCap && total.Count(Found) > 0
			return total, nil
		}
		before := look.Count(Found)
		r.Remove(ctx, &look, max(r.Cap-touched, 0))
		total.Capped, total.LongestHoldSeconds = look.Capped, max(total.LongestHoldSeconds, look.LongestHoldSeconds)
		if before == 0 {
			return total, nil
		}
		if look.Count(Found) == before {
			r.waitForAge(ctx, look)
		} else if !look.readAt.Before(horizon) {
			late++
		}
		if ctx.Err() == nil {
			look, err = r.lookAgain(ctx)
		}
		if ctx.Err() != nil {
			return total, ErrInterrupted
		} else if err != nil {
			return total, err
		}
		total.Reported, total.Pools, total.Skipped = look.Reported, look.Pools, look.Skipped
	}
}

// lookAgain rides out an API server's restart, so that the wait so far is not lost.
func (r *Reaper) lookAgain(ctx context.Context) (look Report, err error) {
	for end := time.Now().Add(2 * time.Minute); ; time.Sleep(time.Second) {
		look, err = r.Look(ctx)
		if !cluster.Passing(err) || ctx.Err() != nil || time.Now().After(end) {
			return look, err
		}
		r.Progress(err.Error(), true)
	}
}

// merge takes a look into the report of a run, and returns those of its leftovers that are for this run to remove.
func merge(total *Report, items map[string]*Item, seen []*Item, horizon time.Time) (open []*Item) {
	for _, item := range total.Leftovers {
		if item.Outcome == Found {
			item.Outcome = Spared
		}
	}
	for _, item := range seen {
		known := items[item.Identity]
		switch {
		case known == nil && item.ofAge.After(horizon), known != nil && known.Outcome != Spared:
			continue
		case known == nil:
			known = item
			items[item.Identity] = item
			total.Leftovers = append(total.Leftovers, item)
		}
		*known = *item
		open = append(open, known)
	}
	return open
}

func (r *Reaper) waitForAge(ctx context.Context, look Report) {
	first, last := look.Leftovers[0].Due.Time, look.Leftovers[0].Due.Time
	for _, item := range look.Leftovers {
		if item.Due.Time.Before(first) {
			first = item.Due.Time
		} else if item.Due.After(last) {
			last = item.Due.Time
		}
	}
	pause := min(max(first.Sub(look.readAt), lookPause), last.Sub(look.readAt)) - r.Client.Now().Sub(look.readAt)
	text := fmt.Sprintf("waiting until %s for %s to be %s old",
		last.Local().Format(time.TimeOnly), plaintext.Count(len(look.Leftovers), "leftover"), r.MinAge)
	const tick = 100 * time.Millisecond
	end := time.Now().Add(max(pause, tick))
	for time.Now().Before(end) && ctx.Err() == nil {
		r.Progress(text, true)
		time.Sleep(tick)
	}
}
