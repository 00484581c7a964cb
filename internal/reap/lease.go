package reap

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/garboard/garboard/internal/cluster"
)

const (
	// Every CNI add and delete waits while the Lease is held, so it is given back by holdLimit whatever is under way.
	holdLimit = 800 * time.Millisecond
	// leaseTerm is how long the CNI waits for a reaper that was killed, and the least that we wait for it.
	leaseTerm = 2 * time.Second
	// The CNI asks for the Lease every 0.5 to 1.1 s. Once it has been seen, each pause is long enough for it to.
	shortPause, longPause = 200 * time.Millisecond, 1200 * time.Millisecond
	leasePatience         = time.Minute
)

// lease is the CNI's lock. client-go's elector cannot give one back on time, or say how long it was held.
type lease struct {
	lock *resourcelock.LeaseLock
	// next is when it may be taken again, and released the record that it was left with.
	next     time.Time
	released *resourcelock.LeaderElectionRecord
	// shared means that another has been seen to use it, and quiet that no one has since it was last released.
	shared, quiet bool
	longest       time.Duration
}

func newLease(client *cluster.Client, name types.NamespacedName) *lease {
	return &lease{lock: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name},
		Client:     client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: fmt.Sprintf("garboard-reap-%08x", rand.Uint32())},
	}}
}

// hold runs work under the Lease. Its context ends when the Lease is given back.
func (l *lease) hold(ctx context.Context, work func(held context.Context)) error {
	record, asked, err := l.acquire(ctx)
	if err != nil {
		return fmt.Errorf("cannot take the Lease %s: %w", l.lock.Describe(), err)
	}
	held, end := context.WithDeadline(context.WithoutCancel(ctx), asked.Add(holdLimit))
	var releasing sync.WaitGroup
	releasing.Go(func() {
		<-held.Done()
		call, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTerm)
		defer cancel()
		record.HolderIdentity, record.LeaseDurationSeconds = "", 1
		// If this fails, the Lease runs out by itself.
		_ = l.lock.Update(call, record)
		l.released = &record
		l.longest = max(l.longest, time.Since(asked))
		l.next = time.Now().Add(shortPause)
		if l.shared {
			l.next = time.Now().Add(longPause)
		}
	})
	work(held)
	end()
	releasing.Wait()
	return nil
}

// acquire judges expiry by how long a record has stayed the same, as the CNI does, and by no one's clock.
func (l *lease) acquire(ctx context.Context) (ours resourcelock.LeaderElectionRecord, asked time.Time, _ error) {
	ctx, cancel := context.WithTimeout(ctx, leasePatience)
	defer cancel()
	var (
		seen      string
		seenSince time.Time
	)
	failure := errors.New("others hold it")
	for pause := time.Until(l.next); ; pause = 20*time.Millisecond + rand.N(60*time.Millisecond) {
		select {
		case <-ctx.Done():
			return ours, asked, failure
		case <-time.After(pause):
		}
		found, raw, err := l.lock.Get(ctx)
		now := metav1.Now()
		asked = now.Time
		ours = resourcelock.LeaderElectionRecord{
			HolderIdentity: l.lock.Identity(), LeaseDurationSeconds: int(leaseTerm.Seconds()),
			AcquireTime: now, RenewTime: now,
		}
		if apierrors.IsNotFound(err) {
			l.quiet, err = false, l.lock.Create(ctx, ours)
		} else if err == nil {
			if string(raw) != seen {
				seen, seenSince = string(raw), asked
			}
			free := found.HolderIdentity == ""
			l.quiet = free && l.released != nil && found.LeaderTransitions == l.released.LeaderTransitions
			l.shared = l.shared || l.released != nil && !l.quiet
			term := max(leaseTerm, time.Duration(found.LeaseDurationSeconds+1)*time.Second)
			if !free && asked.Sub(seenSince) < term {
				l.shared = true
				continue
			}
			ours.LeaderTransitions = found.LeaderTransitions + 1
			err = l.lock.Update(ctx, ours)
		}
		if err == nil || !cluster.Passing(err) && !apierrors.IsAlreadyExists(err) {
			return ours, asked, err
		}
		if ctx.Err() == nil && !apierrors.IsConflict(err) {
			failure = err
		}
	}
}
