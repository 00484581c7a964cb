package pod

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/owned"
)

const (
	// AnnotationHasServed on a ControlPlane says that it has had data. A copy of it then never starts empty.
	AnnotationHasServed = "garboard.dev/has-served"
	// ReasonDataMissing is that of such a copy.
	ReasonDataMissing = "DataMissing"
)

func invalidSpec(err error) error {
	return platform.Notice{Reason: platform.ReasonInvalidSpec, Message: err.Error()}
}

// createState stores the keys and initial state of a new plane. It fails if volumes exist and no
// restore is requested, because new keys could not decrypt the Secrets on those volumes.
func (s *Store) createState(ctx context.Context, document *v1alpha1.ControlPlane) (*corev1.Secret, error) {
	plane := state.New(spec.WithDefaults(document.Spec))
	plane.Hosted = &state.Hosted{Owner: s.owner}
	if err := plane.CheckNew(); err != nil {
		return nil, invalidSpec(err)
	}
	request, err := s.RestoreRequest(ctx, document.Spec.Requests.Restore)
	if err != nil {
		return nil, err
	}
	if err := s.inheritClaims(ctx, plane, request != nil); err != nil {
		return nil, err
	}
	if plane.Spec.RestoreFrom != nil && request == nil {
		return nil, plan.Later("waiting for the backup that spec.restoreFrom names")
	}
	if request == nil && metav1.HasAnnotation(document.ObjectMeta, AnnotationHasServed) {
		return nil, platform.Notice{Reason: ReasonDataMissing, Message: "this plane has run before, and its data is " +
			"not in this namespace; restore a backup, or " +
			"to start empty, remove the annotation " + AnnotationHasServed + " from the ControlPlane, " +
			"or from the GarboardControlPlane that owns it"}
	}
	if plane.Hosted.UserID, err = s.chooseUser(ctx); err != nil {
		return nil, err
	}
	own, err := s.OwnCA(ctx, plane.Spec)
	if apierrors.IsNotFound(err) && request == nil {
		// cert-manager may be issuing it.
		return nil,
			plan.Later("waiting for the Secret " + plane.Spec.Keys.CASecret + ", which spec.keys.caSecret names")
	} else if err != nil && request == nil {
		return nil, invalidSpec(err)
	}
	keys, err := pki.NewBundleWith(own, time.Now())
	if err != nil {
		return nil, err
	}
	if request != nil {
		if request.FormatVersion != state.FormatVersion {
			return nil, invalidSpec(state.ErrRequestOfOtherRelease)
		}
		keys, plane.Endpoint, plane.NeedsRestore = request.Keys, request.Endpoint, true
	}

	keysSecret := &corev1.Secret{ObjectMeta: s.Unowned(objects.SuffixKeys), Data: keys}
	keysSecret.Annotations = map[string]string{annotationCreatedFor: string(s.owner)}
	err = s.Client.Create(ctx, keysSecret)
	if apierrors.IsAlreadyExists(err) {
		err = s.adoptKeys(ctx, document)
	}
	if err != nil {
		return nil, err
	}
	encoded, err := plane.Encode()
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{ObjectMeta: s.Unowned(objects.SuffixState), Data: map[string][]byte{stateKey: encoded}}
	return secret, s.Client.Create(ctx, secret)
}

// inheritClaims records the claims of a plane whose state is lost as former members, which a restore sets aside.
func (s *Store) inheritClaims(ctx context.Context, plane *state.Plane, restoring bool) error {
	var claims corev1.PersistentVolumeClaimList
	if err := s.Live.List(ctx, &claims, s.Everything()...); err != nil {
		return err
	}
	for _, claim := range claims.Items {
		name := claim.Labels[objects.LabelInstance]
		number, notAMember := strconv.Atoi(strings.TrimPrefix(name, string(plan.Etcd)+"-"))
		switch {
		case !restoring && claim.DeletionTimestamp != nil:
			return plan.Later("waiting for the deletion of an earlier plane's PersistentVolumeClaim " + claim.Name)
		case !restoring:
			return fmt.Errorf("the PersistentVolumeClaim %s exists and the Secret %s does not; "+
				"to start an empty plane, delete the claim; to keep the data, put the Secret back",
				claim.Name, s.Of(objects.SuffixState))
		case notAMember == nil:
			plane.Created[plan.Etcd] = max(plane.Created[plan.Etcd], number)
			plane.Instances = append(plane.Instances, state.Instance{Name: name, Part: plan.Etcd, Role: plan.Removed})
		}
	}
	return nil
}

// chooseUser returns the user that runs the pods. The official images would otherwise run as root.
func (s *Store) chooseUser(ctx context.Context) (int64, error) {
	var namespace corev1.Namespace
	err := s.Live.Get(ctx, client.ObjectKey{Name: s.Namespace}, &namespace)
	return userFor(namespace), err
}

// OpenShift applies no security context constraints in these namespaces.
var unconstrainedNamespaces = []string{
	"default", "kube-public", "kube-system", "openshift", "openshift-infra", "openshift-node",
}

// userFor returns zero where OpenShift assigns a user.
func userFor(namespace corev1.Namespace) int64 {
	_, hasRange := namespace.Annotations["openshift.io/sa.scc.uid-range"]
	runLevel := namespace.Labels["openshift.io/run-level"]
	if hasRange && runLevel != "0" && runLevel != "1" && !slices.Contains(unconstrainedNamespaces, namespace.Name) {
		return 0
	}
	return 20_000 + rand.Int64N(40_000)
}

// Erase deletes the claims and Secrets that outlive a ControlPlane, apart from its backups.
// The state goes last, so that a half-erased plane cannot start empty.
func (h Host) Erase(ctx context.Context) error {
	var claims corev1.PersistentVolumeClaimList
	if err := h.Live.List(ctx, &claims, h.Everything()...); err != nil {
		return err
	}
	secrets := SecretMetadataList()
	if err := h.Live.List(ctx, secrets, h.Everything()...); err != nil {
		return err
	}
	var first, last []client.Object
	for _, claim := range claims.Items {
		first = append(first, &claim)
	}
	for _, secret := range secrets.Items {
		switch object := (&corev1.Secret{ObjectMeta: secret.ObjectMeta}); {
		case secret.Name == h.Of(objects.SuffixState):
			last = append(last, object)
		case h.outlivesPlane(object):
			first = append(first, object)
		}
	}
	for _, object := range append(first, last...) {
		if err := owned.Delete(ctx, h.Client, object); err != nil {
			return err
		}
	}
	return nil
}

func (h Host) outlivesPlane(secret *corev1.Secret) bool {
	isKeys := strings.TrimRight(secret.Name, "-0123456789") == h.Of(objects.SuffixKeys)
	isKeys = isKeys || strings.HasPrefix(secret.Name, h.Of(objects.SuffixOwnCA))
	return isKeys || secret.Name == h.Of(objects.SuffixRestore) || secret.Labels[objects.LabelSetAside] != ""
}
