package reconciler

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
)

const (
	// A change that stands at one step for this long is looked at as seldom as a plane at rest.
	eagerness    = 30 * time.Second
	waitingPause = 250 * time.Millisecond
	restingPause = 5 * time.Second
)

// tracked is a plane as of its last pass.
type tracked struct {
	uid     types.UID
	store   *pod.Store
	engine  *engine.Engine
	starter starter
	// status may be newer than the cache's.
	status v1alpha1.ControlPlaneStatus
	// step has been the planner's answer since a time. announced is the last step that got an Event.
	step, announced plan.Step
	since           time.Time
	// stopLookout ends the watch on the API servers that is kept between passes.
	stopLookout func()
}

func newTracked(host pod.Host, document *v1alpha1.ControlPlane, options pod.Options) *tracked {
	store := pod.NewStore(host, document.UID)
	// Pods are called at their own addresses, which no certificate names.
	network := engine.Network{MemberName: host.Of(objects.SuffixEtcd), ServerName: "kubernetes"}
	t := &tracked{uid: document.UID, store: store, status: document.Status, stopLookout: func() {}}
	t.starter = starter{host: host, platform: pod.NewPlatform(host, document, options)}
	t.engine = engine.New(engine.Config{
		Ref: plan.Ref(host.Names), Platform: t.starter.platform, Store: store,
		Connect: network.Connect, Now: time.Now, Go: func(work func()) { go work() },
	})
	return t
}

// pass takes one step, and writes into the document's status how things stand, whatever fails.
func (t *tracked) pass(ctx context.Context, document *v1alpha1.ControlPlane) (plan.Step, error) {
	submitted := document.Spec
	defer func() { document.Spec = submitted }()
	var plane *state.Plane
	var err error
	if document.Spec, err = t.starter.specFor(ctx, document); err == nil {
		plane, err = t.store.Load(ctx, document)
	}
	if err != nil {
		reportNotLoaded(document, err)
		return plan.Step{}, err
	}
	step, err := t.engine.Pass(ctx, plane, document)
	document.Status.Inventory = plane.Hosted.Inventory
	return step, err
}

func reportNotLoaded(document *v1alpha1.ControlPlane, err error) {
	now := time.Now()
	notice, refused := errors.AsType[platform.Notice](err)
	switch {
	case refused:
		engine.ReportFailure(document, notice.Reason, err, now)
		engine.SetCondition(document, v1alpha1.Available, metav1.ConditionFalse, notice.Reason, err.Error(), now)
	case errors.As(err, &plan.NotYet{}):
		document.Status.ObservedGeneration = document.Generation
		engine.SetCondition(document, v1alpha1.Available, metav1.ConditionFalse, string(plan.Starting),
			err.Error(), now)
		engine.SetCondition(document, v1alpha1.Progressing, metav1.ConditionTrue, string(plan.Starting),
			err.Error(), now)
		engine.SetCondition(document, v1alpha1.Degraded, metav1.ConditionFalse, string(plan.Starting), err.Error(), now)
	default:
		engine.ReportFailure(document, engine.ReasonCannotObserve, err, now)
	}
}

func (t *tracked) pauseAfter(document *v1alpha1.ControlPlane, step plan.Step, err error) time.Duration {
	repeated := step == t.step
	if !repeated || t.since.IsZero() {
		t.step, t.since = step, time.Now()
	}
	outcome, _ := engine.OutcomeOf(*document)
	switch {
	case step.Acts() && !repeated && err == nil:
		return time.Millisecond
	case (outcome == engine.Changing || err != nil) && time.Since(t.since) < eagerness:
		return waitingPause
	}
	return restingPause
}
