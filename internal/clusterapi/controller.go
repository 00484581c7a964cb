// Package clusterapi is the control plane provider for Cluster API. It turns each GarboardControlPlane into a
// ControlPlane, and that one's status and keys into what the contract asks for. It makes no change to a plane itself.
package clusterapi

import (
	"cmp"
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

const (
	finalizer = "garboard.dev/delete-plane"

	// These are clusterctl's, which the module of Cluster API's types does not have.
	annotationBlockMove     = "clusterctl.cluster.x-k8s.io/block-move"
	annotationDeleteForMove = "clusterctl.cluster.x-k8s.io/delete-for-move"

	// retryPause is for what no watch reports, such as a user's Secret.
	retryPause = 5 * time.Second
)

type reconciler struct {
	client         client.Client
	live, clusters client.Reader
	events         events.EventRecorder
}

// Register adds the controller of GarboardControlPlanes to a manager.
func Register(m manager.Manager) error {
	// Clusters have a cache of their own, and no time limit, so that the other controllers run without Cluster API.
	clusters, err := cache.New(m.GetConfig(), cache.Options{
		Scheme: m.GetScheme(), Mapper: m.GetRESTMapper(), DefaultTransform: cache.TransformStripManagedFields(),
	})
	if err != nil {
		return err
	}
	if err := m.Add(clusters); err != nil {
		return err
	}
	r := &reconciler{
		client: m.GetClient(), live: m.GetAPIReader(), clusters: clusters, events: m.GetEventRecorder("garboard"),
	}
	return builder.ControllerManagedBy(m).
		For(&provider.GarboardControlPlane{}).
		Owns(&v1alpha1.ControlPlane{}).
		Watches(pod.SecretMetadata(), handler.EnqueueRequestsFromMapFunc(r.bySecret)).
		WatchesRawSource(source.Kind(clusters, &clusterv1.Cluster{},
			handler.TypedEnqueueRequestsFromMapFunc(byCluster))).
		WithOptions(controller.Options{MaxConcurrentReconciles: 4, CacheSyncTimeout: math.MaxInt64}).
		Complete(r)
}

func requestFor(namespace, name string) []reconcile.Request {
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
}

func byCluster(_ context.Context, cluster *clusterv1.Cluster) []reconcile.Request {
	if cluster.Spec.ControlPlaneRef.Kind != provider.Kind {
		return nil
	}
	return requestFor(cluster.Namespace, cluster.Spec.ControlPlaneRef.Name)
}

func (r *reconciler) bySecret(ctx context.Context, secret client.Object) []reconcile.Request {
	var plane v1alpha1.ControlPlane
	key := client.ObjectKey{Namespace: secret.GetNamespace(), Name: secret.GetLabels()[objects.LabelPlane]}
	if r.client.Get(ctx, key, &plane) != nil {
		return nil
	}
	return requestFor(plane.Namespace, provider.OwnerOf(&plane))
}

// pass is one reconciliation of one GarboardControlPlane.
type pass struct {
	*reconciler
	// outer is the object that Cluster API sees. It owns plane.
	outer *provider.GarboardControlPlane
	// cluster and plane are nil while they do not exist.
	cluster *clusterv1.Cluster
	plane   *v1alpha1.ControlPlane
	// lastAddress is where a plane that reports no endpoint has served before, if it has.
	lastAddress clusterv1.APIEndpoint
	now         time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p := &pass{reconciler: r, outer: &provider.GarboardControlPlane{}, now: time.Now()}
	if err := r.client.Get(ctx, request.NamespacedName, p.outer); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	clusters := r.clusters
	if p.outer.DeletionTimestamp != nil {
		// Whether the data is deleted depends on the Cluster's present state.
		clusters = r.live
	}
	if err := p.findCluster(ctx, clusters); err != nil {
		return reconcile.Result{}, err
	}
	status := *p.outer.Status.DeepCopy()
	var failure error
	switch {
	case p.isPaused():
		p.reportWhilePaused(ctx, &status)
	case p.outer.DeletionTimestamp != nil:
		return reconcile.Result{}, p.finalize(ctx)
	default:
		if failure = p.sync(ctx); apierrors.IsConflict(failure) || apierrors.IsAlreadyExists(failure) {
			// The cache is behind, and its next event starts another pass.
			return reconcile.Result{RequeueAfter: retryPause}, nil
		}
		p.report(&status, failure)
	}
	p.reportPause(&status)
	if err := p.writeStatus(ctx, status); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if failure != nil {
		return reconcile.Result{RequeueAfter: retryPause}, nil //nolint:nilerr // The status names it.
	}
	return reconcile.Result{RequeueAfter: max(p.outer.Spec.Rollout.After.Sub(p.now), 0)}, nil
}

// findCluster finds the owner that has this object as its control plane.
func (p *pass) findCluster(ctx context.Context, clusters client.Reader) error {
	for _, owner := range p.outer.OwnerReferences {
		if owner.Kind != clusterv1.ClusterKind {
			continue
		}
		cluster := &clusterv1.Cluster{}
		err := clusters.Get(ctx, client.ObjectKey{Namespace: p.outer.Namespace, Name: owner.Name}, cluster)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		if ref := cluster.Spec.ControlPlaneRef; ref.Kind == provider.Kind && ref.Name == p.outer.Name {
			p.cluster = cluster
		}
	}
	return nil
}

func (p *pass) isPaused() bool {
	_, annotated := p.outer.Annotations[clusterv1.PausedAnnotation]
	return annotated || p.cluster != nil && p.cluster.Spec.Paused != nil && *p.cluster.Spec.Paused
}

func (p *pass) host(plane string) pod.Host {
	return pod.Host{Names: objects.Names{Namespace: p.outer.Namespace, Name: plane}, Client: p.client, Live: p.live}
}

func (p *pass) ownerReference() metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: provider.GroupVersion.String(), Kind: provider.Kind, Name: p.outer.Name, UID: p.outer.UID,
		Controller: new(true),
	}
}

// sync keeps the Secrets current even if the ControlPlane cannot be updated.
func (p *pass) sync(ctx context.Context) error {
	if p.cluster == nil {
		return problem{reasonWaitingForCluster,
			"waiting for a Cluster whose spec.controlPlaneRef names this GarboardControlPlane"}
	}
	if err := p.findPlane(ctx); err != nil {
		return err
	}
	if err := p.findLastAddress(ctx); err != nil {
		return err
	}
	if err := p.updateOuter(ctx); err != nil {
		return err
	}
	secrets, err := p.readSecrets(ctx)
	if err != nil {
		return err
	}
	refused := p.syncPlane(ctx, secrets)
	if !p.hasServed() {
		return refused
	}
	return cmp.Or(p.syncSecrets(ctx, secrets), refused)
}

// hasServed says whether the plane has keys and its final address.
func (p *pass) hasServed() bool {
	return p.plane != nil && (p.outer.Status.Initialization.ControlPlaneInitialized || isAvailable(p.plane))
}

// updateOuter writes what the contract has a provider write to its own object, and the guards against a move.
func (p *pass) updateOuter(ctx context.Context) error {
	before, outer := p.outer.DeepCopy(), p.outer
	controllerutil.AddFinalizer(outer, finalizer)
	metav1.SetMetaDataAnnotation(&outer.ObjectMeta, annotationBlockMove,
		"clusterctl cannot move etcd's data; move this Cluster by backup and restore")
	outer.Spec.Version = "v" + spec.NormalVersion(outer.Spec.Version)
	if isAvailable(p.plane) {
		metav1.SetMetaDataAnnotation(&outer.ObjectMeta, pod.AnnotationHasServed, "true")
	}
	if isAvailable(p.plane) && !outer.Spec.EndpointFromInfrastructure {
		if served := servedEndpoint(p.plane); !p.endpoint().IsValid() || p.endpoint() == served {
			outer.Spec.ControlPlaneEndpoint = served
		}
	}
	if equality.Semantic.DeepEqual(before, outer) {
		return nil
	}
	return p.client.Patch(ctx, outer, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
