package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/sleep"
)

// requestLife allows for an operator that is being replaced, and for clocks that differ.
const requestLife = 10 * time.Minute

// RestoreOptions are the user's part in a restore.
type RestoreOptions struct {
	// Edit is given the backup's spec.
	Edit Edit
	// Waiting is told what the restore is waiting for.
	Waiting func(string)
}

// NewRestoreRequest asks for a backup's data and keys, with a spec. replaced is nil for a new plane,
// and up says whether it is running.
func NewRestoreRequest(
	from *backup.Verified, s v1alpha1.ControlPlaneSpec, replaced *state.Plane, up bool,
) *state.RestoreRequest {
	now := time.Now()
	token := control.Stamp(now)
	var ledger state.Ledger
	if replaced != nil {
		ledger = replaced.Ledger
		// An earlier spec must not turn encryption off.
		if s.Backup.Recipients.List() == nil ||
			slices.Equal(s.Backup.Recipients.List(), from.Spec.Backup.Recipients.List()) {
			s.Backup.Recipients = cmp.Or(replaced.Spec.Backup.Recipients, s.Backup.Recipients)
		}
		// Stamps count seconds, and a token is never used twice.
		if !replaced.RestoreAsked(token) {
			token += "-" + state.NewUID()[:4]
		}
	}
	s.Requests = v1alpha1.Requests{Restore: token}
	return &state.RestoreRequest{FormatVersion: state.FormatVersion, Keys: from.Keys, Restore: state.Restore{
		Token: token, Expires: now.Add(requestLife).UTC(), Spec: s, Ledger: from.LedgerAfter(ledger),
		Offline: !up || replaced == nil || replaced.ClusterID == "",
	}}
}

// Delivery is a command's part in a restore that has been requested: it sends the snapshot to the
// member that the engine stages.
type Delivery struct {
	Plane Plane
	Route Route
	// Load returns nil for a plane whose state has not been created yet.
	Load    func(context.Context) (*state.Plane, error)
	From    *backup.Verified
	Request *state.RestoreRequest
	Waiting func(string)
	Pause   time.Duration
	// Withdraw takes the request back.
	Withdraw func(context.Context) error

	// sent means that the staged member has the snapshot, so that the restore needs this command no more.
	sent bool
}

// Run returns when the plane has switched. If that cannot happen, it withdraws the request.
func (d *Delivery) Run(ctx context.Context) error {
	err := d.awaitSwitch(ctx)
	if err == nil {
		return nil
	}
	if d.sent && !errors.As(err, &haltedError{}) {
		return fmt.Errorf("%w; the snapshot has arrived, so the restore goes on; `%s` shows how it stands",
			err, d.Plane.Ref().Command("status"))
	}
	if failed := d.Withdraw(context.WithoutCancel(ctx)); failed != nil {
		return fmt.Errorf("%w; the restore could not be withdrawn: %w", err, failed)
	}
	return fmt.Errorf("%w; the restore is withdrawn, and nothing was changed", err)
}

// haltedError means that the engine will not complete the restore.
type haltedError struct{ error }

func (d *Delivery) awaitSwitch(ctx context.Context) error {
	etcd, err := d.Route.connect(d.From.Keys)
	if err != nil {
		return err
	}
	defer etcd.Close()
	for {
		switched, awaited, err := d.advance(ctx, etcd)
		if switched || err != nil && ctx.Err() == nil {
			return err
		}
		d.Waiting(awaited)
		if !sleep.For(ctx, d.Pause) {
			return errors.New("stopped before the restore was complete: " + awaited)
		}
	}
}

// advance looks once, and sends the snapshot if it is awaited.
func (d *Delivery) advance(ctx context.Context, etcd *etcdadmin.Admin) (switched bool, awaited string, _ error) {
	// The status is read first, so that it cannot be from after the switch.
	report, err := d.Plane.Status(context.WithoutCancel(ctx))
	if err != nil {
		return false, "", err
	}
	plane, err := d.Load(context.WithoutCancel(ctx))
	if err != nil {
		return false, "", err
	}
	token := d.Request.Token
	outcome, awaited := engine.OutcomeOf(report.Plane)
	switch {
	case plane != nil && plane.LastRestore == state.RestoreResult{Token: token, Switched: true}:
		return true, "", nil
	case report.Plane.Spec.Requests.Restore != token:
		return false, awaited, haltedError{errors.New("another change of the spec has cancelled the restore")}
	case plane != nil && plane.LastRestore.Token == token:
		return false, awaited, haltedError{errors.New("the restore was cancelled, or another has replaced its request")}
	case outcome == engine.Halted:
		return false, awaited, haltedError{errors.New(awaited)}
	case plane == nil || plane.Restore == nil || plane.Restore.Token != token || plane.Restore.Member == "":
		return false, awaited, nil
	}

	member := plane.Find(plane.Restore.Member)
	asking, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	answer, unreachable := etcd.Status(asking, d.Route.AddressOf(*member))
	if unreachable != nil && !d.sent && ctx.Err() == nil {
		awaited += " (" + unreachable.Error() + ")"
	}
	if !answer.AwaitsSnapshot {
		return false, awaited, nil
	}
	awaited = "sending the snapshot to " + member.Name
	d.Waiting(awaited)
	bump := d.Request.Ledger.FirstRevision - d.From.Revision
	err = etcd.Seed(ctx, d.Route.AddressOf(*member), d.From.Snapshot(), bump)
	d.sent = err == nil
	return false, awaited, err
}
