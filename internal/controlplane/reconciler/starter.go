package reconciler

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/etcdadmin"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/sleep"
)

// ReasonCannotRestore is that of a new plane whose backup cannot be used.
const ReasonCannotRestore = "CannotRestore"

const (
	// declaredPrefix begins the token of a restore that spec.restoreFrom has asked for.
	declaredPrefix = "declared-"
	startRetry     = time.Minute
)

// startSlots bounds the backups that the operator holds on its disk at once.
var startSlots = semaphore.NewWeighted(4)

// starter does for spec.restoreFrom what `garboard restore` does for a user. The operator never writes a
// spec, so the engine is shown the one of the restore until the plane has its data.
type starter struct {
	host     pod.Host
	platform *pod.Platform
	// hasData means that the plane has been seen with data, which it then keeps.
	hasData bool
	attempt *startAttempt
}

// startAttempt runs beside the passes, for one generation of the ControlPlane.
type startAttempt struct {
	generation int64
	cancel     context.CancelFunc

	mu       sync.Mutex
	request  *state.RestoreRequest
	err      error
	failedAt time.Time
}

func (s *starter) stop() {
	if s.attempt != nil {
		s.attempt.cancel()
		s.attempt = nil
	}
}

// specFor returns the spec that the engine is to see. It may return plan.NotYet or a platform.Notice.
func (s *starter) specFor(ctx context.Context, document *v1alpha1.ControlPlane) (v1alpha1.ControlPlaneSpec, error) {
	if needed, err := s.isNeeded(ctx, document.Spec); err != nil {
		return document.Spec, err
	} else if !needed {
		s.stop()
		return document.Spec, nil
	}
	if s.attempt == nil || s.attempt.generation != document.Generation || s.attempt.isDueAgain() {
		s.begin(document)
	}
	a := s.attempt
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.err != nil:
		return document.Spec, platform.Notice{Reason: ReasonCannotRestore, Message: explainStart(document.Spec, a.err)}
	case a.request == nil:
		return document.Spec, plan.Later("reading the backup in " + document.Spec.RestoreFrom.Location)
	}
	return a.request.Spec, nil
}

func explainStart(s v1alpha1.ControlPlaneSpec, err error) string {
	advice := ""
	if errors.As(err, &backup.AmbiguousError{}) {
		advice = "; choose one with spec.restoreFrom.planeID"
	} else if errors.Is(err, backup.ErrNeedsIdentity) {
		advice = "; set spec.restoreFrom.identitySecret"
	}
	return fmt.Sprintf("cannot start from %s: %s%s", s.RestoreFrom.Location, err, advice)
}

func (a *startAttempt) isDueAgain() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.err != nil && time.Since(a.failedAt) > startRetry
}

// isNeeded is false for a plane that has data, and for one that a user is restoring.
func (s *starter) isNeeded(ctx context.Context, wanted v1alpha1.ControlPlaneSpec) (bool, error) {
	if wanted.RestoreFrom == nil || s.hasData {
		return false, nil
	}
	request, err := s.host.RestoreRequest(ctx, wanted.Requests.Restore)
	if err != nil || request != nil {
		return false, err
	}
	plane, err := s.host.ReadState(ctx)
	if err != nil {
		return false, err
	}
	if plane == nil {
		hasClaims, err := s.host.HasClaims(ctx)
		return !hasClaims, err
	}
	s.hasData = !plane.NeedsRestore
	return plane.NeedsRestore && (plane.Restore == nil || plane.Restore.Token != wanted.Requests.Restore), nil
}

func (s *starter) begin(document *v1alpha1.ControlPlane) {
	s.stop()
	ctx, cancel := context.WithCancel(context.Background())
	a, wanted := &startAttempt{generation: document.Generation, cancel: cancel}, *document.Spec.DeepCopy()
	s.attempt = a
	go func() {
		err := s.restore(ctx, a, wanted)
		a.mu.Lock()
		defer a.mu.Unlock()
		a.err, a.failedAt = err, time.Now()
	}()
}

func (s *starter) restore(ctx context.Context, a *startAttempt, wanted v1alpha1.ControlPlaneSpec) error {
	if err := spec.ValidateHosted(wanted); err != nil {
		return err
	}
	if err := startSlots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer startSlots.Release(1)
	ctx, cancel := context.WithTimeout(ctx, backup.TimeLimit)
	defer cancel()
	from, err := s.platform.LoadDeclared(ctx, wanted)
	if err != nil {
		return err
	}
	defer from.Close()
	restored, err := from.SpecFor(true, func(s *v1alpha1.ControlPlaneSpec) { *s = wanted })
	if err != nil {
		return err
	}
	request := client.NewRestoreRequest(from, restored, nil, false)
	request.Token, request.Endpoint = declaredPrefix+request.Token, from.Endpoint.ToReclaim()
	request.Spec.Requests = wanted.Requests
	request.Spec.Requests.Restore = request.Token
	if err := s.host.RequestRestore(ctx, request); err != nil {
		return err
	}
	a.mu.Lock()
	a.request = request
	a.mu.Unlock()
	return s.deliver(ctx, from, request)
}

// deliver sends the snapshot whenever the staged member waits for it, until ctx ends.
func (s *starter) deliver(ctx context.Context, from *backup.Verified, request *state.RestoreRequest) error {
	keys, err := from.Keys.Parse()
	if err != nil {
		return err
	}
	etcd := etcdadmin.New(keys, s.host.Of(objects.SuffixEtcd), nil)
	defer etcd.Close()
	for sleep.For(ctx, time.Second) {
		// What cannot be read now is read again in a second.
		plane, _ := s.host.ReadState(ctx)
		var member corev1.Pod
		switch {
		case plane != nil && plane.LastRestore == state.RestoreResult{Token: request.Token, Cancelled: true}:
			return errors.New("the restore was cancelled")
		case plane == nil || plane.Restore == nil || plane.Restore.Token != request.Token:
			continue
		case s.host.Client.Get(ctx, s.host.Key(plane.Restore.Member), &member) != nil || member.Status.PodIP == "":
			continue
		}
		address := control.Address{Host: member.Status.PodIP, Port: objects.MemberPort}
		asking, cancel := context.WithTimeout(ctx, time.Second)
		answer, _ := etcd.Status(asking, address)
		if cancel(); !answer.AwaitsSnapshot {
			continue
		}
		if err := etcd.Seed(ctx, address, from.Snapshot(), request.Ledger.FirstRevision-from.Revision); err != nil {
			return err
		}
	}
	return fmt.Errorf("the plane did not start within %s", backup.TimeLimit)
}
