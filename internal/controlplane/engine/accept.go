package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// errNoAPIServer puts off a change that cannot be checked yet, as while a plane wakes.
var errNoAPIServer = errors.New("no API server is ready")

var errAsleep = errors.New("wake the plane before you change its minor version, so that its kubelets can be checked")

// accept makes a submitted spec the plane's, or says why the last one stays. A paused plane keeps its own.
func (p *pass) accept(ctx context.Context, submitted v1alpha1.ControlPlaneSpec) error {
	wanted := spec.Inherit(submitted, p.plane.Spec)
	// No fault elsewhere in the spec may hold up a pause or a recovery.
	p.plane.Spec.Paused, p.plane.Spec.Requests.Recover = wanted.Paused, wanted.Requests.Recover
	// A change of version can be checked only once the plane is awake.
	if p.plane.Spec.Sleeping && !wanted.Sleeping && !wanted.Paused {
		p.wake()
	}
	if spec.Equal(wanted, p.plane.Spec) {
		return nil
	}
	kubelets := func() (map[string]string, error) {
		if len(p.observed.Servers) > 0 && !p.observed.AnyReady(plan.APIServer) {
			return nil, errNoAPIServer
		}
		server := p.readyServer()
		if server == "" {
			return nil, errNoAPIServer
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
		// The new spec may be what a cancelled relocation needed.
		p.plane.Spec, p.plane.CancelledRelocation = wanted, state.CancelledRelocation{}
	}
	return nil
}

// wake makes the instances that were put to sleep count as merely stopped, so that the planner starts them again.
func (p *pass) wake() {
	p.plane.Spec.Sleeping = false
	for at := range p.plane.Instances {
		if i := &p.plane.Instances[at]; p.runs[i.Name].ID == "" {
			i.StopAsked = nil
			delete(p.histories, i.Name)
		}
	}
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
	if err := plane.CheckHosted(to); err != nil {
		return err
	}
	if plane.Spec.Sleeping {
		kubelets = func() (map[string]string, error) { return nil, errAsleep }
	}
	err := plane.Ledger.Versions().CheckChange(kubeversion.Of(plane.Spec), kubeversion.Of(to), kubelets)
	switch backup := plane.Ledger.PreUpgradeBackup; {
	case errors.Is(err, errAsleep):
		return errAsleep
	case !errors.As(err, &kubeversion.TooOldError{}):
		return err
	case backup == "":
		return fmt.Errorf("%w; only `%s` from an earlier backup can take it there", err, ref.Command("restore"))
	default:
		return fmt.Errorf("%w; `%s --from %s` takes it back to when that upgrade began",
			err, ref.Command("restore"), backup)
	}
}

// readyServer is the URL of the newest API server that its platform counts as ready, or nothing.
// One that the last observation found ready is preferred.
func (p *pass) readyServer() string {
	fallback := ""
	for _, i := range slices.Backward(p.plane.Of(plan.APIServer)) {
		run := p.runs[i.Name]
		if !run.Ready || run.Phase != plan.Running || !i.EverReady || i.Withheld || i.StopAsked != nil {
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
