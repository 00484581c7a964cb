package plan

import (
	"fmt"
	"slices"
)

var publish = Step{Action: Publish, Reason: Starting, Message: "Garboard's RBAC rules and add-ons go into the cluster"}

// rollOrder has the controller-manager last, since its new leader needs the most CPU.
var rollOrder = []Part{APIServer, Scheduler, ControllerManager}

// kubernetes changes one part after another, except in a resize.
func (p planner) kubernetes() Step {
	// This happens if the spec was set back just as an API server of the higher version became ready.
	if p.Release.Minor() < p.Versions.HighestMinor {
		return halt(VersionTooLow, fmt.Sprintf(
			"Kubernetes cannot be %s, since an API server has been ready as 1.%d; set the version forward again",
			p.Release, p.Versions.HighestMinor))
	}
	api := p.replace(APIServer)
	if api.Acts() || !p.AnyReady(APIServer) {
		return api
	}
	if !p.EverPublished {
		return publish
	}
	// No client may be newer than an API server, so the other parts roll only after those have.
	if slices.ContainsFunc(p.Instances(APIServer), p.misconfigured) {
		return api
	}

	replacements := []Step{api, p.replace(Scheduler), p.replace(ControllerManager)}
	steps := slices.Clone(replacements)
	for _, gateway := range p.Instances(Gateway) {
		if !gateway.Ready {
			steps = append(steps, p.awaitReady(gateway, Starting, "ready"))
		}
	}
	var endings []Step
	for at, part := range rollOrder {
		if replacements[at] == done {
			endings = append(endings, p.finishRoll(part))
		}
	}
	// Publishing comes after every other action, since the cluster's own policies can refuse it for good.
	steps = append(steps, where(endings, Step.Acts)...)
	if !p.PublishedCurrent {
		steps = append(steps, publish)
	}
	urgent := mostUrgent(append(steps, endings...))
	if urgent.Action == Wait {
		return p.overlap(urgent, replacements...)
	}
	return urgent
}

// mostUrgent returns the first step that can make progress. A part that has halted does not hold up the next.
func mostUrgent(steps []Step) Step {
	needed := where(steps, func(s Step) bool { return s != done })
	if len(needed) == 0 {
		return done
	}
	return preferring(needed, func(s Step) bool { return s.Action != Halt })[0]
}

// replace scales and rolls a part that keeps no data. A new instance is ready before an old one stops.
func (p planner) replace(part Part) Step {
	all, wanted := p.Instances(part), p.Parts[part].Replicas
	if at := slices.IndexFunc(all, func(i Instance) bool { return i.Phase == Retired }); at >= 0 {
		return all[at].retire(p.leaveReason(all[at]), "it has stopped")
	}
	staying := where(all, func(i Instance) bool { return i.Phase != Stopping })
	current := where(staying, func(i Instance) bool { return !p.outdated(i) })
	old := where(staying, p.outdated)
	step := firstNeeded(
		func() Step { return p.checkCrashes(part) },
		func() Step { return p.retireSurplus(current, old, wanted) },
	)
	at := slices.IndexFunc(all, func(i Instance) bool { return i.Phase == Stopping })
	if at >= 0 && step.Action != Stop {
		return all[at].retire(p.leaveReason(all[at]), "it has stopped")
	}
	if step != done {
		return step
	}

	reason, why := p.whyCreate(part, old)
	create := part.step(Create, reason, why)
	switch {
	case len(current) >= wanted:
		create = done
	case part == APIServer:
		create = p.admitRelease(create)
	}
	for _, i := range current {
		if i.EverReady && !i.Ready {
			return p.awaitReady(i, Healing, "ready")
		}
		if !i.Ready {
			return p.unlessHalted(p.awaitReady(i, reason, "ready"), create)
		}
	}
	return create
}

func (p planner) unlessHalted(step, next Step) Step {
	if step.Action == Halt {
		return step
	}
	return p.overlap(step, next)
}

func (p planner) whyCreate(part Part, old []Instance) (Reason, string) {
	switch {
	case p.Parts[part].Failure != "":
		return RolledBack, "it has the last working configuration"
	case len(old) > 0 && old[0].Release != p.Release:
		return ChangingVersion, fmt.Sprintf("%s replaces %s on %s", p.Release, old[0].Release, old[0].Name)
	case len(old) > 0:
		return Rolling, "it replaces " + old[0].Name
	case !slices.ContainsFunc(p.Instances(part), func(i Instance) bool { return i.EverReady }):
		return Starting, "there is none"
	}
	return ScalingUp, fmt.Sprintf("%d are wanted", p.Parts[part].Replicas)
}

func (p planner) retireSurplus(current, old []Instance, wanted int) Step {
	for _, i := range old {
		// An instance that has served before may be the only one that can, until the new revision is ready.
		if !i.Ready && (!i.EverReady || slices.ContainsFunc(current, isReady)) {
			return i.retire(Rolling, "it is outdated and not ready")
		}
	}
	readyOld := where(old, isReady)
	if len(readyOld) > 0 && len(readyOld)+count(current, isReady) > wanted && mayMakeWay(readyOld[0], current, wanted) {
		if step := p.awaitBalancer(current); step != done {
			return step
		}
		return readyOld[0].retire(Rolling, p.whyOutdated(readyOld[0])+", and enough others are ready")
	}
	if len(current) <= wanted {
		return done
	}
	surplus := preferring(current, func(i Instance) bool { return !i.Ready })
	// While the leader stays, its work does not pause.
	surplus = preferring(surplus, func(i Instance) bool { return i.Name != p.Leases[i.Part].Holder })
	return surplus[len(surplus)-1].retire(ScalingDown, "it is one too many")
}

// awaitBalancer is done once a load balancer has had time to notice each new instance.
func (p planner) awaitBalancer(current []Instance) Step {
	for _, i := range where(current, isReady) {
		if overlap := p.Parts[i.Part].Overlap; i.ReadyFor < overlap {
			return i.step(Wait, Rolling, fmt.Sprintf("waiting %s for the load balancer to notice %s", overlap, i.Name))
		}
	}
	return done
}

// mayMakeWay has the old instances of an elected part end together, after the last new one is ready.
// The Lease then changes hands once, and its holder is known to have ended. A new instance that
// cannot start may be waiting for the room that an old one takes.
func mayMakeWay(old Instance, current []Instance, wanted int) bool {
	cannotStart := func(i Instance) bool { return i.Failures >= MaxStartFailures }
	return old.Part == APIServer || count(current, isReady) >= wanted || slices.ContainsFunc(current, cannotStart)
}

func (p planner) leaveReason(i Instance) Reason {
	if p.outdated(i) {
		return Rolling
	}
	return ScalingDown
}
