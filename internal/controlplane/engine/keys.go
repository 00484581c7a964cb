package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// keySet is one generation of keys, and a connection that trusts them.
type keySet struct {
	Connection
	bundle pki.Bundle
	parsed *pki.Keys
}

func (e *Engine) keysOf(ctx context.Context, generation int) (*keySet, error) {
	if known := e.keys[generation]; known != nil {
		return known, nil
	}
	bundle, err := e.Store.Keys(ctx, generation)
	if err != nil {
		return nil, err
	}
	parsed, err := bundle.Parse()
	if err != nil {
		return nil, fmt.Errorf("cannot use the keys of %s: %w", e.Ref.Name, err)
	}
	e.keys[generation] = &keySet{Connection: e.Connect(parsed), bundle: bundle, parsed: parsed}
	return e.keys[generation], nil
}

func (e *Engine) closeKeys() {
	for _, set := range e.keys {
		set.Close()
	}
	clear(e.keys)
}

// settleKeys tidies the store once after each restore and each step of a rotation.
func (p *pass) settleKeys(ctx context.Context) error {
	last := p.plane.Keyring.Last()
	if last == 1 || last == p.settledKeys || p.plane.Restore != nil {
		return nil
	}
	if err := p.Store.SettleKeys(ctx, p.plane.Keyring); err != nil {
		return err
	}
	p.settledKeys = last
	p.plane.Keyring.ForgetRetired()
	return nil
}

// render returns an instance's arguments and files, with new certificates.
func (p *pass) render(ctx context.Context, i state.Instance) (component.Rendered, error) {
	keys, err := p.keysOf(ctx, p.plane.KeyGenerationOf(i))
	if err != nil {
		return component.Rendered{}, err
	}
	return component.Render(i.Part, p.plane.SpecOf(i), p.Platform.Site(p.plane, i), keys.parsed, p.now)
}

// Kubeconfig issues a self-contained kubeconfig for a user of a plane.
func Kubeconfig(ref plan.Ref, plane *state.Plane, keys *pki.Keys, user pki.Identity, now time.Time) ([]byte, error) {
	name := "garboard-" + ref.Name
	if ref.Namespace != "" {
		name = "garboard-" + ref.Namespace + "-" + ref.Name
	}
	// The kubeconfigs of several users can then be merged.
	if user.Name != pki.Admin.Name {
		name = user.Name + "@" + name
	}
	return keys.Cluster.Kubeconfig(name, plane.URL(), user, now)
}

// kubeconfigRevision changes with the endpoint and the keys, on request, and three times in a certificate's life.
func (p *pass) kubeconfigRevision() string {
	period := p.now.Truncate(pki.Validity / 3).Unix()
	return fmt.Sprintf("%s %d %d %s", p.plane.URL(), p.plane.Keyring.Active(), period,
		p.plane.Spec.Requests.RotateCertificates)
}
