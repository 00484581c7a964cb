package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/plaintext"
)

// learnKeys says how the rotation stands, and drops the requests that have nothing to do.
func (p *pass) learnKeys() plan.Keys {
	bundle, rotation, requests := p.active.bundle, &p.plane.Rotation, p.plane.Spec.Requests
	due := p.dueKeys()
	firstKey, first := p.active.parsed.FirstToExpire()
	keys := plan.Keys{
		HasNext: len(bundle.Next()) > 0, HasOld: len(bundle.Old()) > 0, PublishFailed: p.publishFailed,
		Expired:       p.now.After(first.Expires()) && slices.Contains(append(bundle.Next(), due...), firstKey),
		EarlierBackup: p.backups.task.running() && p.backups.keyGeneration != p.plane.Keyring.Active(),
	}
	switch {
	case len(due) == 0 && rotation.RotateAsked(requests):
		rotation.Begin(requests)
	case rotation.RotateAsked(requests):
		keys.Due = "a rotation of " + pki.Names(due) + " was requested"
	case len(due) > 0:
		keys.Due = "your CA has changed"
	}
	if !keys.HasNext && !keys.HasOld {
		rotation.Finish(requests)
	}
	keys.Finish, keys.Force = rotation.FinishAsked(requests), rotation.ForceAsked(requests)
	if ledger := &p.plane.Ledger; ledger.NewKeysSince.IsZero() && affectsPods(bundle.Old()) && p.serversSwitched() {
		ledger.NewKeysSince = p.now.UTC().Truncate(time.Second)
	}
	p.collectSurvey(&keys)
	return keys
}

func affectsPods(keys []pki.Key) bool {
	return slices.Contains(keys, v1alpha1.KeyCA) || slices.Contains(keys, v1alpha1.KeyServiceAccount)
}

// serversSwitched says whether every API server has the active keys, also those that are stopping.
func (p *pass) serversSwitched() bool {
	wanted := revisionOf(p.plane, p.Platform, plan.APIServer)
	isOld := func(i state.Instance) bool { return i.Revision != wanted }
	return p.observed.AnyReady(plan.APIServer) && !slices.ContainsFunc(p.plane.Of(plan.APIServer), isOld)
}

func (p *pass) hasOwnCA() bool { return p.ownCA != nil || p.ownCAErr != nil }

// dueKeys are those that are to get a successor. A user's own CA gets one only from the user.
func (p *pass) dueKeys() []pki.Key {
	s := p.plane.Spec
	return slices.DeleteFunc(slices.Clone(pki.AllKeys), func(key pki.Key) bool {
		if key == v1alpha1.KeyCA && p.hasOwnCA() {
			return p.ownCA == nil || p.ownCA.IsIn(p.active.bundle)
		}
		chosen := len(s.Keys.Rotate) == 0 || slices.Contains(s.Keys.Rotate, key)
		return !chosen || !p.plane.Rotation.RotateAsked(s.Requests)
	})
}

// changeKeys stores the next generation of keys, and then makes it the active one in one write of the state.
func (p *pass) changeKeys(ctx context.Context, action plan.Action) error {
	before := p.active.bundle
	bundle, activated, err := p.changedKeys(action)
	if err != nil {
		return err
	}
	// This retires what an earlier try has staged.
	p.plane.Keyring.Activate(p.plane.Keyring.Active())
	// The number is taken first, so that no other engine can write other keys under it.
	generation := p.plane.Keyring.Stage()
	if err := p.save(ctx); err != nil {
		return err
	}
	if err := p.Store.StageKeys(ctx, generation, bundle); err != nil {
		return err
	}
	changed, err := p.keysOf(ctx, generation)
	if err != nil {
		return err
	}
	p.active.Close()
	delete(p.keys, p.plane.Keyring.Active())
	p.active = changed
	p.plane.Keyring.Advance(bundle.Differs(before))
	activated()
	return nil
}

// changedKeys returns the keys after a step, and what changes in the state when they become active.
func (p *pass) changedKeys(action plan.Action) (_ pki.Bundle, activated func(), _ error) {
	bundle, rotation, requests := p.active.bundle, &p.plane.Rotation, p.plane.Spec.Requests
	switch action {
	case plan.AddKeys:
		added, err := bundle.WithNext(p.dueKeys(), p.ownCA, p.now)
		return added, func() { rotation.Begin(requests) }, err
	case plan.SwitchKeys:
		switched, err := bundle.Switched(p.now)
		return switched, func() {
			if affectsPods(bundle.Next()) {
				p.plane.Ledger.NewKeysSince = time.Time{}
			}
		}, err
	}
	keys := bundle.Old()
	if !p.surveyor.last.reencrypted {
		keys = slices.DeleteFunc(keys, func(key pki.Key) bool { return key == v1alpha1.KeyEncryption })
	}
	retired, complete := bundle.Retired(keys)
	return retired, func() {
		if rotation.Retiring = true; complete {
			rotation.Finish(requests)
		}
	}, nil
}

// keysStatus keeps the last dependents until this engine has looked for itself.
func (p *pass) keysStatus(last *v1alpha1.KeysStatus) *v1alpha1.KeysStatus {
	if p.active == nil {
		return last
	}
	next, old := p.active.bundle.Next(), p.active.bundle.Old()
	_, first := p.active.parsed.FirstToExpire()
	status := &v1alpha1.KeysStatus{OwnCA: p.hasOwnCA(), CAExpires: metav1.NewTime(first.Expires())}
	for _, key := range pki.AllKeys {
		if slices.Contains(next, key) || slices.Contains(old, key) {
			status.Rotating = append(status.Rotating, key)
		}
	}
	switch surveyed := p.surveyor.last.subject == p.surveySubject(); {
	case len(next) > 0:
		status.Phase = v1alpha1.RotationTrusting
	case p.plane.Rotation.Retiring:
		status.Phase = v1alpha1.RotationRetiring
	case len(old) == 0:
	case surveyed:
		status.Phase, status.Dependents = v1alpha1.RotationAwaitingFinish, p.surveyor.last.dependents
	case last != nil && last.Phase == v1alpha1.RotationAwaitingFinish:
		status.Phase, status.Dependents = last.Phase, last.Dependents
	default:
		status.Phase = v1alpha1.RotationSwitching
	}
	return status
}

func (p *pass) keyWarnings() (warnings []string) {
	if p.ownCAErr != nil {
		warnings = append(warnings, p.ownCAErr.Error()+"; the plane keeps the CA that it has")
	}
	if p.active == nil {
		return warnings
	}
	if key, first := p.active.parsed.FirstToExpire(); first.ExpiresSoon(p.now) {
		remedy := "run `" + p.Ref.Command("rotate-keys") + "`"
		if key == v1alpha1.KeyCA && p.hasOwnCA() {
			remedy = "give the plane a new one"
		}
		warnings = append(warnings,
			fmt.Sprintf("the key %s expires at %s; %s", key, first.Expires().UTC().Format(time.RFC3339), remedy))
	}
	if last := p.surveyor.last; last.subject == p.surveySubject() && last.err != nil {
		warnings = append(warnings, "cannot tell what depends on the old keys: "+plaintext.Note(last.err.Error()))
	}
	return warnings
}
