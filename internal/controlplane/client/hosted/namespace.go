package hosted

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/kubeclient"
)

var hostedName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,34}[a-z0-9])?$`)

// Namespace is where a user's hosted planes are.
type Namespace struct {
	Name    string
	cluster *cluster
}

// cluster is the one that hosts planes.
type cluster struct {
	config   *rest.Config
	client   kube.Client
	warnings io.Writer
	// clock is the API server's time in its last answer. This machine's clock may be wrong.
	clock atomic.Pointer[time.Time]
}

// clockReader notes the Date header of each answer.
type clockReader struct {
	next    http.RoundTripper
	cluster *cluster
}

func (r clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		r.cluster.clock.Store(&date)
	}
	return response, nil
}

func (c *cluster) now() time.Time {
	if date := c.clock.Load(); date != nil {
		return *date
	}
	return time.Now()
}

// OpenNamespace makes no request yet.
func OpenNamespace(config *rest.Config, name string, warnings io.Writer) (*Namespace, error) {
	c := &cluster{config: config, warnings: warnings}
	timed := rest.CopyConfig(config)
	timed.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockReader{next: next, cluster: c} })
	var err error
	c.client, err = kubeclient.New(timed)
	return &Namespace{Name: name, cluster: c}, err
}

// Plane returns the control plane of a name.
func (n *Namespace) Plane(name string) (*Plane, error) {
	if !hostedName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a hosted plane: use up to 36 lower-case letters, digits "+
			"and inner hyphens, and begin with a letter", name)
	}
	return n.cluster.plane(objects.Names{Namespace: n.Name, Name: name}), nil
}

func (c *cluster) plane(names objects.Names) *Plane {
	return &Plane{Host: pod.Host{Names: names, Client: c.client, Live: c.client}, cluster: c}
}

// Planes lists those of the namespace, or of all. It includes those that are down, if the user may list Secrets.
func (n *Namespace) Planes(ctx context.Context, everywhere bool) ([]v1alpha1.ControlPlane, error) {
	scope := kube.InNamespace(n.Name)
	if everywhere {
		scope = metav1.NamespaceAll
	}
	var list v1alpha1.ControlPlaneList
	if err := n.cluster.client.List(ctx, &list, scope); err != nil {
		return nil, n.cluster.explain(err)
	}
	check := n.cluster.newFreshnessCheck(ctx, scope, kube.HasLabels{objects.LabelPlane})
	for at := range list.Items {
		tidy(&list.Items[at])
		check.apply(ctx, &list.Items[at])
	}
	secrets := pod.SecretMetadataList()
	err := n.cluster.client.List(ctx, secrets, scope, kube.HasLabels{objects.LabelPlane})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, secret := range secrets.Items {
		p := n.cluster.plane(objects.Names{Namespace: secret.Namespace, Name: secret.Labels[objects.LabelPlane]})
		listed := slices.ContainsFunc(list.Items, func(document v1alpha1.ControlPlane) bool {
			return document.Namespace == p.Namespace && document.Name == p.Name
		})
		if listed || secret.Name != p.Of(objects.SuffixState) {
			continue
		}
		// One whose state cannot be read says why in its own status.
		if report, err := p.Status(ctx); err == nil {
			list.Items = append(list.Items, report.Plane)
		}
	}
	return list.Items, nil
}

type notInstalledError struct{ error }

func (c *cluster) explain(err error) error {
	if meta.IsNoMatchError(err) {
		return notInstalledError{fmt.Errorf("the cluster at %s has no ControlPlane kind; "+
			"if it is the one that is to host planes, `garboard install` sets it up", c.config.Host)}
	}
	return err
}
