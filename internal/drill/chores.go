package drill

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/garboard/garboard/internal/sleep"
)

const choreWorkers = 8

// checkReads also opens the connections that are to be reused.
func (d *drill) checkReads(ctx context.Context) error {
	for _, s := range d.samplers {
		action, try := "read", d.workload.read
		if s.verb == verbList {
			action, try = "list", d.workload.list
		}
		if err := try(ctx, &call{client: s.client}); err != nil {
			return d.cannot(action, configMaps, err)
		}
	}
	return nil
}

func (d *drill) startWatch(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := d.watcher.open(ctx)
	if err != nil {
		cancel()
		return nil, d.cannot("watch", configMaps, err)
	}
	var following sync.WaitGroup
	following.Go(func() { d.watcher.follow(ctx, stream) })
	return func() {
		cancel()
		following.Wait()
	}, nil
}

// beginWriting proves the right to clean up, before anything depends on it. There is nothing to remove yet.
func (d *drill) beginWriting(ctx context.Context, c *client) error {
	if err := d.workload.removeAll(ctx, &call{client: c}); err != nil {
		return d.cannot("delete", c.resource, err)
	}
	d.written = append(d.written, c)
	return nil
}

func (d *drill) createObjects(ctx context.Context) error {
	if err := d.beginWriting(ctx, d.chores); err != nil {
		return err
	}
	if err := forEachObject(func(int) error { return d.workload.write(ctx, &call{client: d.chores}) }); err != nil {
		return d.cannot("write", configMaps, err)
	}
	return nil
}

func (d *drill) createReplicaSet(ctx context.Context) error {
	if d.controllers == nil {
		return nil
	}
	if err := d.beginWriting(ctx, d.controllers.client); err != nil {
		return err
	}
	if err := d.controllers.create(ctx); err != nil {
		return d.cannot("write", replicaSets, err)
	}
	return nil
}

func (d *drill) cannot(action string, r resource, err error) error {
	return fmt.Errorf("cannot %s %s in namespace %s at %s: %s",
		action, r.title, d.Namespace, d.report.Server, cause(err))
}

// verify reads every object back and lets the watch catch up.
func (d *drill) verify(ctx context.Context) {
	d.console.say("Verifying writes and cleaning up")
	ctx, cancel := context.WithTimeout(ctx, d.Settle)
	defer cancel()
	err := forEachObject(func(object int) error {
		return persist(ctx, func() error { return d.workload.audit(ctx, &call{client: d.chores}, object) })
	})
	if err != nil {
		d.report.VerifyError = cause(err)
	}
	for !d.workload.watchCaughtUp() {
		if !sleep.For(ctx, retryPause) {
			return
		}
	}
}

func (d *drill) cleanUp(ctx context.Context, c *client) {
	ctx, cancel := context.WithTimeout(ctx, d.Settle)
	defer cancel()
	err := persist(ctx, func() error { return d.workload.removeAll(ctx, &call{client: c}) })
	if err == nil {
		return
	}
	left := fmt.Sprintf("%s may be left (%s); remove them with: kubectl delete %s -n %s -l %s",
		c.resource.title, cause(err), c.resource.plural, d.Namespace, d.workload.selector())
	d.console.say("The clean-up failed: " + left)
	if d.report.Leftover != "" {
		d.report.Leftover += "; "
	}
	d.report.Leftover += left
}

// persist tries until it succeeds or ctx ends, and then prefers the cluster's error to the deadline's.
func persist(ctx context.Context, try func() error) error {
	var last error
	for {
		err := try()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !sleep.For(ctx, retryPause) {
			return last
		}
	}
}

// forEachObject does a few objects at a time. Each worker stops at its first error.
func forEachObject(do func(object int) error) error {
	errs := make([]error, choreWorkers)
	var workers sync.WaitGroup
	for worker := range choreWorkers {
		workers.Go(func() {
			for object := worker; object < objectCount && errs[worker] == nil; object += choreWorkers {
				errs[worker] = do(object)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}
