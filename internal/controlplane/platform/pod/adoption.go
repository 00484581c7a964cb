package pod

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// Anyone who may create a ControlPlane can give it the name of a plane that is down. That alone
// must not give them the plane's keys and data. So a new ControlPlane may start the plane as it
// was, and changes or erases it only with the consent of someone who may write its Secrets.
const (
	// annotationAllowAdoption on the state Secret is that consent, or on the keys if there is no state.
	// Its value is true, or a token that the ControlPlane has too. The operator removes it once it is used.
	annotationAllowAdoption = "garboard.dev/allow-adoption"
	// annotationCreatedFor on the keys is the UID of the ControlPlane for which the operator created them.
	annotationCreatedFor = "garboard.dev/created-for"

	// ReasonNotAdopted is that of a spec that is refused for lack of consent.
	ReasonNotAdopted = "NotAdopted"
)

// AllowAdoption gives consent to one document, which the caller then writes.
func (h Host) AllowAdoption(ctx context.Context, document *v1alpha1.ControlPlane, hasState bool) error {
	suffix, token := objects.SuffixKeys, state.NewUID()
	if hasState {
		suffix = objects.SuffixState
	}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, annotationAllowAdoption, token)
	secret := &corev1.Secret{ObjectMeta: h.Unowned(suffix)}
	if err := h.Client.Patch(ctx, secret, client.RawPatch(types.MergePatchType, patch)); err != nil {
		return err
	}
	metav1.SetMetaDataAnnotation(&document.ObjectMeta, annotationAllowAdoption, token)
	return nil
}

func consents(secret, document metav1.Object) bool {
	consent := secret.GetAnnotations()[annotationAllowAdoption]
	return consent == "true" || consent != "" && consent == document.GetAnnotations()[annotationAllowAdoption]
}

// adoptKeys refuses keys that exist without a state, unless they were created for this ControlPlane or it has consent.
func (s *Store) adoptKeys(ctx context.Context, document *v1alpha1.ControlPlane) error {
	keys := SecretMetadata()
	if err := s.Live.Get(ctx, s.Key(objects.SuffixKeys), keys); err != nil {
		return err
	}
	if keys.Annotations[annotationCreatedFor] == string(s.owner) {
		return nil
	}
	if !consents(keys, document) {
		return platform.Notice{Reason: ReasonNotAdopted, Message: fmt.Sprintf(
			"the Secret %s already exists; to use its keys, run `%s`; to get new keys, delete it",
			keys.Name, s.consentCommand(objects.SuffixKeys))}
	}
	before := keys.DeepCopy()
	keys.Annotations[annotationCreatedFor] = string(s.owner)
	delete(keys.Annotations, annotationAllowAdoption)
	return s.Client.Patch(ctx, keys, client.MergeFrom(before))
}

func (h Host) consentCommand(suffix string) string {
	return fmt.Sprintf("kubectl annotate --overwrite secret -n %s %s %s=true",
		h.Namespace, h.Of(suffix), annotationAllowAdoption)
}

// settleOwner makes this ControlPlane the owner if it has consent, or ran the plane before its migration.
func (s *Store) settleOwner(ctx context.Context, plane *state.Plane, document *v1alpha1.ControlPlane) error {
	if plane.Hosted.Owner == s.owner {
		return nil
	}
	// The consent may have been given since the state was read.
	current := SecretMetadata()
	if err := s.Live.Get(ctx, s.Key(objects.SuffixState), current); err != nil {
		return err
	}
	switch {
	case consents(current, document):
		return s.adopt(ctx, plane)
	case plane.Hosted.Owner != "":
		return nil
	}
	var err error
	if plane.Hosted.Owner, err = s.format1Owner(ctx); err != nil {
		return err
	}
	// This is stored at once, because the pass goes on to create a Service with this ControlPlane as its owner.
	return s.Save(ctx, plane)
}

// adopt records the new owner and removes the consent, in one write.
func (s *Store) adopt(ctx context.Context, plane *state.Plane) error {
	secret := &corev1.Secret{}
	if err := s.Live.Get(ctx, s.Key(objects.SuffixState), secret); err != nil {
		return err
	}
	s.secret = secret
	latest, err := decodeState(secret)
	if err != nil {
		return err
	}
	*plane = *latest
	plane.Hosted.Owner = s.owner
	delete(secret.Annotations, annotationAllowAdoption)
	return s.Save(ctx, plane)
}

// unknownOwner stands for the ControlPlane of a plane that was down when it was migrated.
const unknownOwner = "unknown"

// format1Owner finds the owner, which format 1 did not record, on the plane's Service.
func (h Host) format1Owner(ctx context.Context) (types.UID, error) {
	var service corev1.Service
	if err := h.Live.Get(ctx, h.Key(objects.SuffixAPI), &service); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	if owner := metav1.GetControllerOf(&service); owner != nil {
		return owner.UID, nil
	}
	return unknownOwner, nil
}

// OwnedBy says whether a ControlPlane may erase the plane. It is false if there is no state to say so.
func (h Host) OwnedBy(ctx context.Context, document *v1alpha1.ControlPlane) (bool, error) {
	secret, err := h.ownSecret(ctx, objects.SuffixState)
	if secret == nil {
		return false, err
	}
	plane, err := decodeState(secret)
	if err != nil {
		return false, nil //nolint:nilerr // What cannot be read is kept.
	}
	owner := plane.Hosted.Owner
	if owner == "" {
		owner, err = h.format1Owner(ctx)
	}
	return owner == document.UID || consents(secret, document), err
}

// NeedsNoConsent says whether a spec changes only what gives nobody access to the plane.
func NeedsNoConsent(plane *state.Plane, wanted v1alpha1.ControlPlaneSpec) bool {
	harmless := plane.Spec
	harmless.AvailabilityPolicy, harmless.Paused = wanted.AvailabilityPolicy, wanted.Paused
	harmless.Sleeping = wanted.Sleeping
	harmless.Requests, harmless.Endpoint.NodePort = wanted.Requests, wanted.Endpoint.NodePort
	// A plane that has data ignores restoreFrom.
	harmless.RestoreFrom = wanted.RestoreFrom
	if plane.Rotation.FinishAsked(wanted.Requests) {
		return false
	}
	return spec.Equal(harmless, wanted)
}

// Admit lets only the plane's owner make a change that needs consent.
func (p *Platform) Admit(plane *state.Plane, wanted v1alpha1.ControlPlaneSpec) error {
	if plane.Hosted.Owner == p.owner.UID || NeedsNoConsent(plane, wanted) {
		return p.checkExtensions(wanted)
	}
	return p.adoptionNotice()
}

func (p *Platform) adoptionNotice() platform.Notice {
	return platform.Notice{Effect: platform.Warns, Reason: ReasonNotAdopted, Message: fmt.Sprintf(
		"the plane's data was left by an earlier ControlPlane, so the plane keeps that one's spec; "+
			"to let this ControlPlane change or delete the plane, check its spec and run `%s`",
		p.consentCommand(objects.SuffixState))}
}
