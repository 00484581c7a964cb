package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// HasData is true if the plane has a state Secret or a PersistentVolumeClaim.
func (p *Plane) HasData(ctx context.Context) (bool, error) {
	if plane, err := p.ReadState(ctx); err != nil || plane != nil {
		return plane != nil, err
	}
	claims, err := p.claims(ctx)
	kept := func(c corev1.PersistentVolumeClaim) bool { return c.DeletionTimestamp == nil }
	return slices.ContainsFunc(claims, kept), err
}

// Restore asks the operator for a restore, and sends the snapshot. A plane that is up serves until the switch.
func (p *Plane) Restore(ctx context.Context, from *backup.Verified, options client.RestoreOptions) (string, error) {
	hadData, err := p.HasData(ctx)
	if err != nil {
		return "", err
	}
	replaced, err := p.ReadState(ctx)
	if err != nil {
		return "", err
	}
	before, err := p.document(ctx)
	if err != nil {
		return "", err
	}
	isOwned := before != nil && provider.OwnerOf(before) != ""
	if isOwned {
		if options.Edit, err = keepOwnersSpec(before, from, options.Edit); err != nil {
			return "", err
		}
	}
	request, err := newRequest(from, options.Edit, replaced, before != nil)
	if err != nil {
		return "", err
	}
	if err := p.checkForwarding(ctx, before); err != nil {
		return "", err
	}
	// The cluster judges the spec before the keys are put there.
	if err := p.writeSpec(ctx, kube.NewDryRunClient(p.Client), request.Spec, nil); err != nil {
		return "", err
	}
	// The consent arrives in the same write as the backup's spec, so it approves no other.
	approved := &v1alpha1.ControlPlane{}
	if before != nil {
		approved.UID = before.UID
	}
	// An owner's spec is not the backup's, and the user has not seen it. It gets no say over a plane that was kept.
	if !isOwned || replaced == nil {
		if err := p.allowAdoption(ctx, approved, replaced); err != nil {
			return "", err
		}
	}
	if err := p.RequestRestore(ctx, request); err != nil {
		return "", err
	}
	if err := p.writeSpec(ctx, p.Client, request.Spec, approved.Annotations); err != nil {
		return "", cmp.Or(err, p.DeleteRestoreRequest(context.WithoutCancel(ctx), request.Token))
	}
	delivery := client.Delivery{
		Plane: p, Route: p.route(), Load: p.ReadState, From: from, Request: request,
		Waiting: options.Waiting, Pause: 500 * time.Millisecond,
		Withdraw: func(ctx context.Context) error { return p.withdraw(ctx, request.Token, before, replaced, hadData) },
	}
	if err := delivery.Run(ctx); err != nil || !hadData {
		return "", err
	}
	return "the PersistentVolumeClaims and the Secret with the label " + objects.LabelSetAside, nil
}

func newRequest(
	from *backup.Verified, edit client.Edit, replaced *state.Plane, up bool,
) (*state.RestoreRequest, error) {
	wanted, err := from.SpecFor(true, edit)
	if err != nil {
		return nil, err
	}
	if replaced != nil {
		wanted = keepPlace(replaced.Spec, wanted, from)
	}
	trial := state.New(wanted)
	trial.Hosted = &state.Hosted{}
	if err := trial.CheckHosted(wanted); err != nil {
		return nil, err
	}
	request := client.NewRestoreRequest(from, wanted, replaced, up)
	request.Endpoint = from.Endpoint.ToReclaim()
	return request, nil
}

// keepPlace keeps what ties the replaced plane to its cluster, unless the user has said otherwise.
func keepPlace(replaced, wanted v1alpha1.ControlPlaneSpec, from *backup.Verified) v1alpha1.ControlPlaneSpec {
	// It is valid, since the edited one is.
	unedited, _ := from.SpecFor(true, func(*v1alpha1.ControlPlaneSpec) {})
	if objects.Digest(wanted.Endpoint) == objects.Digest(unedited.Endpoint) {
		wanted.Endpoint = replaced.Endpoint
	}
	if from.Hosted() {
		return wanted
	}
	if objects.Digest(wanted.Pods) == objects.Digest(unedited.Pods) {
		wanted.Pods = replaced.Pods
	}
	wanted.Storage = cmp.Or(wanted.Storage, replaced.Storage)
	if recipients := wanted.Backup.Recipients; wanted.Backup == (v1alpha1.Backup{Recipients: recipients}) {
		wanted.Backup = replaced.Backup
		wanted.Backup.Recipients = recipients
	}
	wanted.ImageRegistry = cmp.Or(wanted.ImageRegistry, replaced.ImageRegistry)
	return wanted
}

// checkForwarding finds out early that no snapshot could be sent.
func (p *Plane) checkForwarding(ctx context.Context, document *v1alpha1.ControlPlane) error {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: p.Namespace, Verb: "create", Resource: "pods", Subresource: "portforward",
		},
	}}
	if p.Client.Create(ctx, review) == nil && !review.Status.Allowed {
		return fmt.Errorf("a restore needs permission to create pods/portforward in %s; nothing was changed", p.Where())
	}
	if document == nil {
		return nil
	}
	var failed error
	for _, member := range document.Status.Members {
		if member.Ready {
			var conn net.Conn
			address := p.MemberAddress(state.Instance{Name: member.Name})
			if conn, failed = p.forward(ctx, "tcp", address.Control()); failed == nil {
				return conn.Close()
			}
		}
	}
	return failed
}

func (p *Plane) writeSpec(
	ctx context.Context, writer kube.Writer, s v1alpha1.ControlPlaneSpec, annotations map[string]string,
) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		document, err := p.document(ctx)
		switch {
		case err != nil:
			return err
		case document == nil:
			document = p.newDocument(s)
			document.Annotations = annotations
			return writer.Create(ctx, document)
		}
		document.Spec, document.Annotations = s, labels.Merge(document.Annotations, annotations)
		return writer.Update(ctx, document)
	})
}

// withdraw leaves the plane as it was before the request: absent, down or serving. The spec goes
// back first, since without its request the backup's spec would be applied to the present data.
func (p *Plane) withdraw(
	ctx context.Context, token string, before *v1alpha1.ControlPlane, replaced *state.Plane, hadData bool,
) error {
	current, err := p.document(ctx)
	switch {
	case err != nil:
	case current == nil || current.Spec.Requests.Restore != token:
	case before == nil && !hadData:
		return p.Delete(ctx)
	case before == nil:
		err = p.deleteDocument(ctx)
	case replaced == nil:
		return errors.New(plan.IncompleteRestore(p.Ref()))
	default:
		err = p.putBack(ctx, before.Spec, replaced)
	}
	if err != nil {
		return err
	}
	return p.DeleteRestoreRequest(ctx, token)
}

func (p *Plane) putBack(ctx context.Context, before v1alpha1.ControlPlaneSpec, replaced *state.Plane) error {
	own, err := replaced.SpecToEdit(p.Ref(), before)
	if err != nil {
		return err
	}
	// A spec that the plane had not accepted must not return under the consent that was given to the restore.
	if !pod.NeedsNoConsent(replaced, spec.Inherit(own, replaced.Spec)) {
		own = replaced.Spec
	}
	return p.writeSpec(ctx, p.Client, own, nil)
}
