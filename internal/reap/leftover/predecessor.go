package leftover

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// Before release 0.8, whereabouts does not give a pod the address that an earlier pod of the same name has left.
// Later releases do not either, if the entry has no interface name.
// In a full pool, the pod then waits for its own entry.

// refusalLife is how long a refusal shows that a pod still waits. A kubelet may record only one in five minutes.
const refusalLife = 10 * time.Minute

// refusalDespite returns the event in which a claim's pool has lately refused the claim's own pod, or else nil.
func (c *census) refusalDespite(claim *Claim, pod *corev1.Pod) *corev1.Event {
	if pod == nil || claim.Pool == nil || pod.DeletionTimestamp != nil || Kept(pod) {
		return nil
	}
	event := c.AddressRefusal(pod)
	if event == nil || !cluster.NamesRange(event, claim.Pool.Range) ||
		c.Now.Sub(cluster.EventTime(event)) > refusalLife {
		return nil
	}
	return event
}

// occurrence changes each time that an event happens again.
func occurrence(event *corev1.Event) string {
	return fmt.Sprint(event.UID, " ", event.Count, " ", cluster.EventTime(event).Unix())
}

// mayStillRun says why an earlier pod could still run, and use its address. An entry names no node, so each node must
// be Ready or fenced.
func (c *census) mayStillRun() string {
	if !c.Nodes.Full("") {
		return "not all nodes are known"
	}
	for _, node := range c.Nodes.In("") {
		if !cluster.NodeReady(node) && !cluster.Fenced(node) {
			return "the earlier pod may still run on " + node.Name + ", which is neither Ready nor fenced"
		}
	}
	return ""
}
