package plan

import (
	"fmt"
	"time"
)

// holdLimit is the least time for which an only instance that cannot move holds up the drain of its node.
const holdLimit = time.Minute

// Hold is the only ready voter or API server while it is on a cordoned node. Its
// PodDisruptionBudget then holds up the node's drain until a successor is ready elsewhere.
type Hold struct {
	Since time.Time
	// LiftedFor is why the budget was lifted. It stays lifted until the instance or the cordon has gone.
	LiftedFor string
}

// NextHolds returns the holds that follow from the earlier ones, an observation and its step.
func NextHolds(earlier map[Part]Hold, d Desired, o Observed, step Step, now time.Time) map[Part]Hold {
	protected := map[Part][]Instance{APIServer: where(o.Instances(APIServer), isReady)}
	for _, m := range o.WithRole(Voter) {
		protected[Etcd] = append(protected[Etcd], m.Instance)
	}
	// Publishing comes after any move that can be made.
	stuck := step.Action == Halt && step.Reason != Paused || step.Action == Publish || !o.Quorum()
	holds := map[Part]Hold{}
	for part, instances := range protected {
		if len(instances) != 1 || !instances[0].Cordoned {
			continue
		}
		hold, known := earlier[part]
		if !known {
			hold.Since = now
		}
		held := now.Sub(hold.Since)
		pendingTooLong := step.Reason == Pending && held >= d.RoomPatience
		if (stuck || pendingTooLong) && held >= holdLimit {
			hold.LiftedFor = fmt.Sprintf("the plane could not leave the cordoned node %s, so its "+
				"PodDisruptionBudget is lifted, and an eviction will interrupt it: %s",
				instances[0].Place.Node, step)
		}
		holds[part] = hold
	}
	return holds
}
