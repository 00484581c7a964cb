package component

import (
	"net"
	"strconv"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/member/control"
)

// Quota is the size of database at which etcd refuses writes.
func Quota(s v1alpha1.ControlPlaneSpec) int64 {
	if s.Etcd.Quota == nil {
		return 2 << 30
	}
	return s.Etcd.Quota.Value()
}

// Timing is what a spec asks of raft. fallback is the election timeout if the spec sets neither field.
func Timing(etcd v1alpha1.Etcd, fallback time.Duration) control.Timing {
	const heartbeats = 10
	election := etcd.ElectionTimeout.Or(heartbeats * etcd.HeartbeatInterval.Or(fallback/heartbeats))
	return control.Timing{Heartbeat: etcd.HeartbeatInterval.Or(election / heartbeats), Election: election}
}

func (b *builder) member(at Site) []string {
	owned := flags{
		"name":       at.Name,
		"data-dir":   at.DataDir,
		"bind":       at.Address,
		"advertise":  net.JoinHostPort(at.Hosts[0], strconv.Itoa(at.Port)),
		"cluster-id": at.ClusterID,
		"join":       at.Join,
		"seed":       at.Seed,
		"quota":      strconv.FormatInt(Quota(b.spec), 10),
		"ca-file":    b.file("etcd-ca.crt", b.keys.Etcd.Trusted),
	}
	timing := Timing(b.spec.Etcd, at.ElectionTimeout)
	owned["heartbeat-interval"], owned["election-timeout"] = timing.Heartbeat.String(), timing.Election.String()
	identity := pki.Identity{Name: at.Name, Client: true, Hosts: at.Hosts}
	owned["cert-file"], owned["key-file"] = b.certificate("member", b.keys.Etcd, identity)
	return append([]string{"member"}, owned.args()...)
}

func (b *builder) gateway(at Site) []string {
	backendsCA := b.keys.Cluster
	if at.FrontsEtcd {
		backendsCA = b.keys.Etcd
	}
	return append([]string{"gateway", "--ca-file=" + b.file("ca.crt", backendsCA.Trusted)}, at.GatewayFlags...)
}
