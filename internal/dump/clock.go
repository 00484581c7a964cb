package dump

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

const (
	// heartbeatLag is how far behind a healthy node's status may be, with room for the collection.
	heartbeatLag = 15 * time.Minute
	// heartbeatPause is how long a kubelet goes without reporting an unchanged status.
	heartbeatPause = 5*time.Minute + 15*time.Second
)

// clock finds the time of a dump that does not state it. The newest timestamp would not do, since one
// node's clock can be hours ahead. A name or a file's date counts only if the heartbeats bear it out:
// a name has no zone, and a date changes when the dump is packed again.
func clock(s *cluster.Snapshot, guesses []time.Time) (now time.Time, from string) {
	var ready, all []time.Time
	for _, node := range s.Nodes.All() {
		beat := cluster.NodeReadiness(node).LastHeartbeatTime.Time
		if lease := s.Leases.Get(corev1.NamespaceNodeLease, node.Name); lease != nil && lease.Spec.RenewTime != nil {
			beat = lease.Spec.RenewTime.Time
		}
		if beat.IsZero() {
			continue
		}
		all = append(all, beat)
		if cluster.NodeReady(node) {
			ready = append(ready, beat)
		}
	}
	if len(ready) > 0 {
		all = ready
	}
	if len(all) == 0 {
		return lastConfirmedChange(s), "the last change, since it has no node heartbeats"
	}
	median := slices.SortedFunc(slices.Values(all), time.Time.Compare)[(len(all)-1)/2]
	for _, guess := range guesses {
		if ahead := guess.Sub(median); ahead >= 0 && ahead < heartbeatLag {
			return guess, "the dump's name or files"
		}
	}
	if later := lastChange(s, median.Add(heartbeatPause)); later.After(median) {
		return later, "the median node heartbeat, and the changes just after it"
	}
	return median, "the median node heartbeat"
}

// eachChange visits the times that a dump records.
// Each has the node whose clock gave it, or none for the control plane's.
func eachChange(s *cluster.Snapshot, see func(at time.Time, node string)) {
	for _, pod := range s.Pods.All() {
		see(pod.CreationTimestamp.Time, "")
		if pod.DeletionTimestamp != nil && pod.DeletionGracePeriodSeconds != nil {
			see(pod.DeletionTimestamp.Add(-time.Duration(*pod.DeletionGracePeriodSeconds)*time.Second), "")
		}
		see(cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime.Time, pod.Spec.NodeName)
		for _, container := range pod.Status.ContainerStatuses {
			if exit := container.LastTerminationState.Terminated; exit != nil {
				see(exit.FinishedAt.Time, pod.Spec.NodeName)
			}
		}
	}
	for _, event := range s.Events.All() {
		see(event.CreationTimestamp.Time, "")
		see(cluster.EventTime(event), event.Source.Host)
	}
}

// lastChange returns the latest time before a limit, which keeps a node's clock in check.
func lastChange(s *cluster.Snapshot, limit time.Time) (last time.Time) {
	eachChange(s, func(at time.Time, _ string) {
		if at.After(last) && at.Before(limit) {
			last = at
		}
	})
	return last
}

// lastConfirmedChange returns the latest time that the control plane, two nodes or the only node have reached.
func lastConfirmedChange(s *cluster.Snapshot) time.Time {
	latest := map[string]time.Time{}
	eachChange(s, func(at time.Time, node string) {
		if at.After(latest[node]) {
			latest[node] = at
		}
	})
	for _, lease := range s.Leases.All() {
		if renewed := lease.Spec.RenewTime; renewed != nil && renewed.After(latest[""]) {
			latest[""] = renewed.Time
		}
	}
	confirmed := latest[""]
	delete(latest, "")
	byNodes := slices.SortedFunc(maps.Values(latest), time.Time.Compare)
	if len(byNodes) > 0 && byNodes[max(len(byNodes)-2, 0)].After(confirmed) {
		return byNodes[max(len(byNodes)-2, 0)]
	}
	return confirmed
}
