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
	dwell   = 3 * time.Second
	maxLogs = 80
	// shortLine turns a number of bytes into enough lines.
	shortLine = 80
	logLimit  = 5 * time.Second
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
		Kind:     cluster.Live,
		Version:  serverVersion,
		TimeFrom: "the API server's clock",

		ServingCertificate: client.ServingCertificate(),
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
			all = append(all, cluster.Scope{Kind: kind, Namespace: namespace, Fields: "type=Warning"})
			for _, reason := range cluster.TellingNormalReasons {
				all = append(all, cluster.Scope{Kind: kind, Namespace: namespace, Fields: "reason=" + reason})
			}
		default:
			all = append(all, cluster.Scope{Kind: kind, Namespace: namespace})
		}
	}
	return all
}

// chooseLogs takes the control plane's pods first, and then one troubled pod of each workload.
func chooseLogs(s *cluster.Snapshot) []cluster.TellingLog {
	var controlPlane, others []cluster.TellingLog
	seen := map[v1alpha1.ObjectRef]bool{}
	for _, pod := range s.Pods.All() {
		logs, node := cluster.TellingLogs(pod), s.Nodes.Get("", pod.Spec.NodeName)
		silent := cluster.NodeReadiness(node).Status == corev1.ConditionUnknown
		switch {
		case len(logs) == 0 || silent:
		case cluster.Component(pod) != "":
			controlPlane = append(controlPlane, logs...)
		case !seen[s.WorkloadOf(pod).Ref]:
			seen[s.WorkloadOf(pod).Ref], others = true, append(others, logs...)
		}
	}
	all := slices.Concat(controlPlane, others)
	return all[:min(len(all), maxLogs)]
}

func readLogs(ctx context.Context, client *cluster.Client, s *cluster.Snapshot) map[cluster.ContainerKey]cluster.Log {
	var (
		mu      sync.Mutex
		reading errgroup.Group
	)
	logs := map[cluster.ContainerKey]cluster.Log{}
	reading.SetLimit(16)
	for _, wanted := range chooseLogs(s) {
		reading.Go(func() error {
			if text := readLog(ctx, client, wanted); text != "" {
				mu.Lock()
				defer mu.Unlock()
				logs[wanted.ContainerKey] = cluster.Log{Text: text}
			}
			return nil
		})
	}
	// A log only adds to the evidence.
	_ = reading.Wait()
	return logs
}

// readLog prefers the log of the run that crashed. It is empty if the kubelet serves none.
func readLog(ctx context.Context, client *cluster.Client, wanted cluster.TellingLog) string {
	ctx, cancel := context.WithTimeout(ctx, logLimit)
	defer cancel()
	tail := cluster.LogTail(wanted.Container)
	for _, previous := range slices.Compact([]bool{wanted.Restarted, false}) {
		options := &corev1.PodLogOptions{
			Container: wanted.Container, Previous: previous, Timestamps: true,
			TailLines: new(int64(tail / shortLine)), LimitBytes: new(int64(1 << 20)),
		}
		text, err := client.CoreV1().Pods(wanted.Namespace).GetLogs(wanted.Pod, options).DoRaw(ctx)
		if err == nil && cluster.IsContainerLog(text) {
			return string(text[max(len(text)-tail, 0):])
		}
	}
	return ""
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
