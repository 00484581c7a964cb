package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// followRestoreToken begins the restore that a new token asks for, and cancels one whose token is gone.
func (p *pass) followRestoreToken(ctx context.Context, token string) error {
	if p.plane.Restore != nil && p.plane.Restore.Token != token {
		if err := p.cancelRestore(ctx); err != nil {
			return err
		}
	}
	if !p.plane.RestoreAsked(token) {
		return nil
	}
	request, err := p.Store.RestoreRequest(ctx, token)
	if err != nil {
		return err
	}
	// A token without a request comes from a document that is applied again.
	if request == nil {
		p.plane.LastRestore = state.RestoreResult{Token: token}
		return nil
	}
	if p.checkRestore(request) != nil {
		p.plane.LastRestore = state.RestoreResult{Token: token, Cancelled: true}
		if err := p.save(ctx); err != nil {
			return err
		}
		return p.Store.DeleteRestoreRequest(ctx, token)
	}
	return p.beginRestore(ctx, request)
}

// checkRestore repeats the checks that the command has made, since anyone who may write the request
// may skip the command.
func (p *pass) checkRestore(request *state.RestoreRequest) error {
	if request.FormatVersion != state.FormatVersion {
		return state.ErrRequestOfOtherRelease
	}
	_, badKeys := request.Keys.Parse()
	return errors.Join(badKeys, request.Ledger.CheckEtcd(), p.plane.CheckHosted(request.Spec))
}

func (p *pass) beginRestore(ctx context.Context, request *state.RestoreRequest) error {
	restore := request.Restore
	restore.Member, restore.KeyGeneration = "", p.plane.Keyring.Stage()
	if err := p.Store.StageKeys(ctx, restore.KeyGeneration, request.Keys); err != nil {
		return err
	}
	p.plane.Restore = &restore
	if err := p.save(ctx); err != nil {
		return err
	}
	return p.Store.DeleteRestoreRequest(ctx, restore.Token)
}

func (p *pass) cancelRestore(ctx context.Context) error {
	if err := p.Store.DeleteRestoreRequest(ctx, p.plane.Restore.Token); err != nil {
		return err
	}
	p.plane.CancelRestore()
	return p.save(ctx)
}

func (p *pass) stage(ctx context.Context) error {
	member := p.plane.NextInstance(plan.Etcd)
	member.Role, member.Seed = plan.Staged, control.UploadSeed(p.plane.Restore.Token)
	if err := p.Platform.Place(p.plane, &member); err != nil {
		return err
	}
	p.plane.Instances, p.plane.Restore.Member = append(p.plane.Instances, member), member.Name
	return p.save(ctx)
}

// switchToRestore first sets the old state and keys aside, since the old members' data is of no use without them.
func (p *pass) switchToRestore(ctx context.Context) error {
	restore := p.plane.Restore
	if err := p.Store.DeleteRestoreRequest(ctx, restore.Token); err != nil {
		return err
	}
	staged := p.keys[restore.KeyGeneration]
	sameKeys := p.active != nil && maps.EqualFunc(p.active.bundle, staged.bundle, slices.Equal)
	if len(p.observed.Members) > 0 || !sameKeys {
		if err := p.Store.SetAside(ctx, state.SetAsideName(restore.Token), p.plane.WithoutRestore()); err != nil {
			return err
		}
	}
	p.plane.SwitchToRestore()
	p.comparer.forget()
	p.backups.reset()
	p.continuous.stop()
	p.closeKeys()
	return p.save(ctx)
}

func restoreCancelled(ref plan.Ref) error {
	return platform.Notice{Reason: string(plan.RestoreCancelled), Message: fmt.Sprintf(
		"a restore was cancelled before it replaced anything, and the spec is still the backup's; "+
			"run `%s` again, or `%s` to go back to the plane's own spec", ref.Command("restore"), ref.Command("up"))}
}
