package publish

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

const (
	// maxResources bounds the work that a plane's users can cause the operator.
	maxResources = 2000
	listLimit    = 3 * time.Second
	// A cold resource is asked for again this often, and this many times, before it is reported.
	coldPause  = 100 * time.Millisecond
	coldRounds = 20
)

// resource is one version of a kind of object. Each has a watch cache of its own.
type resource struct {
	schema.GroupVersionResource
	namespaced bool
}

// ColdResources names the resources whose watch cache the API server at a URL has yet to fill. Asking
// makes it begin on custom resources. A resource that the server at serving cannot list either is left
// out, because waiting would not help, as when a conversion webhook is down.
func (a *API) ColdResources(ctx context.Context, server, serving string) ([]string, error) {
	client, err := discovery.NewDiscoveryClientForConfig(a.config(server, listLimit))
	if err != nil {
		return nil, err
	}
	cold, err := watchable(ctx, client)
	if err != nil {
		return nil, err
	}
	cold = coldOn(ctx, client, cold)
	if len(cold) > 0 && serving != "" {
		other, err := discovery.NewDiscoveryClientForConfig(a.config(serving, listLimit))
		if err != nil {
			return nil, err
		}
		cold = slices.DeleteFunc(cold, func(r resource) bool { return r.broken(ctx, other) })
	}
	for round := 0; len(cold) > 0 && round < coldRounds && ctx.Err() == nil; round++ {
		time.Sleep(coldPause)
		cold = coldOn(ctx, client, cold)
	}
	var names []string
	for _, r := range cold {
		names = append(names, r.GroupResource().String())
	}
	return names, ctx.Err()
}

// watchable leaves out the resources of other servers, which the aggregator passes on.
func watchable(ctx context.Context, client *discovery.DiscoveryClient) ([]resource, error) {
	foreign, err := aggregated(ctx, client)
	if err != nil {
		return nil, err
	}
	_, lists, err := client.ServerGroupsAndResources()
	// Only the groups of other servers can fail.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	var all []resource
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "watch"}}, lists) {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, r := range list.APIResources {
			if !strings.Contains(r.Name, "/") && !foreign[version] {
				all = append(all, resource{version.WithResource(r.Name), r.Namespaced})
			}
		}
	}
	return all[:min(len(all), maxResources)], nil
}

func aggregated(ctx context.Context, client *discovery.DiscoveryClient) (map[schema.GroupVersion]bool, error) {
	content, err := client.RESTClient().Get().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices").
		MaxRetries(0).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var services struct {
		Items []struct {
			Spec struct {
				schema.GroupVersion
				Service *struct{}
			}
		}
	}
	err = json.Unmarshal(content, &services)
	foreign := map[schema.GroupVersion]bool{}
	for _, item := range services.Items {
		foreign[item.Spec.GroupVersion] = item.Spec.Service != nil
	}
	return foreign, err
}

func coldOn(ctx context.Context, client *discovery.DiscoveryClient, resources []resource) []resource {
	return slices.DeleteFunc(resources, func(r resource) bool {
		return !isCold(r.list(ctx, client)) && !isCold(r.get(ctx, client))
	})
}

// broken needs an answer. A serving API server that is merely slow excuses nothing.
func (r resource) broken(ctx context.Context, client *discovery.DiscoveryClient) bool {
	err := r.list(ctx, client)
	return errors.As(err, new(*apierrors.StatusError)) && isCold(err)
}

// list asks for one name, which only a full cache answers, and which costs next to nothing.
func (r resource) list(ctx context.Context, client *discovery.DiscoveryClient) error {
	return r.request(client).Param("resourceVersion", "0").Param("fieldSelector", "metadata.name="+manager).
		Do(ctx).Error()
}

// get goes to etcd. Each resource has a connection of its own, which may still be backing off after an outage.
func (r resource) get(ctx context.Context, client *discovery.DiscoveryClient) error {
	return r.request(client).Name(manager).Do(ctx).Error()
}

func (r resource) request(client *discovery.DiscoveryClient) *rest.Request {
	location := path.Join("/apis", r.Group, r.Version)
	if r.Group == "" {
		location = path.Join("/api", r.Version)
	}
	return client.RESTClient().Get().AbsPath(location).
		NamespaceIfScoped(metav1.NamespaceSystem, r.namespaced).Resource(r.Resource).MaxRetries(0)
}

// isCold is true of every error but a refusal of the request itself, such as "not found".
func isCold(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return err != nil
	}
	code := int(status.Status().Code)
	return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
}
