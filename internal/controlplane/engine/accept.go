package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// hostedStateLimit leaves room below a Secret's 1 MiB for the records of instances, and for the keys
// when the state is set aside with them.
const hostedStateLimit = 900 << 10

// accept makes a submitted spec the plane's, or says why the last one stays. A paused plane keeps its own.
func (p *pass) accept(ctx context.Context, submitted v1alpha1.ControlPlaneSpec) error {
	wanted := spec.Inherit(submitted, p.plane.Spec)
	// No fault elsewhere in the spec may hold up a pause or a recovery.
	p.plane.Spec.Paused, p.plane.Spec.Requests.Recover = wanted.Paused, wanted.Requests.Recover
	if spec.Equal(wanted, p.plane.Spec) {
		return nil
	}
	kubelets := func() (map[string]string, error) {
		server := p.readyServer()
		if server == "" {
			return nil, errors.New("no API server is ready")
		}
		return p.active.Kubelets(ctx, server)
	}
	if err := CheckChange(p.Ref, p.plane, wanted, kubelets); err != nil {
		return err
	}
	if err := p.Platform.Admit(p.plane, wanted); err != nil {
		return err
	}
	if !wanted.Paused {
		p.plane.Spec = wanted
	}
	return nil
}

// CheckNew says why a plane that has just been made, and is not stored yet, cannot run.
func CheckNew(plane *state.Plane) error {
	if err := spec.Validate(plane.Spec); err != nil {
		return err
	}
	return CheckHosted(plane, plane.Spec)
}

// CheckChange says why a plane cannot change to a spec that has its defaults. It changes nothing.
// Commands call it too, to refuse at once what the engine would.
func CheckChange(ref plan.Ref, plane *state.Plane, to v1alpha1.ControlPlaneSpec, kubelets kubeversion.Kubelets) error {
	if spec.Equal(to, plane.Spec) {
		return nil
	}
	if err := spec.ValidateChange(plane.Spec, to); err != nil {
		return err
	}
	if err := CheckHosted(plane, to); err != nil {
		return err
	}
	err := plane.Ledger.Versions().CheckChange(kubeversion.Of(plane.Spec), kubeversion.Of(to), kubelets)
	switch backup := plane.Ledger.PreUpgradeBackup; {
	case !errors.As(err, &kubeversion.TooOldError{}):
		return err
	case backup == "":
		return fmt.Errorf("%w; only `%s` from an earlier backup can take it there", err, ref.Command("restore"))
	default:
		return fmt.Errorf("%w; `%s --from %s` takes it back to when that upgrade began", err, ref.Command("restore"), backup)
	}
}

// CheckHosted says why a hosted plane cannot have a spec that a local one could.
func CheckHosted(plane *state.Plane, to v1alpha1.ControlPlaneSpec) error {
	if plane.Hosted == nil {
		return nil
	}
	if err := spec.ValidateHosted(to); err != nil {
		return err
	}
	// The state is largest in the middle of the roll, when it holds both the old settings and the new.
	trial := *plane
	trial.Spec, trial.Instances = to, slices.Clone(plane.Instances)
	trial.Revisions, trial.Rollouts = maps.Clone(plane.Revisions), maps.Clone(plane.Rollouts)
	for _, part := range plan.KubernetesParts {
		trial.Revisions[string(part)] = specOfPart(to, part)
		trial.Instances = append(trial.Instances, state.Instance{Revision: string(part)})
		if !reflect.DeepEqual(component.Settings(&to, part), component.Settings(&plane.Spec, part)) {
			trial.Rollouts[part] = state.Rollout{Proven: plane.Rollouts[part].Proven}
		}
	}
	encoded, err := trial.Encode()
	if err == nil && len(encoded) > hostedStateLimit {
		return fmt.Errorf("the spec is too large: with the files of the instances that it replaces it takes %d KiB, "+
			"and a hosted plane can store %d KiB", len(encoded)>>10, hostedStateLimit>>10)
	}
	return err
}

// specOfPart drops the other parts' settings, which a revision need not store.
func specOfPart(s v1alpha1.ControlPlaneSpec, part plan.Part) v1alpha1.ControlPlaneSpec {
	own := v1alpha1.ControlPlaneSpec{
		Version: s.Version, EmulatedVersion: s.EmulatedVersion, ImageRegistry: s.ImageRegistry,
		Pods: s.Pods, Networking: s.Networking,
	}
	if part == plan.APIServer {
		own.APIServer, own.Endpoint = s.APIServer, s.Endpoint
	}
	*component.Settings(&own, part) = *component.Settings(&s, part)
	return own
}

// readyServer is the URL of the newest API server that its platform counts as ready, or nothing.
// One that the last observation found ready is preferred.
func (p *pass) readyServer() string {
	fallback := ""
	for _, i := range slices.Backward(p.plane.Of(plan.APIServer)) {
		run := p.runs[i.Name]
		if !run.Ready || run.Phase != plan.Running || !i.EverReady || i.StopAsked != nil {
			continue
		}
		url := state.HTTPS(run.Probe.Host, run.Probe.Port)
		if slices.ContainsFunc(p.observed.Servers, func(o plan.Instance) bool { return o.Name == i.Name && o.Ready }) {
			return url
		}
		fallback = url
	}
	return fallback
}
