// Package reconciler drives the engine for each ControlPlane in a cluster.
package reconciler

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/condition"
	"github.com/garboard/garboard/internal/controlplane/gauges"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/scrape"
)

const (
	// Finalizer is only on planes whose data is to go with them.
	Finalizer = "garboard.dev/delete-data"
	// AnnotationKeepData overrides the deletion policy, for garboard down.
	AnnotationKeepData = "garboard.dev/keep-data"
	// LeaseName is the Lease that the acting operator holds.
	LeaseName = cluster.OperatorName

	// A pass waits for up to a second on a pod that does not answer.
	workers   = 16
	passLimit = time.Minute
)

// Options are the operator's settings.
type Options struct {
	pod.Options
	// LeaseNamespace is empty if the operator runs without leader election.
	LeaseNamespace string
}

type reconciler struct {
	client  client.Client
	live    client.Reader
	options Options
	events  events.EventRecorder
	gauges  *gauges.Gauges

	// queue is set before the first pass.
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu     sync.Mutex
	planes map[client.ObjectKey]*tracked
}

// Register adds the controller of ControlPlanes to a manager.
func Register(ctx context.Context, m manager.Manager, options Options) error {
	r := &reconciler{
		client: m.GetClient(), live: m.GetAPIReader(), options: options, events: m.GetEventRecorder("garboard"),
		gauges: gauges.New(metrics.Registry), planes: map[client.ObjectKey]*tracked{},
	}
	planeOf := func(object client.Object) []string { return []string{object.GetLabels()[objects.LabelPlane]} }
	if err := m.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, objects.LabelPlane, planeOf); err != nil {
		return err
	}
	relay := scrape.Handler{Source: &metricsSource{client: r.client, live: r.live}}
	if err := m.AddMetricsServerExtraHandler(scrape.Prefix, relay); err != nil {
		return err
	}
	byLabel := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		key := client.ObjectKey{Namespace: object.GetNamespace(), Name: object.GetLabels()[objects.LabelPlane]}
		return []reconcile.Request{{NamespacedName: key}}
	})
	nodeChanged := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return pod.NodeChanged(e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node))
	}}
	return builder.ControllerManagedBy(m).
		For(&v1alpha1.ControlPlane{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Pod{}, byLabel).
		Watches(&corev1.Service{}, byLabel).
		Watches(&corev1.PersistentVolumeClaim{}, byLabel).
		Watches(&policyv1.PodDisruptionBudget{}, byLabel).
		Watches(pod.SecretMetadata(), byLabel).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(r.allPlanes), builder.WithPredicates(nodeChanged)).
		WatchesRawSource(source.Func(r.keepQueue)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, ReconciliationTimeout: passLimit}).
		WithLogConstructor(func(request *reconcile.Request) logr.Logger {
			if request == nil {
				return m.GetLogger()
			}
			return m.GetLogger().WithValues("plane", request.String())
		}).
		Complete(r)
}

func (r *reconciler) keepQueue(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	r.queue = queue
	return nil
}

func (r *reconciler) allPlanes(context.Context, client.Object) (requests []reconcile.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range r.planes {
		requests = append(requests, reconcile.Request{NamespacedName: key})
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	document := &v1alpha1.ControlPlane{}
	err := r.client.Get(ctx, request.NamespacedName, document)
	if apierrors.IsNotFound(err) || document.DeletionTimestamp != nil {
		r.untrack(request.NamespacedName)
	}
	if err == nil {
		err = r.keepFinalizer(ctx, document)
	}
	if err != nil || document.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	t, written := r.track(document), objects.Digest(document.Status)
	before := t.status
	document.Status = *before.DeepCopy()
	document.Status.Operator = &v1alpha1.OperatorStatus{LeaseNamespace: r.options.LeaseNamespace}
	t.stopLookout()
	step, stepErr := t.pass(ctx, document)
	t.stopLookout = keepLookout(t.engine.Lookout(), func() { r.queue.Add(request) })
	t.status = document.Status
	r.announceStep(ctx, document, t, step, stepErr)
	r.announceTrouble(ctx, document, before)
	r.gauges.Set(document, t.engine.Observed())
	if objects.Digest(document.Status) != written {
		err = condition.WriteStatus(ctx, r.client, document, document.Status)
	}
	if client.IgnoreNotFound(err) != nil {
		log.FromContext(ctx).Error(err, "cannot write the status")
	}
	return reconcile.Result{RequeueAfter: t.pauseAfter(document, step, cmp.Or(stepErr, err))}, nil
}

func (r *reconciler) hostOf(document *v1alpha1.ControlPlane) pod.Host {
	names := objects.Names{Namespace: document.Namespace, Name: document.Name}
	return pod.Host{Names: names, Client: r.client, Live: r.live}
}

func (r *reconciler) track(document *v1alpha1.ControlPlane) *tracked {
	key := client.ObjectKeyFromObject(document)
	r.mu.Lock()
	t := r.planes[key]
	r.mu.Unlock()
	if t != nil && t.uid == document.UID {
		return t
	}
	r.untrack(key)
	t = newTracked(r.hostOf(document), document, r.options.Options)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planes[key] = t
	return t
}

func (r *reconciler) untrack(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t := r.planes[key]; t != nil {
		t.stopLookout()
		t.starter.stop()
		t.engine.Close()
		r.gauges.Forget(key.Namespace, key.Name)
		delete(r.planes, key)
	}
}

// keepFinalizer carries out the deletion policy. It writes metadata alone, never the spec.
func (r *reconciler) keepFinalizer(ctx context.Context, document *v1alpha1.ControlPlane) error {
	before := document.DeepCopy()
	erasing := document.Spec.DeletionPolicy == v1alpha1.Delete && document.Annotations[AnnotationKeepData] == ""
	deleted := document.DeletionTimestamp != nil
	if erasing && deleted && controllerutil.ContainsFinalizer(document, Finalizer) {
		if err := r.erase(ctx, document); err != nil {
			return err
		}
	}
	var changed bool
	if erasing && !deleted {
		changed = controllerutil.AddFinalizer(document, Finalizer)
	} else {
		changed = controllerutil.RemoveFinalizer(document, Finalizer)
	}
	if !changed {
		return nil
	}
	return r.client.Patch(ctx, document, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func (r *reconciler) erase(ctx context.Context, document *v1alpha1.ControlPlane) error {
	host := r.hostOf(document)
	owns, err := host.OwnedBy(ctx, document)
	if err != nil {
		return err
	}
	if !owns {
		r.warn(ctx, document, "DataKept", "the state Secret does not show that this ControlPlane owns the plane, "+
			"so no PersistentVolumeClaim or Secret is deleted")
		return nil
	}
	return host.Erase(ctx)
}
