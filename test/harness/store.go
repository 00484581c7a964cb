package harness

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

const (
	storeNamespace   = "kube-public"
	parcelDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: parcels.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Parcel, plural: parcels}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            data: {type: object, additionalProperties: {type: string}}
`
)

// The resources of a large store.
var (
	ConfigMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	Parcels    = schema.GroupVersionResource{Group: "example.test", Version: "v1", Resource: "parcels"}
)

// storedAs returns the resource and kind of the nth object. Every fourth is a custom resource.
func storedAs(n int) (schema.GroupVersionResource, string) {
	if n%4 == 3 {
		return Parcels, "Parcel"
	}
	return ConfigMaps, "ConfigMap"
}

func storedName(n int) string { return fmt.Sprint("stored-", n) }

func (c Cluster) dynamic() dynamic.Interface {
	config := c.Config()
	config.QPS = -1
	objects, err := dynamic.NewForConfig(config)
	Must(c.T, err)
	return objects
}

// Store creates objects of one size, which together hold some megabytes.
func (c Cluster) Store(count, megabytes int) {
	c.T.Helper()
	c.Apply(parcelDefinition).OK()
	c.Kubectl("wait", "--for=condition=Established", "crd/parcels.example.test").OK()
	objects := c.dynamic()
	var writers errgroup.Group
	writers.SetLimit(8)
	for n := range count {
		writers.Go(func() error {
			content := make([]byte, base64.StdEncoding.DecodedLen(megabytes*1e6/count))
			rand.Read(content)
			resource, kind := storedAs(n)
			object := &unstructured.Unstructured{}
			object.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
			object.SetName(storedName(n))
			data := map[string]string{"text": base64.StdEncoding.EncodeToString(content)}
			if err := unstructured.SetNestedStringMap(object.Object, data, "data"); err != nil {
				return err
			}
			collection := objects.Resource(resource).Namespace(storeNamespace)
			_, err := collection.Create(c.T.Context(), object, metav1.CreateOptions{})
			return err
		})
	}
	Must(c.T, writers.Wait())
}

// WatchCounts say what became of the watches of Watching.
type WatchCounts struct {
	// Refused counts the requests that failed. Expired counts the watches that had to list again.
	Refused, Expired atomic.Int64
}

// Watching follows the first objects of Store while during runs, one watch for each, as kubelets do.
func (c Cluster) Watching(count int, during func()) *WatchCounts {
	ctx, stop := context.WithCancel(c.T.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	objects, counts := c.dynamic(), &WatchCounts{}
	for n := range count {
		resource, _ := storedAs(n)
		follower := follower{objects: objects.Resource(resource).Namespace(storeNamespace), name: storedName(n)}
		running.Go(func() { follower.run(ctx, counts) })
	}
	during()
	return counts
}

// follower watches one object, and resumes from the last version that it has seen.
type follower struct {
	objects       dynamic.ResourceInterface
	name, version string
}

func (f *follower) run(ctx context.Context, counts *WatchCounts) {
	for ctx.Err() == nil {
		switch err := f.follow(ctx); {
		case ctx.Err() != nil:
		case apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
			counts.Expired.Add(1)
			f.version = ""
		case err != nil:
			counts.Refused.Add(1)
			time.Sleep(time.Second)
		}
	}
}

func (f *follower) follow(ctx context.Context) error {
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + f.name}
	if f.version == "" {
		list, err := f.objects.List(ctx, options)
		if err != nil {
			return err
		}
		f.version = list.GetResourceVersion()
	}
	options.ResourceVersion, options.AllowWatchBookmarks = f.version, true
	events, err := f.objects.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		if object, ok := event.Object.(metav1.Object); ok {
			f.version = object.GetResourceVersion()
		}
	}
	return nil
}
