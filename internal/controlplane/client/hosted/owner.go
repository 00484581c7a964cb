package hosted

import (
	"fmt"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// refuseIfOwned refuses what a GarboardControlPlane would undo at once.
func refuseIfOwned(document *v1alpha1.ControlPlane, advice string) error {
	if provider.OwnerOf(document) == "" {
		return nil
	}
	return fmt.Errorf("%s belongs to the %s %s, which would undo this; %s",
		document.Name, provider.Kind, provider.OwnerOf(document), advice)
}

// onlyRequestsDiffer says whether an edit asks only for an action, such as a restart.
func onlyRequestsDiffer(before, after v1alpha1.ControlPlaneSpec, plane *state.Plane) bool {
	before.Requests, before.Keys.Rotate = after.Requests, after.Keys.Rotate
	return spec.Equal(spec.Inherit(before, plane.Spec), spec.Inherit(after, plane.Spec))
}
