package cluster

import (
	"context"
	"encoding/json"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

func (c *Client) request(scope Scope) *rest.Request {
	request := c.REST().Get().AbsPath(scope.Kind.Path(scope.Namespace))
	for name, value := range map[string]string{"labelSelector": scope.Labels, "fieldSelector": scope.Fields} {
		if value != "" {
			request.Param(name, value)
		}
	}
	// The API server also has protobuf for some kinds that client-go cannot decode, such as APIService.
	if !scope.Kind.builtIn() {
		request.SetHeader("Accept", runtime.ContentTypeJSON)
	}
	return request
}

// fetch returns nothing of a list that failed part of the way.
func (c *Client) fetch(
	ctx context.Context, scope Scope, trim func(metav1.Object),
) (objects []metav1.Object, version string, err error) {
	if scope.Name != "" {
		object, err := c.Get(ctx, scope.Kind, scope.Namespace, scope.Name)
		if err != nil {
			return nil, "", err
		}
		return []metav1.Object{object}, object.GetResourceVersion(), nil
	}
	version, err = c.pages(ctx, scope, func(request *rest.Request) (metav1.ListInterface, error) {
		page, list, err := decodeList(scope.Kind, request.Do(ctx))
		for at := 0; trim != nil && at < len(page); at++ {
			trim(page[at])
		}
		objects = append(objects, page...)
		return list, err
	})
	if err != nil {
		return nil, "", err
	}
	return objects, version, nil
}

// pageReader makes the request for one page of a list, and returns the page's metadata.
type pageReader func(*rest.Request) (metav1.ListInterface, error)

// pages reads a list page by page, and returns its version.
func (c *Client) pages(ctx context.Context, scope Scope, read pageReader) (string, error) {
	scope.Kind = c.served(ctx, scope.Kind)
	for next := ""; ; {
		request := c.request(scope).Param("limit", strconv.FormatInt(c.PageSize, 10))
		if next != "" {
			request.Param("continue", next)
		}
		list, err := read(request)
		if err != nil {
			return "", err
		}
		next = list.GetContinue()
		if next == "" {
			return list.GetResourceVersion(), nil
		}
	}
}

// EachJSON passes on the objects of a list as the API server has written them.
func (c *Client) EachJSON(ctx context.Context, scope Scope, use func(apiVersion string, object []byte) error) error {
	_, err := c.pages(ctx, scope, func(request *rest.Request) (metav1.ListInterface, error) {
		return eachJSON(request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx), use)
	})
	return err
}

func eachJSON(result rest.Result, use func(apiVersion string, object []byte) error) (metav1.ListInterface, error) {
	var list struct {
		APIVersion string
		Metadata   metav1.ListMeta
		Items      []json.RawMessage
	}
	if err := decodeJSON(result, &list); err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		if err := use(list.APIVersion, item); err != nil {
			return nil, err
		}
	}
	return &list.Metadata, nil
}

// decodeJSON returns the request's own error, if it failed, and otherwise decodes the answer.
func decodeJSON(result rest.Result, into any) error {
	// Unlike Raw, Error reads the Status in the body.
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}

// served returns a kind in the version that the cluster prefers. Only Cluster API needs that: its releases serve
// different versions, which agree in the fields that are read here.
func (c *Client) served(ctx context.Context, kind *Kind) *Kind {
	if kind != ClusterAPIMachine && kind != ClusterAPICluster {
		return kind
	}
	var group metav1.APIGroup
	if err := c.REST().Get().AbsPath("/apis", kind.Group).Do(ctx).Into(&group); err != nil {
		return kind
	}
	preferred := *kind
	preferred.Version = group.PreferredVersion.Version
	return &preferred
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, kind *Kind, namespace, name string) (metav1.Object, error) {
	if problems := rest.IsValidPathSegmentName(name); len(problems) > 0 || name == "" {
		return nil, apierrors.NewNotFound(kind.GroupVersion().WithResource(kind.Resource).GroupResource(), name)
	}
	result, object := c.request(Scope{Kind: kind, Namespace: namespace}).Suffix(name).Do(ctx), kind.New()
	if err := result.Error(); err != nil {
		return nil, err
	}
	if kind.builtIn() {
		err := result.Into(object.(runtime.Object))
		return slim(kind, object), err
	}
	err := decodeJSON(result, object)
	return slim(kind, object), err
}

func (k *Kind) builtIn() bool { return scheme.Scheme.Recognizes(k.GroupVersionKind) }

func decodeList(kind *Kind, result rest.Result) (objects []metav1.Object, _ metav1.ListInterface, err error) {
	if err := result.Error(); err != nil {
		return nil, nil, err
	}
	if kind.builtIn() {
		list, err := result.Get()
		if err != nil {
			return nil, nil, err
		}
		err = meta.EachListItem(list, func(item runtime.Object) error {
			objects = append(objects, slim(kind, item.(metav1.Object)))
			return nil
		})
		listMeta, _ := list.(metav1.ListInterface)
		return objects, listMeta, err
	}
	list, err := eachJSON(result, func(_ string, text []byte) error {
		object := kind.New()
		err := json.Unmarshal(text, object)
		objects = append(objects, slim(kind, object))
		return err
	})
	return objects, list, err
}

// slim drops the field managers, which are a third of an object. A node's say whose its cordon is.
func slim(kind *Kind, object metav1.Object) metav1.Object {
	if kind != Node {
		object.SetManagedFields(nil)
	}
	return object
}
