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
// was, and changes or erases it only with the consent of someone who may write its state Secret.
const (
	// annotationAllowAdoption on the state Secret is that consent. The operator removes it when it has been used.
	annotationAllowAdoption = "garboard.dev/allow-adoption"

	// ReasonNotAdopted is that of a spec that is refused for lack of consent.
	ReasonNotAdopted = "NotAdopted"
)

// AllowAdoption lets the plane's present ControlPlane, or its next, change everything about it.
func (h Host) AllowAdoption(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "true"}}}`, annotationAllowAdoption)
	secret := &corev1.Secret{ObjectMeta: h.Unowned(objects.SuffixState)}
	return h.Client.Patch(ctx, secret, client.RawPatch(types.MergePatchType, patch))
}

// settleOwner makes this ControlPlane the owner if it has consent, or ran the plane before its migration.
func (s *Store) settleOwner(ctx context.Context, plane *state.Plane) error {
	if plane.Hosted.Owner == s.owner {
		return nil
	}
	// The consent may have been given since the state was read.
	current := SecretMetadata()
	if err := s.Live.Get(ctx, s.Key(objects.SuffixState), current); err != nil {
		return err
	}
	consent := current.Annotations[annotationAllowAdoption] == "true"
	if !consent && plane.Hosted.Owner != "" {
		return nil
	}
	if !consent {
		var err error
		plane.Hosted.Owner, err = s.format1Owner(ctx)
		return err
	}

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
func (h Host) OwnedBy(ctx context.Context, uid types.UID) (bool, error) {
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
	return owner == uid || secret.Annotations[annotationAllowAdoption] == "true", err
}

// Admit lets a ControlPlane without consent change only what gives nobody access to the plane.
func (p *Platform) Admit(plane *state.Plane, wanted v1alpha1.ControlPlaneSpec) error {
	harmless := plane.Spec
	harmless.AvailabilityPolicy, harmless.Paused = wanted.AvailabilityPolicy, wanted.Paused
	harmless.Requests, harmless.Endpoint.NodePort = wanted.Requests, wanted.Endpoint.NodePort
	if plane.Hosted.Owner == p.owner.UID || spec.Equal(harmless, wanted) {
		return nil
	}
	return p.adoptionNotice()
}

func (p *Platform) adoptionNotice() platform.Notice {
	return platform.Notice{Effect: platform.Warns, Reason: ReasonNotAdopted, Message: fmt.Sprintf(
		"this ControlPlane runs the data of an earlier one with that one's spec, and may not change or delete it; "+
			"to allow that, run `kubectl annotate secret -n %s %s %s=true`",
		p.Namespace, p.Of(objects.SuffixState), annotationAllowAdoption)}
}
