package drill

import (
	"cmp"
	"context"
	"fmt"
	"sync"
)

const choreWorkers = 8

// checkReads also opens the connections that are to be reused.
func (d *drill) checkReads(ctx context.Context) error {
	for _, s := range d.samplers {
		if err := d.workload.read(ctx, &call{client: s.client}); err != nil {
			return d.cannot("read", err)
		}
	}
	return nil
}

func (d *drill) startWatch(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	stream, err := d.watcher.open(ctx)
	if err != nil {
		cancel()
		return nil, d.cannot("watch", err)
	}
	var following sync.WaitGroup
	following.Go(func() { d.watcher.follow(ctx, stream) })
	return func() {
		cancel()
		following.Wait()
	}, nil
}

func (d *drill) createObjects(ctx context.Context) error {
	// There is nothing to remove yet. This proves the right to, before anything depends on it.
	if err := d.workload.removeAll(ctx, &call{client: d.chores}); err != nil {
		return d.cannot("delete", err)
	}
	d.wrote = true
	if err := forEachObject(func(int) error { return d.workload.write(ctx, &call{client: d.chores}) }); err != nil {
		return d.cannot("write", err)
	}
	return nil
}

func (d *drill) cannot(verb string, err error) error {
	return fmt.Errorf("cannot %s ConfigMaps in namespace %s at %s: %s", verb, d.Namespace, d.report.Server, cause(err))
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
		if !sleep(ctx, retryPause) {
			return
		}
	}
}

func (d *drill) cleanUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, d.Settle)
	defer cancel()
	if err := persist(ctx, func() error { return d.workload.removeAll(ctx, &call{client: d.chores}) }); err != nil {
		remove := fmt.Sprintf("kubectl delete configmaps -n %s -l %s", d.Namespace, d.workload.selector())
		d.report.Leftover = fmt.Sprintf("up to %d ConfigMaps are left (%s); remove them with: %s",
			objectCount, cause(err), remove)
		d.console.say("The clean-up failed: " + d.report.Leftover)
	}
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
		if !sleep(ctx, retryPause) {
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
