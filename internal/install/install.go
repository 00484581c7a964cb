package install

import (
	"cmp"
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/kubeclient"
	"github.com/garboard/garboard/internal/operator"
)

const (
	// labelInstalled is "operator" on what an installation replaces, and "prune" on the grants that
	// outlast a downgrade.
	labelInstalled = "garboard.dev/installed"
	operatorName   = cluster.OperatorName
	crdKind        = "CustomResourceDefinition"
)

// Blocked is the error of a command that reached the cluster and could not finish.
type Blocked struct{ error }

// Installer acts on one cluster.
type Installer struct {
	client    client.Client
	manifests Manifests
	// done is told of each object, and waiting of what is awaited.
	done, waiting func(string)
}

// New makes no request yet.
func New(config *rest.Config, manifests Manifests, done, waiting func(string)) (*Installer, error) {
	c, err := kubeclient.New(config)
	return &Installer{client: c, manifests: manifests, done: done, waiting: waiting}, err
}

func (i *Installer) namespace() string { return i.manifests[0].GetName() }

// Install applies the manifests, and then removes what an earlier installation had and this one has not.
func (i *Installer) Install(ctx context.Context, wait bool) error {
	if err := cmp.Or(i.checkInstalled(ctx), i.checkUnused(ctx, i.manifests)); err != nil {
		return err
	}
	if err := i.checkClusterAPI(); err != nil {
		return err
	}
	for _, object := range i.manifests {
		if _, err := i.client.RESTMapper().RESTMapping(object.GroupVersionKind().GroupKind()); err != nil {
			return fmt.Errorf("this cluster cannot take a %s: %w", object.GetKind(), err)
		}
	}
	for _, object := range i.manifests {
		configuration := client.ApplyConfigurationFromUnstructured(object.DeepCopy())
		err := i.client.Apply(ctx, configuration, client.FieldOwner("garboard-install"), client.ForceOwnership)
		if err != nil {
			return fmt.Errorf("cannot apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
		i.done("applied " + object.GetKind() + " " + object.GetName())
	}
	if wait {
		if err := i.await(ctx, i.operatorLacks); err != nil {
			return err
		}
	}
	return i.remove(ctx, i.manifests)
}

// checkInstalled keeps two operators, or two installers, from working against each other.
func (i *Installer) checkInstalled(ctx context.Context) error {
	var operators appsv1.DeploymentList
	if err := i.client.List(ctx, &operators, client.HasLabels{labelInstalled}); err != nil {
		return err
	}
	for _, found := range operators.Items {
		if release := found.Annotations["meta.helm.sh/release-name"]; release != "" {
			return fmt.Errorf("the operator belongs to the Helm release %s in %s; use helm", release, found.Namespace)
		}
		if name := found.Labels[clusterv1.ProviderNameLabel]; name != "" {
			return fmt.Errorf("the operator belongs to the Cluster API provider %s; use clusterctl", name)
		}
		if found.Namespace != i.namespace() {
			return fmt.Errorf("the operator is in the namespace %s; give -n %[1]s", found.Namespace)
		}
	}
	return nil
}

// checkClusterAPI refuses the component for Cluster API in a cluster where it could do nothing.
func (i *Installer) checkClusterAPI() error {
	if !i.manifests.has("ClusterRole", &metav1.ObjectMeta{Name: "garboard:" + operator.ClusterAPI}) {
		return nil
	}
	clusters := clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind)
	_, err := i.client.RESTMapper().RESTMapping(clusters.GroupKind(), clusters.Version)
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the component %s needs Cluster API 1.11 or later, which `clusterctl init` installs",
			operator.ClusterAPI)
	}
	return err
}

// await asks what is lacking until nothing is.
func (i *Installer) await(ctx context.Context, lacks func(context.Context) (string, error)) error {
	for last := "the cluster has not answered"; ; {
		now, err := lacks(ctx)
		if ctx.Err() != nil {
			return Blocked{fmt.Errorf("stopped waiting: %s", last)}
		} else if err != nil || now == "" {
			return err
		}
		last = now
		i.waiting(now)
		time.Sleep(500 * time.Millisecond)
	}
}

func (i *Installer) operatorLacks(ctx context.Context) (string, error) {
	var deployment appsv1.Deployment
	key := client.ObjectKey{Namespace: i.namespace(), Name: operatorName}
	if err := i.client.Get(ctx, key, &deployment); err != nil {
		return "", err
	}
	wanted, status := *deployment.Spec.Replicas, deployment.Status
	rolled := status.UpdatedReplicas == wanted && status.Replicas == wanted
	if status.ObservedGeneration == deployment.Generation && rolled && status.AvailableReplicas == wanted {
		return "", nil
	}
	var pods corev1.PodList
	err := i.client.List(ctx, &pods, client.InNamespace(i.namespace()),
		client.MatchingLabels(deployment.Spec.Selector.MatchLabels))
	lacking := "the operator is not ready"
	for _, pod := range pods.Items {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
				return lacking + ": " + condition.Message, nil
			}
		}
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
				return lacking + ": " + waiting.Message, nil
			}
		}
	}
	return lacking, err
}
