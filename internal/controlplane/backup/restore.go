package backup

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// Hosted says whether the backup is of a hosted plane.
func (m Manifest) Hosted() bool { return m.Namespace != "" }

// LedgerAfter returns the ledger of the plane that the backup becomes, in place of one with another ledger.
// Its first revision is far above every revision that a client may have seen of either plane.
func (v *Verified) LedgerAfter(replaced state.Ledger) state.Ledger {
	return state.Ledger{
		Lineage: v.Lineage, FirstRevision: max(v.Revision, v.highest, replaced.FirstRevision) + control.RevisionBump,
	}
}

// SpecFor returns the backup's spec for a plane of either kind, after the user's edit.
func (v *Verified) SpecFor(hosted bool, edit func(*v1alpha1.ControlPlaneSpec)) (v1alpha1.ControlPlaneSpec, error) {
	base := *v.Spec.DeepCopy()
	if hosted != v.Hosted() {
		// The address, folder and credentials of the one kind mean nothing to the other.
		base.Endpoint.Listen, base.Keys.CASecret = "", ""
		base.Backup = v1alpha1.Backup{Recipients: base.Backup.Recipients}
	}
	s := base
	edit(&s)
	if hosted != v.Hosted() || s.Endpoint.Listen != "" && s.Endpoint.Listen != base.Endpoint.Listen {
		moveEndpoint(&s.Endpoint, base.Endpoint.Host)
		base.Endpoint.Host = ""
	}
	s = spec.Inherit(s, base)
	base.Endpoint = s.Endpoint
	if err := spec.ValidateChange(base, s); err != nil {
		return s, err
	}
	if quota := component.Quota(s); quota < component.Quota(base) && !plan.Fits(v.snapshotSize, quota) {
		return s, fmt.Errorf("spec.etcd.quota is %d MiB, and the backup's database takes %d MiB, "+
			"which is over 90%% of that", quota>>20, v.snapshotSize>>20)
	}
	versions := kubeversion.History{RolledOut: kubeversion.Of(base), HighestMinor: v.HighestMinor}
	return s, versions.CheckChange(kubeversion.Of(base), kubeversion.Of(s), nil)
}

// moveEndpoint drops the backup's host.
// A DNS name stays in the certificate, so that it can be pointed at the new place.
func moveEndpoint(endpoint *v1alpha1.Endpoint, oldHost string) {
	if endpoint.Host == oldHost {
		endpoint.Host = ""
	}
	_, notAnAddress := netip.ParseAddr(oldHost)
	if notAnAddress != nil && oldHost != "" && !slices.Contains(endpoint.ExtraNames, oldHost) {
		endpoint.ExtraNames = append(endpoint.ExtraNames, oldHost)
	}
}

// ToReclaim is the address that a new hosted plane asks for, and gives up if it is taken.
func (e Endpoint) ToReclaim() state.Endpoint {
	return state.Endpoint{ClusterIP: e.ClusterIP, NodePort: e.NodePort, NodeAddress: e.NodeAddress, FromBackup: true}
}
