package reap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/condition"
	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/reap/leftover"
)

const (
	conditionClean = "Clean"
	statusEntries  = 20
	// restPerRead keeps the reading of a large cluster to a small share of its API server's time.
	restPerRead = 10
)

// reconciler has one worker, so that policies that overlap take turns.
type reconciler struct {
	client.Client
	live    client.Reader
	cluster *cluster.Client
	events  events.EventRecorder
	gauges  *gauges
	// reapers hold the ages. An operator that starts anew watches each leftover anew.
	reapers map[string]*Reaper
}

// Register adds the controller of ReapPolicies to a manager.
func Register(m manager.Manager, live *cluster.Client) error {
	c := &reconciler{
		Client: m.GetClient(), live: m.GetAPIReader(), cluster: live, events: m.GetEventRecorder("garboard"),
		gauges: newGauges(metrics.Registry), reapers: map[string]*Reaper{},
	}
	return builder.ControllerManagedBy(m).
		For(&v1alpha1.ReapPolicy{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{ReconciliationTimeout: 15 * time.Minute}).
		Complete(c)
}

func (c *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	policy := &v1alpha1.ReapPolicy{}
	if err := c.live.Get(ctx, request.NamespacedName, policy); err != nil || policy.DeletionTimestamp != nil {
		delete(c.reapers, request.Name)
		c.gauges.forget(request.Name, true)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before, began := policy.DeepCopy(), time.Now()
	r := cmp.Or(c.reapers[policy.Name], &Reaper{Client: c.cluster, Progress: func(string, bool) {}})
	c.reapers[policy.Name], r.MinAge = r, policy.Spec.MinAge.Duration

	var (
		report Report
		err    error
	)
	failure := "InvalidSpec"
	r.Filter, err = leftover.NewFilter(policy.Spec.ReapFilter)
	if err == nil {
		failure = "CannotObserve"
		report, err = r.Look(ctx)
	}
	rest := max(policy.Spec.Interval.Duration, restPerRead*time.Since(began), time.Second)
	if err == nil && policy.Spec.Mode == v1alpha1.Apply {
		consented, stop := c.whileUnchanged(ctx, policy)
		r.Remove(consented, &report, int(ptr.Deref(policy.Spec.MaxRemovals, 0)))
		stop()
	}
	policy.Status.ObservedGeneration = policy.Generation
	if err != nil {
		c.gauges.forget(policy.Name, false)
		conditions := condition.Setter{Conditions: &policy.Status.Conditions, Generation: policy.Generation}
		conditions.Set(v1alpha1.Degraded, true, failure, err.Error())
	} else {
		c.gauges.set(policy.Name, report)
		describe(policy, report)
	}
	c.announce(ctx, policy, before, report)
	if !equality.Semantic.DeepEqual(policy.Status, before.Status) {
		if err := condition.WriteStatus(ctx, c.Client, policy, policy.Status); client.IgnoreNotFound(err) != nil {
			log.FromContext(ctx).Error(err, "cannot write the status")
		}
	}
	return reconcile.Result{RequeueAfter: rest}, nil
}

// whileUnchanged ends a run whose policy is changed or deleted, since that may withdraw the consent.
func (c *reconciler) whileUnchanged(
	ctx context.Context, policy *v1alpha1.ReapPolicy,
) (context.Context, context.CancelFunc) {
	ctx, stop := context.WithCancel(ctx)
	check := func() {
		var now v1alpha1.ReapPolicy
		err := c.Get(ctx, client.ObjectKey{Name: policy.Name}, &now)
		if err != nil || now.UID != policy.UID || now.Generation != policy.Generation {
			stop()
		}
	}
	check()
	go wait.UntilWithContext(ctx, func(context.Context) { check() }, 100*time.Millisecond)
	return ctx, stop
}

func describe(policy *v1alpha1.ReapPolicy, report Report) {
	status := &policy.Status
	status.Leftovers, status.Removed = int32(report.Count(Found, Failed)), status.Removed+int64(report.Count(Removed))
	status.Examples, status.Skipped = nil, nil
	var behind, failures []string
	for _, item := range report.Leftovers {
		if item.Outcome == Failed {
			failures = append(failures, item.Name()+": "+item.Error)
		}
		if item.Outcome == Found || item.Outcome == Failed {
			status.Examples = appendFew(status.Examples, item.Leftover)
			if !slices.Contains(behind, item.Behind) {
				behind = append(behind, item.Behind)
			}
		}
	}
	for _, reported := range report.Reported {
		status.Examples = appendFew(status.Examples, reported)
	}
	for _, skipped := range report.Skipped {
		status.Skipped = append(status.Skipped, string(skipped.What)+": "+skipped.Why)
	}
	status.Pools = slices.SortedStableFunc(slices.Values(report.Pools), func(a, b v1alpha1.PoolUse) int {
		return cmp.Compare(float64(b.Used)/float64(b.Capacity), float64(a.Used)/float64(a.Capacity))
	})
	status.Pools = status.Pools[:min(len(status.Pools), statusEntries)]

	set := condition.Setter{Conditions: &status.Conditions, Generation: policy.Generation}.Set
	switch {
	case status.Leftovers > 0:
		message := plaintext.Count(status.Leftovers, "leftover") + ". The cause is " + strings.Join(behind, ", and ")
		set(conditionClean, false, "LeftoversFound", message)
	case len(report.Blind()) > 0:
		set(conditionClean, false, "CannotObserve", "not all could be looked at")
	default:
		set(conditionClean, true, "NothingLeft", "")
	}
	switch {
	case len(failures) > 0:
		set(v1alpha1.Degraded, true, "RemovalFailed", plaintext.Some(failures))
	case len(report.Blind()) > 0:
		set(v1alpha1.Degraded, true, "CannotObserve", strings.Join(report.Blind(), "; "))
	default:
		set(v1alpha1.Degraded, false, "AsSpecified", "")
	}
}

func appendFew(examples []string, l leftover.Leftover) []string {
	if len(examples) >= statusEntries {
		return examples
	}
	return append(examples, plaintext.Clip(fmt.Sprintf("%s %s: %s", l.Class, l.Name(), l.Reason), 500))
}

// announce logs each removal, and makes one Event for each class of them and each new state.
func (c *reconciler) announce(ctx context.Context, policy, before *v1alpha1.ReapPolicy, report Report) {
	removed := map[leftover.Class][]string{}
	for _, item := range report.Leftovers {
		if item.Outcome == Removed {
			removed[item.Class] = append(removed[item.Class], item.Name())
			log.FromContext(ctx).Info("removed", "class", item.Class, "object", item.Name(), "reason", item.Reason)
		}
	}
	for class, names := range removed {
		action, note := plaintext.Clip("remove "+names[0], 128), plaintext.Note("removed "+plaintext.Some(names))
		c.events.Eventf(policy, nil, corev1.EventTypeNormal, string(class), action, "%s", note)
	}
	badStates := map[string]metav1.ConditionStatus{
		conditionClean:    metav1.ConditionFalse,
		v1alpha1.Degraded: metav1.ConditionTrue,
	}
	for name, bad := range badStates {
		was := meta.FindStatusCondition(before.Status.Conditions, name)
		is := meta.FindStatusCondition(policy.Status.Conditions, name)
		if is != nil && is.Status == bad && (was == nil || was.Reason != is.Reason) {
			note := plaintext.Note(is.Message)
			c.events.Eventf(policy, nil, corev1.EventTypeWarning, is.Reason, "observe", "%s", note)
		}
	}
}
