package install

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/guard"
)

// annotationKeep is Helm's. It marks the CRDs whose objects stand for more than themselves, such as data or a cordon.
const annotationKeep = "helm.sh/resource-policy"

// installedKinds are those that a release may have installed, other than CRDs, the operator first.
var installedKinds = []schema.GroupVersionKind{
	{Group: "apps", Version: "v1", Kind: "Deployment"},
	{Group: "monitoring.coreos.com", Version: "v1", Kind: "PodMonitor"},
	{Group: "monitoring.coreos.com", Version: "v1", Kind: "PrometheusRule"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRoleBinding"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRole"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "RoleBinding"},
	{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "Role"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "ValidatingAdmissionPolicyBinding"},
	{Group: "admissionregistration.k8s.io", Version: "v1", Kind: "ValidatingAdmissionPolicy"},
	{Version: "v1", Kind: "ServiceAccount"},
	{Version: "v1", Kind: "Service"},
	{Version: "v1", Kind: "ConfigMap"},
}

// Uninstall removes the operator and then its CRDs. It leaves the namespace, which may hold more.
func (i *Installer) Uninstall(ctx context.Context) error {
	if err := cmp.Or(i.checkInstalled(ctx), i.checkUnused(ctx, nil)); err != nil {
		return err
	}
	return i.remove(ctx, nil)
}

func (i *Installer) list(
	ctx context.Context, kind schema.GroupVersionKind, among ...client.ListOption,
) ([]metav1.PartialObjectMetadata, error) {
	var found metav1.PartialObjectMetadataList
	found.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err := i.client.List(ctx, &found, among...); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	for at := range found.Items {
		found.Items[at].SetGroupVersionKind(kind)
	}
	return found.Items, nil
}

// definition is an installed CRD with its objects. It may be one that only a newer release knows.
type definition struct {
	crd     metav1.PartialObjectMetadata
	objects []metav1.PartialObjectMetadata
}

func (i *Installer) unwantedDefinitions(ctx context.Context, kept Manifests) (unwanted []definition, _ error) {
	crds, err := i.list(ctx, schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: crdKind},
		client.HasLabels{labelInstalled})
	if err != nil {
		return nil, err
	}
	for _, crd := range crds {
		if kept.has(crdKind, &crd) {
			continue
		}
		var objects []metav1.PartialObjectMetadata
		kind, err := i.client.RESTMapper().KindFor(schema.ParseGroupResource(crd.Name).WithVersion(""))
		if err == nil {
			objects, err = i.list(ctx, kind)
		}
		if err != nil && (!meta.IsNoMatchError(err) || crd.DeletionTimestamp == nil) {
			return nil, fmt.Errorf("cannot tell whether %s are in use: %w", crd.Name, err)
		}
		unwanted = append(unwanted, definition{crd, objects})
	}
	return unwanted, nil
}

func (i *Installer) checkUnused(ctx context.Context, kept Manifests) error {
	unwanted, err := i.unwantedDefinitions(ctx, kept)
	for _, d := range unwanted {
		err = cmp.Or(err, d.checkUnused())
	}
	return err
}

func (d definition) checkUnused() error {
	if len(d.objects) == 0 || d.crd.Annotations[annotationKeep] == "" {
		return nil
	}
	first := d.objects[0]
	return Blocked{fmt.Errorf("%s objects exist, %d in all, such as %s, and would lose their controller; "+
		"take them down or delete them first",
		first.Kind, len(d.objects), strings.TrimPrefix(first.Namespace+"/"+first.Name, "/"))}
}

// remove takes away all that an installation has made, other than what is kept.
// With nothing kept, that includes the grants for pruning.
func (i *Installer) remove(ctx context.Context, kept Manifests) error {
	for _, kind := range installedKinds {
		found, err := i.list(ctx, kind, client.HasLabels{labelInstalled})
		for _, object := range found {
			unwanted := kept == nil || object.Labels[labelInstalled] == "operator" && !kept.has(kind.Kind, &object)
			if err == nil && unwanted {
				err = i.delete(ctx, &object)
			}
		}
		if err != nil {
			return err
		}
	}
	// Deleting a CRD deletes its objects, and one may have been made meanwhile.
	unwanted, err := i.unwantedDefinitions(ctx, kept)
	for _, d := range unwanted {
		if err = cmp.Or(err, d.checkUnused()); err == nil {
			err = i.removeDefinition(ctx, d)
		}
	}
	return err
}

// removeDefinition deletes the objects first, so that the garbage collector can still tell what they owned.
func (i *Installer) removeDefinition(ctx context.Context, d definition) error {
	for _, object := range d.objects {
		if err := i.delete(ctx, &object); err != nil {
			return err
		}
	}
	if d.crd.Name == cluster.QuorumGuard.Resource+"."+cluster.QuorumGuard.Group {
		removed := func(what string) { i.done("removed " + what) }
		if err := guard.Sweep(ctx, i.client, i.client, removed, client.HasLabels{guard.Label}); err != nil {
			return err
		}
	}
	return i.delete(ctx, &d.crd)
}

func (i *Installer) delete(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	what := object.Kind + " " + object.Name
	err := i.client.Delete(ctx, object)
	if err == nil {
		i.done("removed " + what)
	}
	return client.IgnoreNotFound(err)
}
