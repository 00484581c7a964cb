// Package operator runs Garboard's controllers in a cluster.
package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/clusterapi"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/reconciler"
	"github.com/garboard/garboard/internal/drain"
	"github.com/garboard/garboard/internal/guard"
	"github.com/garboard/garboard/internal/kubeclient"
	"github.com/garboard/garboard/internal/reap"
)

// The components.
const (
	ControlPlanes = "controlplane"
	Guard         = "guard"
	Drain         = "drain"
	Reap          = "reap"
	ClusterAPI    = "cluster-api"
)

var (
	// DefaultComponents are those that need nothing else in the cluster.
	DefaultComponents = []string{ControlPlanes, Guard, Drain, Reap}
	// Components are the controllers that can be installed and run apart.
	Components = slices.Concat(DefaultComponents, []string{ClusterAPI})
)

// CheckComponents refuses a choice that is empty, names an unknown one, or lacks one that another needs.
func CheckComponents(chosen []string) error {
	for _, name := range chosen {
		if !slices.Contains(Components, name) {
			return fmt.Errorf("unknown component %q: use %s", name, strings.Join(Components, ", "))
		}
	}
	if slices.Contains(chosen, ClusterAPI) && !slices.Contains(chosen, ControlPlanes) {
		return fmt.Errorf("the component %s needs the component %s", ClusterAPI, ControlPlanes)
	}
	if len(chosen) == 0 {
		return errors.New("choose at least one component: " + strings.Join(Components, ", "))
	}
	return nil
}

// Options are the operator's command line.
type Options struct {
	Components []string
	// Options has Garboard's own image, for the pods that the operator makes, and what planes may do.
	pod.Options
	// Namespace holds the Lease by which replicas choose the one that acts.
	Namespace                   string
	LeaderElect                 bool
	MetricsListen, HealthListen string
}

func (o Options) forPlanes() reconciler.Options {
	options := reconciler.Options{Options: o.Options}
	options.OperatorNamespace = o.Namespace
	if o.LeaderElect {
		options.LeaseNamespace = o.Namespace
	}
	return options
}

// Run reconciles until ctx ends, or the lease is lost.
func Run(ctx context.Context, config *rest.Config, options Options, log slog.Handler) error {
	if err := errors.Join(CheckComponents(options.Components), options.BackupEndpoints.Check()); err != nil {
		return err
	}
	controllerlog.SetLogger(logr.FromSlogHandler(log))
	klog.SetSlogLogger(slog.New(log))
	ours, err := labels.Parse(objects.LabelPlane)
	if err != nil {
		return err
	}
	// The API server's own fairness does the limiting.
	config.QPS = -1
	m, err := manager.New(config, manager.Options{
		Scheme:                        kubeclient.Scheme(),
		Metrics:                       metrics.Options{BindAddress: options.MetricsListen},
		HealthProbeBindAddress:        options.HealthListen,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              reconciler.LeaseName,
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		Client:                        client.Options{FieldOwner: pod.FieldManager},
		Cache: cache.Options{
			DefaultLabelSelector: ours, DefaultTransform: cache.TransformStripManagedFields(),
			ByObject: unlabelled(options.Components),
		},
	})
	if err != nil {
		return fmt.Errorf("cannot start (`garboard install` sets a cluster up): %w", err)
	}
	live, err := cluster.Connect(config)
	if err != nil {
		return err
	}
	minor, err := kubeclient.MinorVersion(config)
	if err != nil {
		return err
	}
	// Manifests that were printed with no cluster at hand lack the flag.
	options.RefusePodExtensions = options.RefusePodExtensions || strings.HasPrefix(minor, "29")
	register := map[string]func() error{
		ControlPlanes: func() error { return reconciler.Register(ctx, m, options.forPlanes()) },
		Guard:         func() error { return guard.Register(m, live, options.Image) },
		Drain:         func() error { return drain.Register(ctx, m, live, options.Namespace) },
		Reap:          func() error { return reap.Register(m, live) },
		ClusterAPI:    func() error { return clusterapi.Register(m) },
	}
	err = errors.Join(m.AddHealthzCheck("ping", healthz.Ping), m.AddReadyzCheck("ping", healthz.Ping))
	for _, name := range Components {
		if slices.Contains(options.Components, name) {
			err = errors.Join(err, register[name]())
		}
	}
	if err != nil {
		return err
	}
	return m.Start(ctx)
}

// unlabelled are the kinds that are cached whole. Only those of the chosen components are installed.
func unlabelled(components []string) map[client.Object]cache.ByObject {
	kinds := map[string]client.Object{
		ControlPlanes: &v1alpha1.ControlPlane{}, Guard: &v1alpha1.QuorumGuard{}, Drain: &v1alpha1.NodeDrain{},
		Reap: &v1alpha1.ReapPolicy{}, ClusterAPI: &provider.GarboardControlPlane{},
	}
	cached := map[client.Object]cache.ByObject{&corev1.Node{}: {Label: labels.Everything(), Transform: slimNode}}
	for _, name := range components {
		cached[kinds[name]] = cache.ByObject{Label: labels.Everything()}
	}
	return cached
}

func slimNode(object any) (any, error) {
	if node, isNode := object.(*corev1.Node); isNode {
		return pod.SlimNode(node), nil
	}
	return object, nil
}
