package pod

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/owned"
)

// requestKey is also where releases with format 1 look, so that each can refuse the other's request.
const requestKey = "order.json"

func stagedSuffix(generation int) string { return fmt.Sprint(objects.SuffixKeys, "-", generation) }

// ownSecret returns nil if the plane has no Secret with the suffix.
func (h Host) ownSecret(ctx context.Context, suffix string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := h.Live.Get(ctx, h.Key(suffix), secret); err != nil || secret.Labels[objects.LabelPlane] != h.Name {
		return nil, client.IgnoreNotFound(err)
	}
	return secret, nil
}

// ReadKeys reads one generation of keys. It is in the Secret NAME-keys unless it is staged.
func (h Host) ReadKeys(ctx context.Context, generation int) (pki.Bundle, error) {
	if generation > 1 {
		if staged, err := h.ownSecret(ctx, stagedSuffix(generation)); err != nil {
			return nil, err
		} else if staged != nil {
			return staged.Data, nil
		}
	}
	secret := &corev1.Secret{}
	if err := h.Live.Get(ctx, h.Key(objects.SuffixKeys), secret); err != nil {
		return nil, fmt.Errorf("cannot read the keys of the plane %s: %w", h.Name, err)
	}
	return secret.Data, nil
}

// Keys reads a generation, and remembers it in case its Secret is deleted.
func (s *Store) Keys(ctx context.Context, generation int) (pki.Bundle, error) {
	keys, err := s.ReadKeys(ctx, generation)
	if err == nil {
		s.keys[generation] = keys
	}
	return keys, err
}

// StageKeys stores a generation in a Secret of its own.
func (s *Store) StageKeys(ctx context.Context, generation int, keys pki.Bundle) error {
	return s.putSecret(ctx, &corev1.Secret{ObjectMeta: s.Unowned(stagedSuffix(generation)), Data: keys})
}

// SettleKeys moves the active generation to the Secret NAME-keys, whose earlier keys are set aside or
// carried over by then.
func (s *Store) SettleKeys(ctx context.Context, keyring pki.Keyring) error {
	for _, generation := range keyring {
		if generation.Status == pki.Retired {
			delete(s.keys, generation.Number)
		}
		staged, err := s.ownSecret(ctx, stagedSuffix(generation.Number))
		if err != nil {
			return err
		}
		if staged == nil || generation.Status == pki.Staged {
			continue
		}
		if generation.Status == pki.Active {
			if err := s.replaceKeys(ctx, staged.Data); err != nil {
				return err
			}
		}
		if err := owned.Delete(ctx, s.Client, staged); err != nil {
			return err
		}
	}
	return nil
}

// replaceKeys keeps the metadata of a Secret that the user has supplied.
func (s *Store) replaceKeys(ctx context.Context, keys pki.Bundle) error {
	secret := &corev1.Secret{}
	if err := s.Live.Get(ctx, s.Key(objects.SuffixKeys), secret); apierrors.IsNotFound(err) {
		return s.Client.Create(ctx, &corev1.Secret{ObjectMeta: s.Unowned(objects.SuffixKeys), Data: keys})
	} else if err != nil {
		return err
	}
	secret.Data = keys
	return s.Client.Update(ctx, secret)
}

// RequestRestore leaves a request for the engine, in place of any earlier one.
func (h Host) RequestRestore(ctx context.Context, request *state.RestoreRequest) error {
	encoded, err := json.Marshal(request)
	if err != nil {
		return err
	}
	data := map[string][]byte{requestKey: encoded}
	return h.putSecret(ctx, &corev1.Secret{ObjectMeta: h.Unowned(objects.SuffixRestore), Data: data})
}

// RestoreRequest returns the request with a token, or nil.
func (h Host) RestoreRequest(ctx context.Context, token string) (*state.RestoreRequest, error) {
	secret, err := h.ownSecret(ctx, objects.SuffixRestore)
	if secret == nil {
		return nil, err
	}
	return state.DecodeRestoreRequest(secret.Data[requestKey], token), nil
}

// DeleteRestoreRequest leaves a request with another token alone.
func (h Host) DeleteRestoreRequest(ctx context.Context, token string) error {
	secret, err := h.ownSecret(ctx, objects.SuffixRestore)
	if secret == nil || state.DecodeRestoreRequest(secret.Data[requestKey], token) == nil {
		return err
	}
	return owned.Delete(ctx, h.Client, secret)
}

// ActiveKeys reads the keys that the plane's instances use.
func (h Host) ActiveKeys(ctx context.Context) (pki.Bundle, error) {
	plane, err := h.ReadState(ctx)
	if plane == nil {
		return nil, cmp.Or(err, fmt.Errorf("the plane %s has no state yet", h.Name))
	}
	return h.ReadKeys(ctx, plane.Keyring.Active())
}
