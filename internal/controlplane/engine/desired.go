package engine

import (
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// probation is how long after its roll a revision can still be rolled back for crashing.
const probation = 10 * time.Minute

// defaultRoomPatience is more than an autoscaler usually takes to add a node.
const defaultRoomPatience = 5 * time.Minute

// Desired is what a plane's state asks of the planner.
func Desired(ref plan.Ref, plane *state.Plane, layout platform.Layout) plan.Desired {
	s := plane.Spec
	desired := plan.Desired{
		Ref: ref, Parts: map[plan.Part]plan.Target{}, Release: kubeversion.Of(s), Paused: s.Paused,
		Sleeping:   s.Sleeping,
		OneMachine: layout.OneMachine(), Recover: plane.Ledger.RecoverAsked(s.Requests.Recover),
	}
	if !desired.OneMachine {
		desired.RoomPatience = s.ProgressDeadline.Or(defaultRoomPatience)
	}
	if quota := component.Quota(s); quota < plane.Quota {
		desired.PendingQuota = quota
	}
	for _, part := range append([]plan.Part{plan.Etcd, plan.Gateway}, plan.KubernetesParts...) {
		target := plan.Target{Replicas: 1, Revision: revisionOf(plane, layout, part)}
		if s.AvailabilityPolicy == v1alpha1.HighlyAvailable {
			target.Replicas = component.Of(part).Replicas
		}
		if component.Of(part).Program != "" {
			applyRollout(&target, plane, part)
		}
		if part == plan.APIServer && !desired.OneMachine {
			target.Overlap = s.APIServer.ShutdownDelay.Or(0)
		}
		desired.Parts[part] = target
	}
	return desired
}

// revisionOf identifies the configuration that the spec gives a part.
func revisionOf(plane *state.Plane, layout platform.Layout, part plan.Part) string {
	s := plane.SpecInForce()
	return component.Revision(part, component.RevisionInput{
		Spec:          s,
		Site:          layout.Site(plane, state.Instance{Part: part}),
		KeyGeneration: plane.Keyring.ActiveGeneration(),
		Platform:      layout.Fingerprint(s, part),
	})
}

func applyRollout(target *plan.Target, plane *state.Plane, part plan.Part) {
	rollout := plane.Rollouts[part]
	if rollout.Failed == target.Revision {
		target.Revision, target.Failure = rollout.Proven, rollout.Failure
	}
	target.Proven = rollout.Proven == target.Revision
	// A new plane with Garboard's own flags need not wait: the tests have proven those.
	customized := len(component.Settings(&plane.Spec, part).ExtraArgs) > 0
	target.MustLead = component.Of(part).Elected && (rollout.Proven != "" || customized)

	fallback := rollout.Proven
	if target.Proven {
		fallback = rollout.Previous
	}
	target.CanRollBack = fallback != "" && canRollBack(plane, part, plane.Revisions[fallback])
}

// canRollBack says whether going back to an earlier spec would change anything, and is within the rules of skew.
func canRollBack(plane *state.Plane, part plan.Part, earlier v1alpha1.ControlPlaneSpec) bool {
	if spec.Equal(state.SpecOfPart(earlier, part), state.SpecOfPart(plane.SpecInForce(), part)) {
		return false
	}
	from, to := kubeversion.Of(plane.Spec), kubeversion.Of(earlier)
	if part == plan.APIServer {
		// The other parts may already have rolled, and none of them may be newer than an API server.
		return to == from
	}
	return to.Minor() <= from.Minor()
}

// learnRollouts records the rolls that have completed, and forgets what the spec has left behind.
func (p *pass) learnRollouts() {
	for _, part := range plan.KubernetesParts {
		rollout, target := p.plane.Rollouts[part], p.desired.Parts[part]
		if target.Failure == "" {
			rollout.Failed, rollout.Failure = "", ""
		}
		if !target.Proven || p.now.Sub(rollout.ProvenAt) > probation {
			rollout.Previous = ""
		}
		if !target.Proven && p.desired.RollComplete(p.observed, part) {
			rollout = state.Rollout{Proven: target.Revision, ProvenAt: p.now.UTC(), Previous: rollout.Proven}
		}
		if rollout != p.plane.Rollouts[part] {
			p.plane.Rollouts[part] = rollout
			p.desired = Desired(p.Ref, p.plane, p.Platform)
		}
	}
}

func (p *pass) rollBack(step plan.Step) {
	rollout := p.plane.Rollouts[step.Part]
	rollout.Failed, rollout.Failure = p.desired.Parts[step.Part].Revision, step.Message
	if rollout.Proven == rollout.Failed {
		rollout.Proven = rollout.Previous
	}
	rollout.Previous = ""
	p.plane.Rollouts[step.Part] = rollout
}
