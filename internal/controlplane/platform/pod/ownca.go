package pod

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
)

// ownCAInterval is the time between two reads of a user's CA. Its Secret is not in the operator's cache.
const ownCAInterval = 15 * time.Second

// ownCARead is the last read of a user's CA.
type ownCARead struct {
	// request changes when the Secret is to be read at once.
	request string
	at      time.Time
	own     *pki.OwnCA
	err     error
}

// OwnCA reads the Secret that spec.keys.caSecret names.
func (s *Store) OwnCA(ctx context.Context, wanted v1alpha1.ControlPlaneSpec) (*pki.OwnCA, error) {
	name := wanted.Keys.CASecret
	if name == "" {
		return nil, nil
	}
	request := name + " " + wanted.Requests.RotateKeys
	if s.ownCA.request != request || time.Since(s.ownCA.at) > ownCAInterval {
		own, err := s.readOwnCA(ctx, name)
		if err != nil {
			err = fmt.Errorf("cannot use the CA in the Secret %s: %w", name, err)
		}
		s.ownCA = ownCARead{request: request, at: time.Now(), own: own, err: err}
	}
	return s.ownCA.own, s.ownCA.err
}

func (h Host) readOwnCA(ctx context.Context, name string) (*pki.OwnCA, error) {
	var secret corev1.Secret
	if err := h.Live.Get(ctx, client.ObjectKey{Namespace: h.Namespace, Name: name}, &secret); err != nil {
		return nil, err
	}
	// cert-manager puts the root into ca.crt.
	certificates := slices.Concat(secret.Data[corev1.TLSCertKey], []byte("\n"), secret.Data["ca.crt"])
	return pki.ParseOwnCA(certificates, secret.Data[corev1.TLSPrivateKeyKey], time.Now())
}

// PutOwnCA stores a user's CA in a Secret of the plane's, and returns its name, which differs for each CA.
func (h Host) PutOwnCA(ctx context.Context, own *pki.OwnCA) (string, error) {
	suffix := fmt.Sprintf("%s-%.3x", objects.SuffixOwnCA, sha256.Sum256(own.Chain()))
	secret := &corev1.Secret{
		ObjectMeta: h.Unowned(suffix), Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: own.Chain(), corev1.TLSPrivateKeyKey: own.Key},
	}
	return secret.Name, h.putSecret(ctx, secret)
}
