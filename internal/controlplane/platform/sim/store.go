package sim

import (
	"bytes"
	"context"
	"fmt"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// Save keeps the state encoded, so that whatever the encoding drops is lost as it would be on disk.
func (s *Simulator) Save(_ context.Context, plane *state.Plane) error {
	encoded, err := plane.Encode()
	if err != nil || bytes.Equal(encoded, s.stored) {
		return err
	}
	return s.write(func() error {
		s.stored = encoded
		return nil
	})
}

// Keys returns a generation that has been stored and not deleted.
func (s *Simulator) Keys(_ context.Context, generation int) (pki.Bundle, error) {
	if s.keys[generation] == nil {
		return nil, fmt.Errorf("there are no keys of generation %d", generation)
	}
	return s.keys[generation], nil
}

// StageKeys stores a generation.
func (s *Simulator) StageKeys(_ context.Context, generation int, keys pki.Bundle) error {
	return s.write(func() error {
		s.keys[generation] = keys
		return nil
	})
}

// SettleKeys deletes the retired generations.
func (s *Simulator) SettleKeys(_ context.Context, keyring pki.Keyring) error {
	for _, generation := range keyring {
		if generation.Status != pki.Retired || s.keys[generation.Number] == nil {
			continue
		}
		err := s.write(func() error {
			s.checkKeysDeletion(generation.Number)
			delete(s.keys, generation.Number)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// SetAside notes which keys have a copy.
func (s *Simulator) SetAside(_ context.Context, _ string, plane *state.Plane) error {
	return s.write(func() error {
		for _, key := range s.storedEncryptionKeys(plane.Keyring.Active()) {
			s.keysSetAside[key] = true
		}
		return nil
	})
}

// RestoreRequest returns the request with a token, or nil.
func (s *Simulator) RestoreRequest(_ context.Context, token string) (*state.RestoreRequest, error) {
	if s.request == nil || s.request.Token != token {
		return nil, nil
	}
	return s.request, nil
}

// DeleteRestoreRequest leaves a request with another token alone.
func (s *Simulator) DeleteRestoreRequest(_ context.Context, token string) error {
	if s.request == nil || s.request.Token != token {
		return nil
	}
	return s.write(func() error {
		s.request = nil
		return nil
	})
}
