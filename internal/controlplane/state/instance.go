package state

import (
	"strings"
	"time"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/member/control"
)

// Instance is the record of one copy of a part.
type Instance struct {
	Name string    `json:"name"`
	Part plan.Part `json:"part"`
	// Revision is set for a Kubernetes part. Members and gateways always start with the current one.
	Revision  string `json:"revision,omitempty"`
	EverReady bool   `json:"everReady,omitempty"`
	// Withheld keeps clients from an API server, until it answers and its watch caches are full.
	Withheld bool `json:"withheld,omitempty"`
	// StopAsked is stored because a second SIGTERM makes a Kubernetes program drop its requests.
	StopAsked *StopRequest `json:"stopAsked,omitempty"`
	// Relocating is set from the decision to replace it by an instance elsewhere.
	Relocating *plan.Relocation `json:"relocating,omitempty"`

	// Port is the first of a local instance's ports. A gateway has its metrics there.
	Port int `json:"port,omitempty"`
	// Node is where a hosted member last ran. Its volume may be tied there.
	Node string `json:"node,omitempty"`

	// The remaining fields are for etcd members.
	MemberID uint64    `json:"memberID,omitempty,string"`
	Role     plan.Role `json:"role,omitempty"`
	HasData  bool      `json:"hasData,omitempty"`
	// Seed is set until the member has founded its cluster, so that it never goes back to that data.
	Seed control.Seed `json:"seed,omitempty"`
	// Promoting puts a learner under the voters' PodDisruptionBudget before it votes.
	Promoting bool `json:"promoting,omitempty"`
	// Outvoted means that its data has been found to differ from the majority's.
	Outvoted bool `json:"outvoted,omitempty"`
	// Removal is stored before the member is removed, since the evidence for it goes with the process.
	Removal *Removal `json:"removal,omitempty"`
	// ReplacedBy is the token of the restore that replaced the member's cluster.
	ReplacedBy string `json:"replacedBy,omitempty"`
}

// StopRequest records that one run of an instance was asked to stop.
type StopRequest struct {
	// Run is the process ID or the pod's UID.
	Run string    `json:"run"`
	At  time.Time `json:"at"`
}

// Removal records why a member was removed, and what may become of its data.
type Removal struct {
	Why string `json:"why"`
	// Disposable means that the data may be deleted. Without it the data is set aside.
	Disposable bool `json:"disposable,omitempty"`
}

// CountsAsVoter says whether a member votes, or is about to.
func (i Instance) CountsAsVoter() bool {
	return i.Role == plan.Voter || i.Role == plan.Learner && i.Promoting
}

// JoinList returns the members with which a learner starts for the first time. No other member gets a list.
func (p *Plane) JoinList(member Instance, addressOf func(Instance) control.Address) string {
	if member.Role != plan.Learner || member.HasData {
		return ""
	}
	var listed []string
	for _, peer := range p.Instances {
		if peer.Role == plan.Learner || peer.Role == plan.Voter {
			listed = append(listed, peer.Name+"="+addressOf(peer).PeerURL().String())
		}
	}
	return strings.Join(listed, ",")
}

// ClusterIDOf returns the cluster that a member must belong to. A staged member founds its own.
func (p *Plane) ClusterIDOf(member Instance) string {
	if member.Role == plan.Staged {
		return ""
	}
	return p.ClusterID
}
