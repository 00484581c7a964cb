package drain

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// finalizer keeps a NodeDrain until its cordon is undone.
const finalizer = "garboard.dev/uncordon"

// reconciler keeps one engine running for each NodeDrain that has no verdict.
type reconciler struct {
	client.Client
	live    client.Reader
	cluster *cluster.Client
	events  events.EventRecorder
	// life ends with the operator, and stops the engines without undoing anything.
	life context.Context
	// namespace is the operator's, and self its pod.
	namespace, self string

	mu      sync.Mutex
	engines map[string]*engine
}

type engine struct {
	object *v1alpha1.NodeDrain
	stop   context.CancelFunc
	ended  chan struct{}
}

// Register adds the controller of NodeDrains to a manager that runs until ctx ends.
func Register(ctx context.Context, m manager.Manager, live *cluster.Client, namespace string) error {
	c := &reconciler{
		Client: m.GetClient(), live: m.GetAPIReader(), cluster: live, events: m.GetEventRecorder("garboard"),
		life: ctx, namespace: namespace, self: OwnPod(), engines: map[string]*engine{},
	}
	return builder.ControllerManagedBy(m).
		For(&v1alpha1.NodeDrain{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4, ReconciliationTimeout: time.Minute}).
		Complete(c)
}

func (c *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// A cache could lack the verdict, and the drain would then run twice.
	object := &v1alpha1.NodeDrain{}
	err := c.live.Get(ctx, request.NamespacedName, object)
	gone := apierrors.IsNotFound(err)
	if err != nil && !gone {
		return reconcile.Result{}, err
	}
	running := c.keepEngine(request.Name, object)
	before := object.DeepCopy()
	switch {
	case running || gone:
		return reconcile.Result{}, nil
	case object.DeletionTimestamp != nil:
		if err := c.newJob(object).Release(ctx, object.Spec.Node); err != nil {
			return reconcile.Result{}, err
		}
		controllerutil.RemoveFinalizer(object, finalizer)
	default:
		controllerutil.AddFinalizer(object, finalizer)
	}
	if len(object.Finalizers) != len(before.Finalizers) {
		patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
		if err := c.Patch(ctx, object, patch); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	decided := object.Status.Verdict != "" && object.Status.ObservedGeneration == object.Generation
	if object.DeletionTimestamp == nil && !decided {
		c.startEngine(object)
	}
	return reconcile.Result{}, nil
}

// keepEngine says whether there is one for the object as it is. It stops any other.
func (c *reconciler) keepEngine(name string, object *v1alpha1.NodeDrain) bool {
	c.mu.Lock()
	running := c.engines[name]
	current := running != nil && object.DeletionTimestamp == nil &&
		running.object.UID == object.UID && running.object.Generation == object.Generation
	if !current {
		delete(c.engines, name)
	}
	c.mu.Unlock()
	if running != nil && !current {
		running.stop()
		<-running.ended
	}
	return current
}

func (c *reconciler) startEngine(object *v1alpha1.NodeDrain) {
	ctx, stop := context.WithCancel(c.life)
	started := &engine{object: object, stop: stop, ended: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.engines[object.Name] = started
	go func() {
		defer close(started.ended)
		defer stop()
		c.newJob(object.DeepCopy()).run(ctx)
	}()
}
