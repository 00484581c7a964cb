// Package engine looks after one control plane on any platform. Each pass accepts a spec, observes
// the plane, asks the planner for one step, takes it, and reports. State is stored before anything
// is done on its strength, so the engine may be stopped after any write.
package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// Config is what an Engine works with.
type Config struct {
	Ref      plan.Ref
	Platform platform.Platform
	Store    platform.Store
	Connect  Connect
	// Now is the clock.
	Now func() time.Time
	// Go runs work that outlasts a pass, such as a backup.
	Go func(work func())
}

// Engine keeps in memory what it can find out again, such as counts of failures and comparisons of data.
// All that a step's safety depends on is in the stored state. One goroutine at a time uses it.
type Engine struct {
	Config
	// keys has the generations that are in use.
	keys map[int]*keySet
	// settledKeys was the last generation of the keyring when the store last settled it.
	settledKeys int

	histories map[string]*history
	// lastTrouble is when each part was last seen with a fault.
	lastTrouble map[plan.Part]time.Time
	leases      map[plan.Part]*leaseWatch
	warmUps     map[string]*warmUp
	lookout     *Lookout
	tunnel      tunnelWatch
	holds       map[plan.Part]plan.Hold
	comparer    comparer
	backups     backupRunner
	continuous  continuousBackup
	surveyor    surveyor
	observed    plan.Observed
	// atRest means that the last pass found the plane as specified.
	atRest bool
	// publishFailed means that the cluster refused Garboard's objects at the last try.
	publishFailed bool
	// roomLackedSince is zero while etcd has the room that it needs.
	roomLackedSince time.Time
}

// New returns an Engine that has seen nothing yet. The caller closes it.
func New(config Config) *Engine {
	return &Engine{
		Config:      config,
		keys:        map[int]*keySet{},
		histories:   map[string]*history{},
		lastTrouble: map[plan.Part]time.Time{},
		leases:      map[plan.Part]*leaseWatch{},
		warmUps:     map[string]*warmUp{},
	}
}

// Close ends the engine's connections and background work. The plane keeps running.
func (e *Engine) Close() {
	e.comparer.forget()
	e.backups.reset()
	e.continuous.stop()
	e.surveyor.task.stop()
	e.tunnel.exchange.stop()
	for _, w := range e.warmUps {
		w.sweep.stop()
	}
	e.closeKeys()
}

// Observed is the plane as the last pass found it.
func (e *Engine) Observed() plan.Observed { return e.observed }

// Retry forgets past failures, so that the next status is about a new attempt.
func (e *Engine) Retry() {
	for _, h := range e.histories {
		h.failures, h.lastFailure = 0, platform.Exit{}
	}
	e.backups.failure = ""
}

// pass holds what one pass has found so far.
type pass struct {
	*Engine
	plane *state.Plane
	runs  map[string]platform.Run
	// active is nil if the plane's keys cannot be read and a restore is to replace them.
	active *keySet
	// ownCA is the user's, if there is one that can be used. Otherwise ownCAErr may say why not.
	ownCA    *pki.OwnCA
	ownCAErr error
	desired  plan.Desired
	now      time.Time
	// heldUp means that the engine itself was kept from running while it probed.
	heldUp bool
}

// Pass takes one step towards the document's spec, and writes the document's status whatever fails.
// The plane must have just been loaded from the store. Pass changes it.
func (e *Engine) Pass(ctx context.Context, plane *state.Plane, document *v1alpha1.ControlPlane) (plan.Step, error) {
	p := &pass{Engine: e, plane: plane, now: e.Now()}
	found, err := p.prepare(ctx, document.Spec)
	if err != nil {
		// Someone else has just stored a change, and the next pass will start from that.
		if !errors.As(err, &plan.NotYet{}) {
			ReportFailure(document, ReasonCannotObserve, err, p.now)
		}
		return plan.Step{}, err
	}

	step := plan.Next(p.desired, e.observed, p.now)
	found.step, e.atRest = step, step.Reason == plan.AsSpecified
	found.stepErr = p.act(ctx, step)
	// After a switch the observation is of the plane that was replaced.
	if step.Action != plan.Switch {
		found.notices, found.syncErr = p.sync(ctx, step, found.stepErr == nil)
		found.notices = slices.Concat(found.notices, p.tunnelNotices(), p.continuousNotices())
		p.resurvey(step)
	}
	p.report(document, found)
	return step, errors.Join(found.stepErr, found.exposeErr, found.syncErr)
}

// prepare does all that comes before planning, and stores what it has learnt.
func (p *pass) prepare(ctx context.Context, submitted v1alpha1.ControlPlaneSpec) (findings, error) {
	var found findings
	p.plane.UID = cmp.Or(p.plane.UID, state.NewUID())
	if err := p.followRestoreToken(ctx, submitted.Requests.Restore); err != nil {
		return found, err
	}
	if err := p.inspect(ctx); err != nil {
		return found, err
	}
	if !p.plane.AwaitsRestore(submitted) {
		found.refusal = p.accept(ctx, submitted)
		found.changesWait = submitted.Paused && !spec.Equal(spec.Inherit(submitted, p.plane.Spec), p.plane.Spec)
	} else if p.plane.Restore == nil && !p.plane.NeedsRestore {
		found.refusal = restoreCancelled(p.Ref)
	}
	found.exposeErr = p.Platform.Expose(ctx, p.plane)
	if err := p.observe(ctx); err != nil {
		return found, err
	}
	p.watchTunnel()
	p.watchWarmUps()
	p.watchLeases(ctx)
	p.lookout = p.newLookout()
	p.learnRollouts()
	p.learnChain()
	if err := p.save(ctx); err != nil {
		return found, err
	}
	p.followChain()
	return found, p.settleKeys(ctx)
}

// Look writes the document's status from one observation. It stores nothing and takes no step.
func (e *Engine) Look(ctx context.Context, plane *state.Plane, document *v1alpha1.ControlPlane) error {
	p, err := e.look(ctx, plane)
	if err == nil {
		p.report(document, findings{step: plan.Next(p.desired, e.observed, p.now)})
	}
	return err
}

// Forecast returns the steps that a valid spec would lead to. It stores nothing.
func (e *Engine) Forecast(ctx context.Context, plane *state.Plane, s v1alpha1.ControlPlaneSpec) ([]plan.Step, error) {
	if plane.Spec.Sleeping && !s.Sleeping {
		(&pass{Engine: e, plane: plane}).wake()
	}
	plane.Spec = s
	p, err := e.look(ctx, plane)
	if err != nil {
		return nil, err
	}
	return plan.Forecast(p.desired, e.observed, plane.Created, p.now), nil
}

func (e *Engine) look(ctx context.Context, plane *state.Plane) (*pass, error) {
	p := &pass{Engine: e, plane: plane, now: e.Now()}
	if err := p.inspect(ctx); err != nil {
		return nil, err
	}
	return p, p.observe(ctx)
}

func (p *pass) inspect(ctx context.Context) error {
	err := p.plane.Ledger.CheckEtcd()
	if err == nil {
		p.active, err = p.keysOf(ctx, p.plane.Keyring.Active())
	}
	// A restore is the way out for a plane that cannot be opened.
	if err != nil && p.plane.Restore == nil {
		return err
	}
	p.runs, err = p.Platform.Inspect(ctx, p.plane)
	return err
}

func (p *pass) save(ctx context.Context) error { return p.Store.Save(ctx, p.plane) }
