package plan

import (
	"slices"
	"time"
)

// RelocationPause is how long no instance is relocated after a relocation was cancelled.
const RelocationPause = time.Hour

// Relocation says why a healthy instance should be replaced by one elsewhere, or on a larger volume.
type Relocation struct {
	Why string `json:"why"`
	// The successor runs on a node whose label Key has one of the Values. With no key, any node will do.
	Key    string   `json:"key,omitempty"`
	Values []string `json:"values,omitempty"`
	// Obstacle is why that cannot be done now.
	Obstacle string `json:"-"`
}

// Relocatable are the parts whose loss interrupts clients.
var Relocatable = []Part{Etcd, APIServer}

func isRelocating(i Instance) bool { return i.Relocating != nil }

// relocate picks one instance of a plane that is otherwise at rest. From then on that instance is
// outdated, and is replaced as in a roll.
func (p planner) relocate() Step {
	if p.Paused || p.now.Before(p.RelocationsResume) {
		return done
	}
	for _, part := range Relocatable {
		movable := where(p.All(part), func(i Instance) bool { return i.Misplaced != nil && i.Misplaced.Obstacle == "" })
		if len(movable) == 0 || part == Etcd && p.FreeSlots == 0 {
			continue
		}
		// While the leader stays, writes do not pause.
		next := preferring(movable, func(i Instance) bool {
			m, _ := p.Member(i.Name)
			return !m.Leader
		})[0]
		return next.step(Relocate, Rolling, next.Misplaced.Why)
	}
	return done
}

// cancelRelocation keeps an instance whose successor cannot start. The plane works without the move.
func (p planner) cancelRelocation() Step {
	for _, part := range Relocatable {
		all := p.All(part)
		at := slices.IndexFunc(all, isRelocating)
		if at < 0 {
			continue
		}
		if part == Etcd && p.FreeSlots == 0 && len(all) <= p.Parts[Etcd].Replicas {
			return all[at].step(CancelRelocation, Rolling, "there is no room for its successor")
		}
		if failed := where(all, p.failsToArrive); len(failed) > 0 {
			why := withProblem("its successor "+failed[0].Name+" cannot start", failed[0])
			return all[at].step(CancelRelocation, Rolling, why)
		}
	}
	return done
}

// failsToArrive does not count the time that a new instance takes to copy data or to fill its caches.
func (p planner) failsToArrive(i Instance) bool {
	if i.EverReady {
		return false
	}
	m, _ := p.Member(i.Name)
	loading := i.Passing || m.Joined && i.Failures == 0
	return i.Failures >= MaxStartFailures && !i.Pending || !loading && p.now.Sub(i.Since) > readyLimit
}
