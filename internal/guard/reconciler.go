package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/condition"
	"github.com/garboard/garboard/internal/owned"
	"github.com/garboard/garboard/internal/plaintext"
)

// restingPause is how soon a new mirror pod is seen. Watching for one would mean watching every pod.
const restingPause = 5 * time.Second

// reconciler decides from uncached reads. A cache could show a guard's eviction before its node's cordon.
type reconciler struct {
	client.Client
	live    client.Reader
	cluster *cluster.Client
	image   string
	events  events.EventRecorder
}

// Register adds the controller of QuorumGuards to a manager. image is Garboard's own, for the guards.
func Register(m manager.Manager, live *cluster.Client, image string) error {
	ours, err := labels.Parse(Label)
	if err != nil {
		return err
	}
	made, err := cache.New(m.GetConfig(), cache.Options{
		HTTPClient: m.GetHTTPClient(), Scheme: m.GetScheme(), Mapper: m.GetRESTMapper(), DefaultLabelSelector: ours,
	})
	if err != nil {
		return err
	}
	c := &reconciler{
		Client: m.GetClient(), live: m.GetAPIReader(), cluster: live, image: image,
		events: m.GetEventRecorder("garboard"),
	}
	byLabel := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		key := client.ObjectKey{Namespace: object.GetNamespace(), Name: object.GetLabels()[Label]}
		return []reconcile.Request{{NamespacedName: key}}
	})
	cordonChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return e.ObjectOld.(*corev1.Node).Spec.Unschedulable != e.ObjectNew.(*corev1.Node).Spec.Unschedulable
	}}
	return errors.Join(m.Add(made), builder.ControllerManagedBy(m).
		For(&v1alpha1.QuorumGuard{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(source.Kind[client.Object](made, &corev1.Pod{}, byLabel)).
		WatchesRawSource(source.Kind[client.Object](made, &policyv1.PodDisruptionBudget{}, byLabel)).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(c.all), builder.WithPredicates(cordonChanged)).
		WithOptions(controller.Options{ReconciliationTimeout: time.Minute}).
		Complete(c))
}

func (c *reconciler) all(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
	var guards v1alpha1.QuorumGuardList
	// Each is looked at again soon in any case.
	_ = c.List(ctx, &guards)
	for _, g := range guards.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&g)})
	}
	return requests
}

func (c *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	g := &v1alpha1.QuorumGuard{}
	err := c.live.Get(ctx, request.NamespacedName, g)
	deleting := g.DeletionTimestamp != nil
	orphaning := slices.Contains(g.Finalizers, metav1.FinalizerOrphanDependents)
	if apierrors.IsNotFound(err) || deleting && !orphaning {
		return reconcile.Result{}, Sweep(ctx, c.live, c.Client, nil, madeFor(request.Namespace, request.Name)...)
	}
	if err != nil || deleting {
		// Returning the error would back off, and could leave a guard missing for minutes.
		return reconcile.Result{RequeueAfter: restingPause}, nil //nolint:nilerr // See above.
	}
	status, reason, err := c.pass(ctx, g)
	if err != nil {
		log.FromContext(ctx).Error(err, "cannot keep the guards")
		status.ObservedGeneration = g.Generation
		conditions := condition.Setter{Conditions: &status.Conditions, Generation: g.Generation}
		conditions.Set(v1alpha1.Degraded, true, reason, err.Error())
	}
	if err := c.writeStatus(ctx, g, status); err != nil {
		log.FromContext(ctx).Error(err, "cannot write the status")
	}
	return reconcile.Result{RequeueAfter: restingPause}, nil
}

// madeFor selects the objects that the operator has created for a QuorumGuard.
func madeFor(namespace, name string) []client.ListOption {
	return []client.ListOption{client.InNamespace(namespace), client.MatchingLabels{Label: name}}
}

// pass changes nothing unless it has read everything.
func (c *reconciler) pass(
	ctx context.Context, g *v1alpha1.QuorumGuard,
) (status v1alpha1.QuorumGuardStatus, failure string, err error) {
	reading := c.cluster.NewReading()
	err = reading.ReadAll(ctx, func(s *cluster.Snapshot) []cluster.Scope {
		scopes := append(scopesOf(s, g), cluster.Scope{Kind: cluster.Budget, Namespace: g.Namespace, Labels: Label})
		for at := range scopes {
			scopes[at].Needed = true
		}
		return scopes
	})
	if err != nil {
		return *g.Status.DeepCopy(), "CannotObserve", err
	}
	sized := g.DeepCopy()
	sized.Status.Members = confirmedSize(ctx, reading.Snapshot, g, askSize)
	status = describe(reading.Snapshot, sized, c.image)
	if _, err := metav1.LabelSelectorAsSelector(selector(g)); err != nil {
		return status, "InvalidSpec", fmt.Errorf("spec.selector: %w", err)
	}
	steps := plan(reading.Snapshot, sized, c.image)
	// The size and the inventory must outlive this operator before anything follows from them.
	if status.Members != g.Status.Members || !slices.Equal(status.Inventory, g.Status.Inventory) {
		if err := c.writeStatus(ctx, g, *status.DeepCopy()); err != nil {
			return status, "StepFailed", err
		}
	}
	for _, step := range steps {
		if failed := c.take(ctx, step); failed == nil {
			action := string(step.verb) + " " + plaintext.Clip(step.object.GetName(), 100)
			c.events.Eventf(g, nil, corev1.EventTypeNormal, "Guarding", action, "%s", plaintext.Note(step.String()))
		} else if !apierrors.IsConflict(failed) && !apierrors.IsTooManyRequests(failed) {
			err = errors.Join(err, fmt.Errorf("cannot %s %s: %w", step.verb, step.object.GetName(), failed))
		}
	}
	if err != nil || len(steps) > 0 || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.Available) {
		return status, "StepFailed", err
	}
	return status, "CannotPrune", c.prune(ctx, g, &status)
}

func (c *reconciler) take(ctx context.Context, s step) error {
	switch s.verb {
	case create:
		return c.Create(ctx, s.object)
	case update:
		return c.Patch(ctx, s.object, client.MergeFromWithOptions(s.before, client.MergeFromWithOptimisticLock{}))
	case evict:
		options := metav1.NewPreconditionDeleteOptions(string(s.object.GetUID()))
		return c.SubResource("eviction").Create(ctx, s.object, &policyv1.Eviction{DeleteOptions: options})
	}
	return owned.Delete(ctx, c.Client, s.object)
}

// prune deletes what another release has created: first the budgets of other names, and then all objects of the kinds
// that this release does not create.
func (c *reconciler) prune(ctx context.Context, g *v1alpha1.QuorumGuard, status *v1alpha1.QuorumGuardStatus) error {
	objects := owned.Objects{Client: c.Client, Live: c.live, Owner: g.UID, Among: madeFor(g.Namespace, g.Name)}
	failures := objects.Prune(ctx, budgetKind, []string{budgetName(g)})
	status.Inventory = slices.DeleteFunc(status.Inventory, func(kind metav1.GroupKind) (done bool) {
		if kind == budgetKind || kind == podKind {
			return false
		}
		err := objects.Prune(ctx, kind, nil)
		if err != nil {
			failures = errors.Join(failures,
				fmt.Errorf("cannot remove the %s objects that are no longer wanted: %w", kind.String(), err))
		}
		return err == nil
	})
	return failures
}

func (c *reconciler) writeStatus(
	ctx context.Context, g *v1alpha1.QuorumGuard, status v1alpha1.QuorumGuardStatus,
) error {
	was := meta.FindStatusCondition(g.Status.Conditions, v1alpha1.Degraded)
	is := meta.FindStatusCondition(status.Conditions, v1alpha1.Degraded)
	if was != nil && was.Status == is.Status {
		is.LastTransitionTime = was.LastTransitionTime
	}
	if equality.Semantic.DeepEqual(g.Status, status) {
		return nil
	}
	if is.Status == metav1.ConditionTrue && (was == nil || was.Reason != is.Reason) {
		c.events.Eventf(g, nil, corev1.EventTypeWarning, is.Reason, "observe", "%s", plaintext.Note(is.Message))
	}
	g.Status = status
	return c.Status().Update(ctx, g)
}
