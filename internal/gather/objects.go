package gather

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/cluster"
)

// alsoTaken are for people and their viewers, beside the kinds that doctor reads.
// Secrets and ConfigMaps are never taken.
var alsoTaken = []*cluster.Kind{
	other("v1", "Endpoints", "endpoints"),
	other("v1", "ReplicationController", "replicationcontrollers"),
	other("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
	other("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
	other("config.openshift.io/v1", "ClusterOperator", "clusteroperators"),
	other("garboard.dev/v1alpha1", "NodeDrain", "nodedrains"),
	other("garboard.dev/v1alpha1", "ReapPolicy", "reappolicies"),
}

func other(apiVersion, name, resource string) *cluster.Kind {
	return &cluster.Kind{GroupVersionKind: schema.FromAPIVersionAndKind(apiVersion, name), Resource: resource}
}

func (g *gatherer) takeKind(ctx context.Context, kind *cluster.Kind) {
	g.Progress("reading " + kind.Resource)
	err := g.takeList(ctx, kind, "")
	switch {
	case err == nil || apierrors.IsNotFound(err):
		g.manifest.Full = append(g.manifest.Full, group(kind)+"/"+kind.Resource)
	case apierrors.IsForbidden(err) && g.takeList(ctx, kind, g.Namespace) == nil:
		g.missed(kind.Resource+" outside "+g.Namespace, err)
	default:
		g.missed(kind.Resource, err)
	}
}

func group(kind *cluster.Kind) string { return cmp.Or(kind.Group, "core") }

// takeList writes no list that is cut short, since a list stands for all that there is.
func (g *gatherer) takeList(ctx context.Context, kind *cluster.Kind, namespace string) error {
	lists, counts, last := map[string]*bytes.Buffer{}, map[string]int{}, ""
	scope := cluster.Scope{Kind: kind, Namespace: namespace}
	err := g.client.EachJSON(ctx, scope, func(apiVersion string, text []byte) error {
		object := &unstructured.Unstructured{}
		if err := utiljson.Unmarshal(text, &object.Object); err != nil {
			return err
		}
		object.SetAPIVersion(apiVersion)
		object.SetKind(kind.Kind)
		if kind == cluster.Definition && !wantedDefinition(object) {
			return nil
		}
		last = object.GetNamespace()
		g.notice(kind, text)
		object.SetManagedFields(nil)
		// A schema's field names are no credentials.
		if kind != cluster.Definition {
			redactObject(object.Object)
		}
		return g.keep(kind, object, lists, counts)
	})
	// Objects come a namespace at a time, so only the last can be cut short.
	if err != nil {
		delete(lists, last)
	}
	for _, namespace := range slices.Sorted(maps.Keys(lists)) {
		list := fmt.Appendf(nil, "apiVersion: %s\nitems:\n%skind: %sList\nmetadata: {}\n",
			kind.GroupVersion(), lists[namespace].Bytes(), kind.Kind)
		g.archive.add(path.Join("namespaces", namespace, group(kind), kind.Resource+".yaml"), list)
		g.summary.Objects += counts[namespace]
	}
	return err
}

// wantedDefinition says whether a viewer needs a CustomResourceDefinition to know a kind in the archive, or doctor to
// check its conversion webhook.
func wantedDefinition(definition *unstructured.Unstructured) bool {
	_, converts, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "conversion", "webhook")
	return converts || slices.ContainsFunc(slices.Concat(cluster.Kinds, alsoTaken), func(kind *cluster.Kind) bool {
		return kind.Resource+"."+kind.Group == definition.GetName()
	})
}

func (g *gatherer) keep(
	kind *cluster.Kind,
	object *unstructured.Unstructured,
	lists map[string]*bytes.Buffer,
	counts map[string]int,
) error {
	namespace := object.GetNamespace()
	if namespace != "" {
		entry, err := yaml.Marshal([]*unstructured.Unstructured{object})
		lists[namespace] = cmp.Or(lists[namespace], &bytes.Buffer{})
		lists[namespace].Write(entry)
		counts[namespace]++
		return err
	}
	name := path.Join("cluster-scoped-resources", group(kind), kind.Resource, object.GetName()+".yaml")
	if kind == cluster.Namespace {
		name = path.Join("namespaces", object.GetName(), object.GetName()+".yaml")
	}
	text, err := yaml.Marshal(object)
	g.archive.add(name, text)
	g.summary.Objects++
	return err
}

// notice keeps what the choice of logs needs.
func (g *gatherer) notice(kind *cluster.Kind, text []byte) {
	if kind != cluster.Pod && kind != cluster.Node {
		return
	}
	if object := kind.New(); json.Unmarshal(text, object) == nil {
		cluster.Trim(object)
		g.seen.Add(kind, object)
	}
}
