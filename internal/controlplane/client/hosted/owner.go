package hosted

import (
	"fmt"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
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

// keepOwnersSpec returns the edit with which a restore leaves an owned ControlPlane's spec as it is.
// The owner would put that spec back in any case.
func keepOwnersSpec(document *v1alpha1.ControlPlane, from *backup.Verified, users client.Edit) (client.Edit, error) {
	edited := document.Spec.DeepCopy()
	if users(edited); !spec.Equal(*edited, document.Spec) {
		return nil, refuseIfOwned(document, "make the change there, and restore with no flag that changes the spec")
	}
	if kubeversion.Of(from.Spec).Minor() != kubeversion.Of(document.Spec).Minor() {
		return nil, fmt.Errorf("the backup is of Kubernetes %s, and the %s %s asks for %s; set its version to the "+
			"backup's first", from.Spec.Version, provider.Kind, provider.OwnerOf(document), document.Spec.Version)
	}
	return func(s *v1alpha1.ControlPlaneSpec) { *s = *document.Spec.DeepCopy() }, nil
}
