package pod

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
)

const stateKey = "state.json"

// Store is a platform.Store in Secrets, for one ControlPlane object. Only the operator writes the
// state, so it is read again only after a write has failed.
type Store struct {
	Host
	owner types.UID
	// secret is the state as it was last read or written, or nil if it has to be read.
	secret *corev1.Secret
	// keys has the generations that have been read.
	keys  map[int]pki.Bundle
	ownCA ownCARead
}

// NewStore returns the store of the ControlPlane with a UID.
func NewStore(host Host, owner types.UID) *Store {
	return &Store{Host: host, owner: owner, keys: map[int]pki.Bundle{}}
}

// ReadState returns the stored state, or nil if there is none.
func (h Host) ReadState(ctx context.Context) (*state.Plane, error) {
	secret := &corev1.Secret{}
	if err := h.Live.Get(ctx, h.Key(objects.SuffixState), secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return decodeState(secret)
}

func decodeState(secret *corev1.Secret) (*state.Plane, error) {
	plane, err := state.Decode(secret.Data[stateKey])
	if err == nil && plane.Hosted == nil {
		err = errors.New("that of a local plane")
	}
	if err != nil {
		return nil, fmt.Errorf("the Secret %s is %w; nothing was changed", secret.Name, err)
	}
	return plane, nil
}

// Load returns the state, and creates it for a new plane. It may return plan.NotYet, or a
// platform.Notice if the plane cannot be created as it is specified.
func (s *Store) Load(ctx context.Context, document *v1alpha1.ControlPlane) (*state.Plane, error) {
	if s.secret == nil {
		secret := &corev1.Secret{}
		err := s.Live.Get(ctx, s.Key(objects.SuffixState), secret)
		if apierrors.IsNotFound(err) {
			secret, err = s.createState(ctx, document)
		}
		if err != nil {
			return nil, err
		}
		s.secret = secret
	}
	plane, err := decodeState(s.secret)
	if err != nil {
		s.secret = nil
		return nil, err
	}
	if err := s.reinstate(ctx, plane); err != nil {
		return nil, err
	}
	return plane, s.settleOwner(ctx, plane, document)
}

// Save writes the state if it has changed.
func (s *Store) Save(ctx context.Context, plane *state.Plane) error {
	if s.secret == nil {
		return plan.Later("the state has to be read again")
	}
	encoded, err := plane.Encode()
	if err != nil || bytes.Equal(encoded, s.secret.Data[stateKey]) {
		return err
	}
	return s.write(ctx, encoded)
}

func (s *Store) write(ctx context.Context, encoded []byte) error {
	secret := s.secret
	// If a write fails, it may still have been made.
	s.secret = nil
	if state.FormatOf(secret.Data[stateKey]) == 1 {
		if err := s.createAside(ctx, objects.SuffixState+"-"+state.Format1Name, secret.Data); err != nil {
			return fmt.Errorf("cannot keep a copy of the state before its migration: %w", err)
		}
	}
	secret.Data[stateKey] = encoded
	if err := s.Client.Update(ctx, secret); apierrors.IsConflict(err) {
		return plan.NotYet{Cause: err}
	} else if err != nil {
		return fmt.Errorf("cannot store the state: %w", err)
	}
	s.secret = secret
	return nil
}

// SetAside keeps a state and its keys in one Secret.
func (s *Store) SetAside(ctx context.Context, name string, plane *state.Plane) error {
	encoded, err := plane.Encode()
	if err != nil {
		return err
	}
	keys, err := s.Keys(ctx, plane.Keyring.Active())
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	data := map[string][]byte{stateKey: encoded}
	maps.Copy(data, keys)
	return s.createAside(ctx, name, data)
}

func (s *Store) createAside(ctx context.Context, suffix string, data map[string][]byte) error {
	aside := &corev1.Secret{ObjectMeta: s.Unowned(suffix), Data: data}
	aside.Labels[objects.LabelSetAside] = "true"
	return s.putSecret(ctx, aside)
}

// putSecret creates a Secret, or replaces one that is the plane's.
func (h Host) putSecret(ctx context.Context, secret *corev1.Secret) error {
	err := h.Client.Create(ctx, secret)
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	if err := h.get(ctx, client.ObjectKeyFromObject(secret), SecretMetadata()); err != nil {
		return err
	}
	return h.Client.Update(ctx, secret)
}

// reinstate creates the keys or the state again if someone has deleted them while the operator has the last copy.
func (s *Store) reinstate(ctx context.Context, plane *state.Plane) error {
	if keys := s.keys[plane.Keyring.Active()]; keys != nil {
		secret := &corev1.Secret{ObjectMeta: s.Unowned(objects.SuffixKeys), Data: keys}
		if _, err := s.createIfMissing(ctx, secret); err != nil {
			return err
		}
	}
	secret := &corev1.Secret{ObjectMeta: s.Unowned(objects.SuffixState), Data: s.secret.Data}
	created, err := s.createIfMissing(ctx, secret)
	if created {
		s.secret = secret
	}
	return err
}

func (s *Store) createIfMissing(ctx context.Context, secret *corev1.Secret) (created bool, _ error) {
	switch err := s.get(ctx, client.ObjectKeyFromObject(secret), SecretMetadata()); {
	case apierrors.IsNotFound(err):
		err = s.Client.Create(ctx, secret)
		return err == nil, err
	case errors.As(err, &foreignError{}):
		// Keys that a user has supplied have no label.
		return false, nil
	default:
		return false, err
	}
}
