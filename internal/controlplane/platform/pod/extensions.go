package pod

import (
	"errors"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// checkExtensions keeps a ControlPlane's author from reading Secrets through the operator. Other hosts
// have a ValidatingAdmissionPolicy for that.
func (p *Platform) checkExtensions(s v1alpha1.ControlPlaneSpec) error {
	if p.options.RefusePodExtensions && spec.ExtendsPods(s) {
		return errors.New("sidecars, volumes, env and the labels and annotations of pods need a host with " +
			"Kubernetes 1.30 or later; after upgrading the host, install the operator again")
	}
	return nil
}
