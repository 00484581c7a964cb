// Package live reads a running cluster for doctor. It only reads.
package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/reap/leftover"
)

const (
	// dwell is how long an address must stay leaked, so that one on its way back is not reported.
	dwell    = 3 * time.Second
	maxLogs  = 50
	logLimit = 5 * time.Second
)

// Read takes all namespaces, and of a kind for which that is forbidden only the one given.
func Read(ctx context.Context, client *cluster.Client, namespace string) (*cluster.Source, error) {
	serverVersion, err := client.Version(ctx)
	if err != nil {
		return nil, err
	}
	reading := client.NewReading()
	reading.Trim = cluster.Trim
	for _, kinds := range cluster.InReadingOrder() {
		// Each failure is recorded, and one kind that cannot be read may be the very incident.
		_ = reading.Read(ctx, scopes(kinds, "")...)
		refused := slices.DeleteFunc(slices.Clone(kinds), func(kind *cluster.Kind) bool {
			return reading.Coverage(kind).Lacking == "" || reading.Coverage(kind).Unserved || !kind.Namespaced()
		})
		_ = reading.Read(ctx, scopes(refused, namespace)...)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	source := &cluster.Source{
		Snapshot: reading.Snapshot,
		Kind:     "live cluster",
		Version:  serverVersion,
		TimeFrom: "the API server's clock",
	}
	for _, kind := range cluster.Kinds {
		switch coverage := source.Coverage(kind); {
		case coverage.Unserved:
		case coverage.Lacking != "" && coverage.Any():
			problem := fmt.Sprintf("%s outside %s: %s", kind.Resource, namespace, coverage.Lacking)
			source.Problems = append(source.Problems, problem)
		case coverage.Lacking != "":
			source.Problems = append(source.Problems, kind.Resource+": "+coverage.Lacking)
		case kind == cluster.Event:
			coverage.MarkFull("")
		}
	}
	if !source.Pods.Any() && !source.Nodes.Any() {
		return nil, errors.New("cannot read pods or nodes: " + source.Pods.Lacking)
	}
	source.Logs = readLogs(ctx, client, source.Snapshot)
	return source, confirmLeaks(ctx, client, source.Snapshot)
}

func scopes(kinds []*cluster.Kind, namespace string) (all []cluster.Scope) {
	for _, kind := range kinds {
		switch kind {
		case cluster.Event:
			for _, fields := range []string{"type=Warning", "reason=TriggeredScaleUp", "reason=Nominated"} {
				all = append(all, cluster.Scope{Kind: kind, Namespace: namespace, Fields: fields})
			}
		default:
			all = append(all, cluster.Scope{Kind: kind, Namespace: namespace})
		}
	}
	return all
}

// readLogs takes one troubled pod of each workload.
func readLogs(ctx context.Context, client *cluster.Client, s *cluster.Snapshot) map[cluster.ContainerKey]cluster.Log {
	var (
		mu      sync.Mutex
		reading errgroup.Group
	)
	logs, seen := map[cluster.ContainerKey]cluster.Log{}, map[v1alpha1.ObjectRef]bool{}
	reading.SetLimit(16)
	for _, pod := range s.Pods.All() {
		key, restarted, troubled := cluster.Troubled(pod)
		node := s.Nodes.Get("", pod.Spec.NodeName)
		if !troubled || seen[s.WorkloadOf(pod).Ref] || len(seen) >= maxLogs || node != nil && !cluster.NodeReady(node) {
			continue
		}
		seen[s.WorkloadOf(pod).Ref] = true
		reading.Go(func() error {
			limited, cancel := context.WithTimeout(ctx, logLimit)
			defer cancel()
			for _, previous := range slices.Compact([]bool{restarted, false}) {
				options := &corev1.PodLogOptions{
					Container:  key.Container,
					Previous:   previous,
					TailLines:  new(int64(30)),
					LimitBytes: new(int64(64 << 10)),
				}
				text, err := client.CoreV1().Pods(key.Namespace).GetLogs(key.Pod, options).DoRaw(limited)
				if err == nil && cluster.IsContainerLog(text) {
					mu.Lock()
					logs[key] = cluster.Log{Text: string(text)}
					mu.Unlock()
					break
				}
			}
			return nil
		})
	}
	// A log only adds to the evidence.
	_ = reading.Wait()
	return logs
}

// confirmLeaks reads the pools once more, and drops the entries and reservations that have gone or changed.
func confirmLeaks(ctx context.Context, client *cluster.Client, s *cluster.Snapshot) error {
	filter := leftover.Filter{ReapFilter: v1alpha1.ReapFilter{Only: v1alpha1.Addresses}}
	if len(leftover.Find(s, filter).Leftovers) == 0 {
		return nil
	}
	time.Sleep(dwell)
	again := client.NewReading()
	if err := again.Read(ctx, cluster.Scope{Kind: cluster.Pool}, cluster.Scope{Kind: cluster.Reservation}); err != nil {
		return err
	}
	for _, pool := range s.Pools.All() {
		if now := again.Pools.Get(pool.Namespace, pool.Name); now != nil {
			maps.DeleteFunc(pool.Spec.Allocations, func(offset string, entry cluster.Allocation) bool {
				return now.Spec.Allocations[offset] != entry
			})
		}
	}
	for _, reservation := range s.Reservations.All() {
		if again.Reservations.Absent(reservation.Namespace, reservation.Name) {
			s.Remove(cluster.Reservation, reservation)
		}
	}
	return nil
}
