package engine

import (
	"context"
	"time"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// sync has the platform maintain all that is not a step of the planner's. It does so only from
// a state that has been stored.
func (p *pass) sync(ctx context.Context, step plan.Step, stored bool) ([]platform.Notice, error) {
	if p.active == nil {
		return nil, nil
	}
	if !stored {
		// The step's own error is the one to report.
		if p.save(ctx) != nil {
			return nil, nil //nolint:nilerr // See above.
		}
	}
	upkeep := platform.Upkeep{
		Render:             func(i state.Instance) (component.Rendered, error) { return p.render(ctx, i) },
		Room:               p.roomWanted(),
		KubeconfigRevision: p.kubeconfigRevision(),
		Kubeconfig: func() ([]byte, error) {
			return Kubeconfig(p.Ref, p.plane, p.active.parsed, pki.Admin, p.now)
		},
	}
	for _, gateway := range p.observed.Instances(plan.Gateway) {
		if gateway.Ready && gateway.Name != step.Name {
			upkeep.ReadyGateways = append(upkeep.ReadyGateways, gateway.Name)
		}
	}
	var lifted []platform.Notice
	p.holds = plan.NextHolds(p.holds, p.desired, p.observed, step, p.now)
	for _, part := range []plan.Part{plan.Etcd, plan.APIServer} {
		if why := p.holds[part].LiftedFor; why != "" {
			upkeep.Lifted = append(upkeep.Lifted, part)
			lifted = append(lifted, platform.Notice{
				Effect: platform.Degrades, Reason: ReasonBudgetLifted, Message: why,
			})
		}
	}
	upkeep.AtRest = step.Reason == plan.AsSpecified && !p.plane.Spec.Paused && len(lifted) == 0
	notices, err := p.Platform.Sync(ctx, p.plane, upkeep)
	if err == nil {
		err = p.save(ctx)
	}
	return append(lifted, notices...), err
}

// roomWanted also notes since when room has been lacking.
func (p *pass) roomWanted() plan.Room {
	room := plan.RoomWanted(p.desired, p.observed, p.now)
	if !room.Lacking {
		p.roomLackedSince = time.Time{}
	} else if p.roomLackedSince.IsZero() {
		p.roomLackedSince = p.now
	}
	return room
}
