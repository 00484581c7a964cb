package reap

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/reap/leftover"
)

const (
	parallelCalls = 16
	callLimit     = 35 * time.Second
)

// inParallel works on items for as long as more allows, and returns how many it has begun. Each worker begins at
// least one.
func inParallel(items []*Item, more func() bool, work func(*Item)) int {
	var (
		next    atomic.Int64
		workers sync.WaitGroup
	)
	for range min(parallelCalls, len(items)) {
		workers.Go(func() {
			for going := true; going; going = more() {
				at := int(next.Add(1)) - 1
				if at >= len(items) {
					return
				}
				work(items[at])
			}
		})
	}
	workers.Wait()
	return min(int(next.Load()), len(items))
}

func (r *Reaper) removeObjects(ctx context.Context, items []*Item) {
	const batch = 1000
	for some := range slices.Chunk(items, batch) {
		if ctx.Err() != nil {
			return
		}
		inParallel(some, func() bool { return ctx.Err() == nil }, func(item *Item) {
			// A call that has begun is heard out, so that the report is true.
			call, cancel := context.WithTimeout(context.WithoutCancel(ctx), callLimit)
			defer cancel()
			if err := r.removeObject(call, item); changed(err) {
				item.settle(Spared, nil)
			} else {
				item.settle(Removed, err)
			}
		})
		r.announce(some, "Job or pod", "Jobs and pods")
	}
}

// changed says whether an error only means that the object is no longer the one that was judged.
func changed(err error) bool {
	return (apierrors.IsNotFound(err) || apierrors.IsConflict(err)) && !cluster.FromAdmission(err)
}

func (r *Reaper) announce(items []*Item, one, many string) {
	switch removed := (Report{Leftovers: items}).Count(Removed); removed {
	case 0:
	case 1:
		r.Progress("removed 1 "+one, false)
	default:
		r.Progress(fmt.Sprintf("removed %d %s", removed, many), false)
	}
}

// exactly deletes only the version that was judged. Without a policy a Job would orphan its pods.
func exactly(object metav1.Object) metav1.DeleteOptions {
	uid, version := object.GetUID(), object.GetResourceVersion()
	return metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid, ResourceVersion: &version},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
}

func (r *Reaper) removeObject(ctx context.Context, item *Item) error {
	pod, isPod := item.Target.(*corev1.Pod)
	if !isPod {
		return r.Client.BatchV1().Jobs(item.Object.Namespace).Delete(ctx, item.Object.Name, exactly(item.Target))
	}
	if slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer) {
		var err error
		pod, err = r.Client.RemoveFinalizers(ctx, pod, batchv1.JobTrackingFinalizer)
		if err != nil || item.Class == leftover.TrackingFinalizer {
			return err
		}
	}
	return r.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, exactly(pod))
}
