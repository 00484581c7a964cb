package state

import (
	"cmp"
	"maps"
	"net/netip"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/kubebin"
	"github.com/garboard/garboard/internal/member/control"
)

// Format1Name is the name under which a store keeps a format 1 state before it first writes format 2.
const Format1Name = "format-1"

// format1 has the fields of both format 1 states: the local state file and the hosted state Secret.
type format1 struct {
	FormatVersion int
	Ledger        Ledger
	ClusterID     string
	Created       map[plan.Part]int
	Instances     []format1Instance
	Revisions     map[string]v1alpha1.ControlPlaneSpec
	Published     string

	// These are local.
	Plane           *v1alpha1.ControlPlane
	Binaries        kubebin.Set
	EarlierBinaries map[string]kubebin.Set
	Foreground      bool
	Advertise       netip.Addr
	Ports           PortBlock

	// These are hosted.
	Spec      v1alpha1.ControlPlaneSpec
	Endpoint  Endpoint
	Restored  string
	UserID    int64
	Inventory []metav1.GroupKind
}

type format1Instance struct {
	Name      string
	Part      plan.Part
	Port      int
	Revision  string
	Proven    bool
	StopAsked *struct {
		PID int
		Pod string
		At  time.Time
	}
	MemberID  uint64 `json:",string"`
	Role      plan.Role
	HasData   bool
	Seed      control.Seed
	Promoting bool
	Node      string
}

// decodeFormat1 migrates in memory. The result has no UID, which the engine gives it when it first stores it.
func decodeFormat1(encoded []byte) (*Plane, error) {
	old, err := decodeStrictly[format1](encoded)
	if err != nil {
		return nil, err
	}
	p := &Plane{
		FormatVersion: FormatVersion, Keyring: pki.NewKeyring(), Ledger: old.Ledger, ClusterID: old.ClusterID,
		Created: old.Created, Revisions: old.Revisions, Rollouts: map[plan.Part]Rollout{}, Published: old.Published,
	}
	if old.Plane != nil {
		old.migrateLocal(p)
	} else {
		old.migrateHosted(p)
	}
	p.Quota = component.Quota(p.Spec)
	for _, i := range old.Instances {
		p.Instances = append(p.Instances, i.migrate())
		// The oldest instance that has been ready gives the configuration to go back to.
		if i.Proven && i.Revision != "" && p.Rollouts[i.Part].Proven == "" {
			p.Rollouts[i.Part] = Rollout{Proven: i.Revision}
		}
	}
	return p, nil
}

func (old format1) migrateLocal(p *Plane) {
	p.Spec, p.DoneRequests = old.Plane.Spec, old.Plane.Status.Requests
	p.Endpoint.Resolved = old.Advertise
	p.LastRestore.Token = p.Spec.Requests.Restore
	p.Local = &Local{
		Document: *old.Plane, Binaries: map[string]kubebin.Set{}, Foreground: old.Foreground, Ports: old.Ports,
	}
	p.Local.Document.Status = v1alpha1.ControlPlaneStatus{}
	maps.Copy(p.Local.Binaries, old.EarlierBinaries)
	p.Local.Binaries[p.Spec.Version] = old.Binaries
}

func (old format1) migrateHosted(p *Plane) {
	p.Spec, p.Endpoint = old.Spec, old.Endpoint
	p.LastRestore.Token = old.Restored
	p.Hosted = &Hosted{UserID: old.UserID, Inventory: old.Inventory, InheritedBackups: DestinationOf(old.Spec)}
}

func (old format1Instance) migrate() Instance {
	i := Instance{
		Name: old.Name, Part: old.Part, Revision: old.Revision, EverReady: old.Proven, Port: old.Port, Node: old.Node,
		MemberID: old.MemberID, Role: old.Role, HasData: old.HasData, Seed: old.Seed, Promoting: old.Promoting,
	}
	if asked := old.StopAsked; asked != nil {
		i.StopAsked = &StopRequest{Run: cmp.Or(asked.Pod, strconv.Itoa(asked.PID)), At: asked.At}
	}
	return i
}
