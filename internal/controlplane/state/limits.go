package state

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// hostedStateLimit leaves room below a Secret's 1 MiB for the records of instances, and for the keys
// when the state is set aside with them.
const hostedStateLimit = 900 << 10

// CheckNew says why a plane that has just been built, and is not stored yet, cannot run.
func (p *Plane) CheckNew() error {
	if err := spec.ValidateNew(p.Spec); err != nil {
		return err
	}
	return p.CheckHosted(p.Spec)
}

// CheckHosted says why a hosted plane cannot have a spec that a local one could.
func (p *Plane) CheckHosted(to v1alpha1.ControlPlaneSpec) error {
	if p.Hosted == nil {
		return nil
	}
	if err := spec.ValidateHosted(to); err != nil {
		return err
	}
	// The state is largest in the middle of the roll, when it holds both the old settings and the new.
	trial := *p
	trial.Spec, trial.Instances = to, slices.Clone(p.Instances)
	trial.Revisions, trial.Rollouts = maps.Clone(p.Revisions), maps.Clone(p.Rollouts)
	for _, part := range plan.KubernetesParts {
		trial.Revisions[string(part)] = SpecOfPart(to, part)
		trial.Instances = append(trial.Instances, Instance{Revision: string(part)})
		if !reflect.DeepEqual(component.Settings(&to, part), component.Settings(&p.Spec, part)) {
			trial.Rollouts[part] = Rollout{Proven: p.Rollouts[part].Proven}
		}
	}
	encoded, err := trial.Encode()
	if err == nil && len(encoded) > hostedStateLimit {
		return fmt.Errorf("the spec is too large: with the files of the instances that it replaces it takes %d KiB, "+
			"and a hosted plane can store %d KiB", len(encoded)>>10, hostedStateLimit>>10)
	}
	return err
}

// SpecOfPart drops the other parts' settings, which a revision need not store.
func SpecOfPart(s v1alpha1.ControlPlaneSpec, part plan.Part) v1alpha1.ControlPlaneSpec {
	own := v1alpha1.ControlPlaneSpec{
		Version: s.Version, EmulatedVersion: s.EmulatedVersion, ImageRegistry: s.ImageRegistry,
		Pods: s.Pods, Networking: s.Networking,
	}
	if part == plan.APIServer {
		own.APIServer, own.Endpoint, own.Tunnel = s.APIServer, s.Endpoint, s.Tunnel
	}
	*component.Settings(&own, part) = *component.Settings(&s, part)
	return own
}
