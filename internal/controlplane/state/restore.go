package state

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// Restore is what a plane becomes when a restore switches.
type Restore struct {
	// Token is the value of spec.requests.restore that asks for it.
	Token string `json:"token"`
	// Expires is when it is cancelled if no snapshot has begun to arrive.
	Expires time.Time `json:"expires"`
	// Offline means that the plane was not running. It is not started before the switch.
	Offline  bool                      `json:"offline,omitempty"`
	Spec     v1alpha1.ControlPlaneSpec `json:"spec"`
	Ledger   Ledger                    `json:"ledger"`
	Endpoint Endpoint                  `json:"endpoint,omitzero"`

	// KeyGeneration holds the backup's keys.
	KeyGeneration int `json:"keyGeneration,omitempty"`
	// Member is the staged member, once it has been created.
	Member string `json:"member,omitempty"`
}

// RestoreRequest is what `garboard restore` leaves for the engine. It counts only once
// spec.requests.restore has its token. The snapshot goes straight to the staged member.
type RestoreRequest struct {
	FormatVersion int `json:"formatVersion"`
	Restore
	Keys pki.Bundle `json:"keys"`
}

// ErrRequestOfOtherRelease is the error of a RestoreRequest in another format.
var ErrRequestOfOtherRelease = errors.New(
	"the restore was requested by another release of garboard; use the operator's")

// DecodeRestoreRequest returns nil unless the content is a request with the token.
func DecodeRestoreRequest(encoded []byte, token string) *RestoreRequest {
	var request RestoreRequest
	if json.Unmarshal(encoded, &request) != nil || request.Token != token {
		return nil
	}
	return &request
}

// RestoreResult is how a restore ended.
type RestoreResult struct {
	Token string `json:"token,omitempty"`
	// A token that came without a request is neither Switched nor Cancelled.
	Switched  bool `json:"switched,omitempty"`
	Cancelled bool `json:"cancelled,omitempty"`
}

// SetAsideName is the name under which a restore keeps the state and keys that it replaces.
func SetAsideName(token string) string { return "before-restore-" + token }

// RestoreAsked says whether a token of requests.restore is new.
func (p *Plane) RestoreAsked(token string) bool {
	if p.Restore != nil && p.Restore.Token == token {
		return false
	}
	return token != "" && token != p.LastRestore.Token
}

// AwaitsRestore says whether a submitted spec belongs to a restore that has not switched.
// Such a spec is the backup's, and is not applied to the plane's present data.
func (p *Plane) AwaitsRestore(submitted v1alpha1.ControlPlaneSpec) bool {
	token := submitted.Requests.Restore
	if p.Restore != nil {
		return p.Restore.Token == token
	}
	return p.LastRestore.Cancelled && p.LastRestore.Token == token
}

// SpecToEdit returns the spec that a command's edit starts from. If the submitted one belongs to a
// restore that has not switched, that is the plane's own, so that the edit withdraws the restore.
func (p *Plane) SpecToEdit(ref plan.Ref, submitted v1alpha1.ControlPlaneSpec) (v1alpha1.ControlPlaneSpec, error) {
	switch {
	case p.NeedsRestore:
		return submitted, errors.New(plan.IncompleteRestore(ref))
	case p.RestoreAsked(submitted.Requests.Restore) || p.AwaitsRestore(submitted):
		return *p.Spec.DeepCopy(), nil
	}
	return submitted, nil
}

// CancelRestore gives up the pending restore. The planner then discards its staged member.
func (p *Plane) CancelRestore() {
	p.LastRestore = RestoreResult{Token: p.Restore.Token, Cancelled: true}
	p.Keyring.Activate(p.Keyring.Active())
	p.Restore = nil
}

// WithoutRestore returns a copy of the state as it would be if the pending restore had never begun.
func (p *Plane) WithoutRestore() *Plane {
	before := *p
	before.Keyring = slices.Clone(p.Keyring)
	before.Instances = p.Where(func(i Instance) bool { return i.Role != plan.Staged })
	before.CancelRestore()
	if p.Local != nil {
		before.Local = new(*p.Local)
		before.Local.Submit(p.Spec)
	}
	return &before
}

// SwitchToRestore makes the plane the one in the backup. It is a single change of state, so that
// the data, keys and spec are never of different planes.
func (p *Plane) SwitchToRestore() {
	r := p.Restore
	founder := p.Find(r.Member)
	for at := range p.Instances {
		if i := &p.Instances[at]; i.Part == plan.Etcd && i != founder {
			i.ReplacedBy = r.Token
		}
	}
	p.AbandonCluster(founder)
	p.Keyring.Activate(r.KeyGeneration)
	p.UID, p.Spec, p.Quota, p.Ledger = NewUID(), r.Spec, component.Quota(r.Spec), r.Ledger
	p.Rotation.Retiring = false
	p.Published, p.Rollouts, p.Former = "", map[plan.Part]Rollout{}, FormerNames{}
	// A hosted plane keeps the Service that it has.
	if p.Endpoint.ClusterIP == "" {
		p.Endpoint = r.Endpoint
	}
	p.Restore, p.NeedsRestore, p.LastRestore = nil, false, RestoreResult{Token: r.Token, Switched: true}
}
