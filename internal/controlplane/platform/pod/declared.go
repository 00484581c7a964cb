package pod

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// identityKey is where the Secret of spec.restoreFrom.identitySecret has the identities.
const identityKey = "identity"

// LoadDeclared reads and verifies the backup that spec.restoreFrom names.
// Another goroutine than the engine's may call it.
func (p *Platform) LoadDeclared(ctx context.Context, s v1alpha1.ControlPlaneSpec) (*backup.Verified, error) {
	wanted := backup.Wanted{Plane: backup.PlaneLabel(plan.Ref(p.Names)), PlaneID: s.RestoreFrom.PlaneID}
	var badPoint, noIdentities error
	wanted.Point, badPoint = spec.ParsePoint(s.RestoreFrom.At, time.Now().UTC())
	wanted.Identities, noIdentities = p.readIdentities(ctx, s.RestoreFrom.IdentitySecret)
	if err := cmp.Or(p.options.CheckSecretUse(s), badPoint, noIdentities); err != nil {
		return nil, err
	}
	store, file, err := backup.OpenToRead(ctx, s.RestoreFrom.Location, func(folder string) (backup.Store, error) {
		claim, onClaim := strings.CutPrefix(strings.TrimSuffix(folder, "/"), backup.ClaimScheme)
		if !onClaim {
			return p.openBucket(ctx, v1alpha1.Backup{To: folder, S3: s.Backup.S3}, false)
		}
		return BackupServer{
			Host: p.Host, Claim: claim, Pod: p.Of(objects.SuffixBackups), Image: p.layout.Image, Pods: s.Pods,
			Owners: []metav1.OwnerReference{p.owner},
		}.Open(ctx)
	})
	if err != nil {
		return nil, err
	}
	defer store.Close()
	wanted.File = file
	if s.Backup.S3.OperatorIdentity {
		// All namespaces share that identity.
		wanted.Namespace = p.Namespace
	}
	return backup.Load(ctx, store, wanted)
}

func (h Host) readIdentities(ctx context.Context, name string) (backup.Identities, error) {
	if name == "" {
		return nil, nil
	}
	var secret corev1.Secret
	if err := h.Live.Get(ctx, client.ObjectKey{Namespace: h.Namespace, Name: name}, &secret); err != nil {
		return nil, err
	}
	identities, err := backup.ParseIdentities(secret.Data[identityKey])
	if err != nil {
		return nil, fmt.Errorf("the key %s of the Secret %s: %w", identityKey, name, err)
	}
	return identities, nil
}

// HasClaims says whether a member's PersistentVolumeClaim is there.
func (h Host) HasClaims(ctx context.Context) (bool, error) {
	var claims corev1.PersistentVolumeClaimList
	err := h.Live.List(ctx, &claims, h.Everything()...)
	return len(claims.Items) > 0, err
}
