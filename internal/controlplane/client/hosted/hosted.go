// Package hosted is the client of control planes in a cluster. It edits ControlPlane objects, and
// leaves the rest to the operator.
package hosted

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/plaintext"
)

// Plane is a client.Plane in a cluster.
type Plane struct {
	pod.Host
	cluster *cluster
}

// Ref names the plane.
func (p *Plane) Ref() plan.Ref { return plan.Ref(p.Names) }

// Where says where the plane's data is.
func (p *Plane) Where() string { return "the namespace " + p.Namespace }

// document returns nil for a plane that has no ControlPlane object.
func (p *Plane) document(ctx context.Context) (*v1alpha1.ControlPlane, error) {
	document := &v1alpha1.ControlPlane{}
	if err := p.Client.Get(ctx, kube.ObjectKey(p.Names), document); err != nil {
		return nil, p.cluster.explain(kube.IgnoreNotFound(err))
	}
	return document, nil
}

func (p *Plane) newDocument(s v1alpha1.ControlPlaneSpec) *v1alpha1.ControlPlane {
	return &v1alpha1.ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name}, Spec: s}
}

func (p *Plane) missing(ctx context.Context) error {
	ofCluster := kube.ObjectKey{Namespace: p.Namespace, Name: provider.PlaneName(p.Name)}
	if p.Client.Get(ctx, ofCluster, &v1alpha1.ControlPlane{}) == nil {
		return fmt.Errorf("%s is the name of a Cluster; its control plane is named %s", p.Name, ofCluster.Name)
	}
	return fmt.Errorf("there is no control plane named %s in %s; "+
		"`garboard list --hosted -A` shows all, and `%s` creates it",
		p.Name, p.Where(), p.Ref().Command("up"))
}

func (p *Plane) requireDocument(ctx context.Context) (*v1alpha1.ControlPlane, error) {
	document, err := p.document(ctx)
	if err == nil && document == nil {
		return nil, p.missing(ctx)
	}
	return document, err
}

func (p *Plane) requireState(ctx context.Context) (*state.Plane, error) {
	plane, err := p.ReadState(ctx)
	if err == nil && plane == nil {
		return nil, fmt.Errorf("the operator has not started %s yet", p.Name)
	}
	return plane, err
}

func (p *Plane) claims(ctx context.Context) ([]corev1.PersistentVolumeClaim, error) {
	var claims corev1.PersistentVolumeClaimList
	err := p.Client.List(ctx, &claims, p.Everything()...)
	return claims.Items, err
}

// Up changes the ControlPlane, or creates it with the spec that its data was left with.
func (p *Plane) Up(ctx context.Context, edit client.Edit) (int64, error) {
	if document, err := p.document(ctx); err != nil {
		return 0, err
	} else if document != nil {
		return p.Change(ctx, edit)
	}
	plane, err := p.ReadState(ctx)
	if apierrors.IsForbidden(err) {
		// One who may not read Secrets can still create planes, but not bring one back with half its spec.
		if claims, unlisted := p.claims(ctx); unlisted == nil && len(claims) == 0 {
			err = nil
		}
	}
	if err != nil {
		return 0, fmt.Errorf("cannot read the spec that %s may have left; apply a whole one with kubectl: %w",
			p.Name, err)
	}
	document := p.newDocument(v1alpha1.ControlPlaneSpec{})
	if plane != nil {
		document.Spec = *plane.Spec.DeepCopy()
	}
	if err := p.edit(ctx, document, plane, edit); err != nil {
		return 0, err
	}
	if err := p.allowAdoption(ctx, document, plane); err != nil {
		return 0, err
	}
	err = p.Client.Create(ctx, document)
	return document.Generation, err
}

// Change edits the ControlPlane's spec.
func (p *Plane) Change(ctx context.Context, edit client.Edit) (generation int64, _ error) {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		document, err := p.requireDocument(ctx)
		if err != nil {
			return err
		}
		before := document.DeepCopy()
		// The operator judges for one who may not read the state.
		plane, _ := p.ReadState(ctx)
		if err := p.edit(ctx, document, plane, edit); err != nil {
			return err
		}
		if plane != nil && !onlyRequestsDiffer(before.Spec, document.Spec, plane) {
			if err := refuseIfOwned(document, "make the change there, with kubectl"); err != nil {
				return err
			}
		}
		// The user has not seen a spec that someone else submitted, and so cannot be taken to approve it.
		if plane != nil && pod.NeedsNoConsent(plane, spec.Inherit(before.Spec, plane.Spec)) {
			if err := p.allowAdoption(ctx, document, plane); err != nil {
				return err
			}
		}
		err = p.Client.Patch(ctx, document, kube.MergeFromWithOptions(before, kube.MergeFromWithOptimisticLock{}))
		generation = document.Generation
		if warning := conflictWarning(before, document); err == nil && warning != "" {
			fmt.Fprintln(p.cluster.warnings, "Warning:", plaintext.Line(warning))
		}
		return err
	})
	return generation, err
}

// edit changes a document's spec, and refuses at once what the operator would. plane is nil if it is not known.
func (p *Plane) edit(ctx context.Context, document *v1alpha1.ControlPlane, plane *state.Plane, edit client.Edit) error {
	if plane == nil {
		edit(&document.Spec)
		fresh := state.New(spec.WithDefaults(document.Spec))
		fresh.Hosted = &state.Hosted{}
		return fresh.CheckNew()
	}
	var err error
	if document.Spec, err = plane.SpecToEdit(p.Ref(), document.Spec); err != nil {
		return err
	}
	edit(&document.Spec)
	kubelets := func() (map[string]string, error) { return p.kubelets(ctx, document.Status, plane), nil }
	return engine.CheckChange(p.Ref(), plane, spec.Inherit(document.Spec, plane.Spec), kubelets)
}

// allowAdoption gives the user's consent to a document that is about to be written, if they may write
// the plane's Secrets. Otherwise the operator says what is missing. plane is nil if there is no state.
func (p *Plane) allowAdoption(ctx context.Context, document *v1alpha1.ControlPlane, plane *state.Plane) error {
	// An owner is not on record until the state has been migrated.
	if plane != nil && document.UID != "" && (plane.Hosted.Owner == "" || plane.Hosted.Owner == document.UID) {
		return nil
	}
	if err := p.AllowAdoption(ctx, document, plane != nil); !apierrors.IsForbidden(err) {
		return kube.IgnoreNotFound(err)
	}
	return nil
}

// KubeconfigPath is empty, because the kubeconfig is in a Secret.
func (p *Plane) KubeconfigPath() string { return "" }

// Kubeconfig returns the one that the operator keeps.
func (p *Plane) Kubeconfig(ctx context.Context) ([]byte, error) {
	if _, err := p.requireDocument(ctx); err != nil {
		return nil, err
	}
	secret := &corev1.Secret{}
	if err := p.Client.Get(ctx, p.Key(objects.SuffixKubeconfig), secret); err != nil {
		return nil, fmt.Errorf("cannot read the kubeconfig of %s: %w", p.Name, err)
	}
	return secret.Data[objects.KubeconfigKey], nil
}

// IssueKubeconfig reads the plane's keys, so it needs no operator.
func (p *Plane) IssueKubeconfig(ctx context.Context, identity pki.Identity) ([]byte, error) {
	plane, err := p.requireState(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := p.Keys(ctx)
	if err != nil {
		return nil, err
	}
	return engine.Kubeconfig(p.Ref(), plane, keys, identity, p.cluster.now())
}

// Keys reads the plane's Secrets.
func (p *Plane) Keys(ctx context.Context) (*pki.Keys, error) {
	bundle, err := p.ActiveKeys(ctx)
	if err != nil {
		return nil, err
	}
	return bundle.Parse()
}

// UseOwnCA puts the CA in a Secret, which the edit names.
func (p *Plane) UseOwnCA(ctx context.Context, own *pki.OwnCA) (client.Edit, error) {
	name, err := p.PutOwnCA(ctx, own)
	return func(s *v1alpha1.ControlPlaneSpec) { s.Keys.CASecret = name }, err
}
