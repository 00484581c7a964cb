// Package publish writes the objects that Garboard keeps inside a cluster that it runs.
package publish

import (
	"context"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/limited"
	"github.com/garboard/garboard/internal/member/control"
)

const (
	managedBy = "app.kubernetes.io/managed-by"
	manager   = "garboard"
)

// Publish writes the objects to the API server at a URL, and removes those of add-ons that are switched off.
func (a *API) Publish(ctx context.Context, server string, c Cluster) error {
	client, err := dynamic.NewForConfig(a.config(server, 2*time.Second))
	if err != nil {
		return err
	}
	for _, set := range c.sets() {
		objects, err := c.render(set.template)
		if err != nil {
			return err
		}
		write := apply
		if !set.wanted {
			write = remove
		}
		for _, object := range objects {
			resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
			if err := write(ctx, client.Resource(resource).Namespace(object.GetNamespace()), object); err != nil {
				return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
			}
		}
	}
	return nil
}

// answerLimit bounds one answer. A plane's users control its API server, and the operator is shared.
const answerLimit = 32 << 20

// API calls the API servers of one plane. It uses the one group that RBAC does not judge, since no
// binding exists at first.
type API struct{ transport *http.Transport }

// NewAPI returns an API that connects through dial, unless that is nil.
func NewAPI(keys *pki.Keys, dial control.Dial) *API {
	config := keys.Cluster.ClientTLS(pki.Client(manager, "system:masters"))
	config.ServerName = "kubernetes"
	return &API{&http.Transport{TLSClientConfig: config, DialContext: dial, IdleConnTimeout: time.Second}}
}

// Close ends the connections that are kept between calls.
func (a *API) Close() { a.transport.CloseIdleConnections() }

func (a *API) config(server string, timeout time.Duration) *rest.Config {
	transport := limited.Transport{Next: a.transport, Bytes: answerLimit}
	// Writing Endpoints gets a warning, and pods that call the API may still read them.
	return &rest.Config{
		Host: server, Transport: transport, QPS: -1, Timeout: timeout, WarningHandler: rest.NoWarnings{},
	}
}

func apply(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{managedBy: manager}))
	_, err := client.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: manager, Force: true})
	if apierrors.IsNotFound(err) {
		// A new API server is ready a moment before it has made the first namespaces.
		return plan.NotYet{Cause: err}
	}
	return err
}

// remove leaves alone what the user has put in an add-on's place.
func remove(ctx context.Context, client dynamic.ResourceInterface, object *unstructured.Unstructured) error {
	found, err := client.Get(ctx, object.GetName(), metav1.GetOptions{})
	if err == nil && found.GetLabels()[managedBy] == manager {
		err = client.Delete(ctx, found.GetName(), *metav1.NewPreconditionDeleteOptions(string(found.GetUID())))
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
