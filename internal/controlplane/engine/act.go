package engine

import (
	"context"
	"errors"
	"time"

	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// act takes one step, and does not wait for what follows from it.
func (p *pass) act(ctx context.Context, step plan.Step) error {
	p.dropStaleIntents(step)
	if err := p.dispatch(ctx, step); err != nil {
		return err
	}
	return p.save(ctx)
}

// dropStaleIntents forgets a removal that did not happen, and a comparison that no change has used.
func (p *pass) dropStaleIntents(step plan.Step) {
	// A new engine compares the members again before it repeats a removal.
	comparing := step.Action == plan.Compare || p.observed.Comparison.Running
	for at := range p.plane.Instances {
		i := &p.plane.Instances[at]
		stillWanted := comparing || step.Action == plan.Remove && step.Name == i.Name
		// Without a quorum, the recorded role may be out of date.
		if i.Role != plan.Removed && !stillWanted && p.observed.Quorum() {
			i.Removal = nil
		}
	}
	if step.Reason == plan.AsSpecified {
		p.comparer.forget()
		p.plane.DoneRequests, p.plane.Rotation.Retiring = p.plane.Spec.Requests, false
	}
}

func (p *pass) dispatch(ctx context.Context, step plan.Step) error {
	i := p.plane.Find(step.Name)
	switch step.Action {
	case plan.Create:
		return p.create(step.Part)
	case plan.Start, plan.HandOver:
		return p.start(ctx, i)
	case plan.Stop:
		return p.stop(ctx, i, step.Reason)
	case plan.Kill:
		p.histories[i.Name].killedFor = step.Message
		return p.Platform.Stop(ctx, *i, platform.Kill)
	case plan.Discard:
		return p.remove(ctx, *i, platform.Delete)
	case plan.SetAside:
		return p.remove(ctx, *i, platform.Keep)
	case plan.Add, plan.Promote, plan.Remove:
		return p.changeMembership(ctx, step, i)
	case plan.Drain, plan.Resume, plan.Defragment, plan.Disarm:
		return p.active.Act(ctx, step.Action, etcdadmin.Subject{}, p.runs[i.Name].Probe)
	case plan.Admit, plan.Withhold:
		i.Withheld = step.Action == plan.Withhold
	case plan.Relocate:
		i.Relocating = p.runs[i.Name].Misplaced
	case plan.CancelRelocation:
		i.Relocating, p.plane.CancelledRelocation = nil, state.CancelledRelocation{At: p.now.UTC(), Why: step.Message}
	case plan.Compare:
		p.startComparison()
	case plan.BackUp:
		p.startBackup(step)
	case plan.Publish:
		err := p.publish(ctx)
		p.publishFailed = isFailure(err)
		return err
	case plan.ReleaseLease:
		return p.releaseLease(ctx, step.Part)
	case plan.RollBack:
		p.rollBack(step)
	case plan.Recover:
		return p.recoverFrom(ctx, i)
	case plan.AddKeys, plan.SwitchKeys, plan.RetireKeys:
		return p.changeKeys(ctx, step.Action)
	case plan.Survey:
		p.startSurvey()
	case plan.KeepKeys:
		p.plane.Rotation.Finish(p.plane.Spec.Requests)
	case plan.Stage:
		return p.stage(ctx)
	case plan.Switch:
		return p.switchToRestore(ctx)
	case plan.CancelRestore:
		return p.cancelRestore(ctx)
	}
	return nil
}

func (p *pass) create(part plan.Part) error {
	i := p.plane.NextInstance(part)
	if part == plan.Etcd {
		i.Role = plan.Candidate
		if p.plane.Created[part] == 1 {
			p.plane.Ledger.Founded = p.now.UTC().Truncate(time.Second)
		}
	} else {
		i.Revision, i.Withheld = p.desired.Parts[part].Revision, p.observed.WithholdsNew(part)
	}
	if _, known := p.plane.Revisions[i.Revision]; !known && part != plan.Etcd {
		p.plane.Revisions[i.Revision] = state.SpecOfPart(p.plane.SpecInForce(), part)
	}
	if err := p.Platform.Place(p.plane, &i); err != nil {
		return err
	}
	p.plane.Instances = append(p.plane.Instances, i)
	return nil
}

func (p *pass) start(ctx context.Context, i *state.Instance) error {
	if err := p.Platform.Place(p.plane, i); err != nil {
		return err
	}
	i.StopAsked = nil
	if err := p.save(ctx); err != nil {
		return err
	}
	rendered, err := p.render(ctx, *i)
	if err != nil {
		return err
	}
	launch := platform.Launch{Rendered: rendered, Spec: p.plane.SpecOf(*i), Revision: i.Revision}
	if launch.Revision == "" {
		launch.Revision = p.desired.Parts[i.Part].Revision
	}
	if i.Part != plan.Gateway {
		// Rendering has read these keys.
		launch.Term = p.keys[p.plane.KeyGenerationOf(*i)].parsed.TermFrom(p.now)
	}
	return p.Platform.Start(ctx, p.plane, *i, launch)
}

// stop evicts a voter, so that its budget judges between this step and a drain at the same moment.
func (p *pass) stop(ctx context.Context, i *state.Instance, reason plan.Reason) error {
	mode := platform.Graceful
	if i.Role == plan.Voter && reason != plan.RestartingInPlace && reason != plan.FallingAsleep {
		mode = platform.Evict
	}
	i.StopAsked = &state.StopRequest{Run: p.runs[i.Name].ID, At: p.now.UTC()}
	if err := p.save(ctx); err != nil {
		return err
	}
	err := p.Platform.Stop(ctx, *i, mode)
	if errors.As(err, &plan.NotYet{}) {
		i.StopAsked = nil
		return errors.Join(err, p.save(ctx))
	}
	return err
}

// remove has the platform go first, so that a crash before the record is dropped leaves nothing behind.
func (p *pass) remove(ctx context.Context, i state.Instance, data platform.DataPolicy) error {
	if err := p.Platform.Remove(ctx, p.plane, i, data); err != nil {
		return err
	}
	p.plane.Forget(i.Name)
	return nil
}

func (p *pass) changeMembership(ctx context.Context, step plan.Step, member *state.Instance) error {
	via, found := etcdadmin.Via(p.observed, member.Name)
	if !found {
		return plan.Later("no other voter takes clients")
	}
	switch step.Action {
	case plan.Promote:
		// From here on, a drain is judged as if the member voted.
		member.Promoting = true
	case plan.Remove:
		// Until then, the budget would let a drain take one of the voters that stay.
		if member.Role == plan.Voter && p.runs[member.Name].Protected {
			return plan.Later("its PodDisruptionBudget still counts it as ready")
		}
		member.Removal = &state.Removal{Why: step.Message, Disposable: step.Disposable}
	}
	if err := p.save(ctx); err != nil {
		return err
	}
	if step.Action != plan.Remove {
		if err := p.Platform.SyncMembers(ctx, p.plane); err != nil {
			return err
		}
	}
	err := p.active.Act(ctx, step.Action, p.subject(*member), p.runs[via].Probe)
	if !errors.As(err, &plan.NotYet{}) {
		p.comparer.forget()
	}
	return err
}

func (p *pass) publish(ctx context.Context) error {
	server := p.readyServer()
	if server == "" {
		return plan.Later("no API server is ready")
	}
	cluster := p.cluster()
	if err := p.active.Publish(ctx, server, cluster); err != nil {
		return err
	}
	p.plane.Published = cluster.Revision()
	return nil
}

// recoverFrom makes a survivor the founder of a new cluster. It rebuilds its data when it next starts.
func (p *pass) recoverFrom(ctx context.Context, survivor *state.Instance) error {
	observed, _ := p.observed.Member(survivor.Name)
	p.plane.Ledger.RecordRecovery(p.plane.Spec.Requests.Recover, observed, p.now)
	p.plane.AbandonCluster(survivor)
	survivor.Seed = control.SurvivorSeed(p.now)
	p.comparer.forget()
	delete(p.histories, survivor.Name)
	return p.stop(ctx, survivor, plan.Rebuilding)
}
