package process

import (
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/buildinfo"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
)

// shutdownDelay is twice a gateway's probe timeout, which is the longest that it can take to notice.
const shutdownDelay = 2 * time.Second

// electionTimeout is half of etcd's default, since the members share a machine and its disk.
const electionTimeout = 500 * time.Millisecond

// These files are in a gateway's working folder.
const backendsFile, handOverSocket = "backends", "hand-over.sock"

// AddressOf is where an instance listens.
func AddressOf(i state.Instance) control.Address {
	return control.Address{Host: loopback.String(), Port: i.Port}
}

// Site returns an instance's addresses and paths.
func (p *Platform) Site(plane *state.Plane, i state.Instance) component.Site {
	site := component.Site{
		Name: i.Name, Address: loopback.String(), Port: i.Port, Hosts: []string{loopback.String(), "localhost", "::1"},
	}
	switch i.Part {
	case plan.Gateway:
		site.FrontsEtcd = i.Name == etcdGateway
		site.GatewayFlags = []string{
			"--listen=" + gatewayAddress(plane, i.Name).String(),
			"--metrics-listen=" + AddressOf(i).Client(),
			"--backends-file=" + backendsFile,
			"--hand-over=" + handOverSocket,
			"--keep-supervisor=" + p.folder.Dir,
		}
		if !site.FrontsEtcd {
			site.GatewayFlags = append(site.GatewayFlags, "--shutdown-delay="+shutdownDelay.String())
		}
	case plan.Etcd:
		site.ElectionTimeout = electionTimeout
		if i.Name != "" {
			site.DataDir, site.Seed = p.folder.dataDir(i.Name), string(i.Seed)
			site.ClusterID, site.Join = plane.ClusterIDOf(i), plane.JoinList(i, AddressOf)
		}
	case plan.APIServer:
		site.Advertise, site.Endpoint = plane.Endpoint.Resolved.String(), plane.WantedURL()
		site.Hosts = append(site.Hosts, site.Advertise)
		site.Etcd, site.ShutdownDelay = gatewayURL(plane, etcdGateway), shutdownDelay
		site.AuditLog = p.folder.Path("audit", i.Name+".log")
		if s := plane.SpecOf(i); plane.RunsTunnel(s) {
			site.API = APIURL(plane)
			site.Tunnel = &component.TunnelSite{Listen: tunnelListen(plane, s.Tunnel), Socket: tunnelSocket}
		}
	default:
		site.API = APIURL(plane)
	}
	return site
}

// Fingerprint makes the members, gateways and tunnel servers roll when the plane's copy of Garboard is replaced.
func (p *Platform) Fingerprint(s v1alpha1.ControlPlaneSpec, part plan.Part) string {
	if component.Of(part).Program == "" || part == plan.APIServer && s.Tunnel.Enabled {
		return p.build
	}
	return ""
}

// OneMachine is true, since all instances are processes on this machine.
func (p *Platform) OneMachine() bool { return true }

// OwnImage is that of this release.
func (p *Platform) OwnImage() string { return buildinfo.Image() }
