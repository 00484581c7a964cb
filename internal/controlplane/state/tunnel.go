package state

import (
	"cmp"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/tunnel"
)

// SharesAddress says whether the plane is behind a router.
func (p *Plane) SharesAddress() bool { return p.Hosted != nil && spec.SharesAddress(p.Spec.Endpoint) }

// RunsTunnel says whether the API servers of a spec each have a tunnel server. Behind a router they always
// do, because pods reach the API through the agents.
func (p *Plane) RunsTunnel(s v1alpha1.ControlPlaneSpec) bool {
	return s.Tunnel.Enabled || p.Hosted != nil && spec.SharesAddress(s.Endpoint)
}

// HasTunnelServer says whether an instance is an API server with one.
func (p *Plane) HasTunnelServer(i Instance) bool {
	return i.Part == plan.APIServer && p.RunsTunnel(p.SpecOf(i))
}

// NeededTunnel returns the tunnel's settings, for as long as the spec or any API server needs its port and its agents.
func (p *Plane) NeededTunnel() (_ v1alpha1.Tunnel, needed bool) {
	if p.RunsTunnel(p.Spec) {
		return p.Spec.Tunnel, true
	}
	if remaining := p.Where(p.HasTunnelServer); len(remaining) > 0 {
		return p.SpecOf(remaining[len(remaining)-1]).Tunnel, true
	}
	return v1alpha1.Tunnel{}, false
}

// TunnelPort is where agents connect, at the plane's host. It is zero until one has been chosen.
func (p *Plane) TunnelPort(settings v1alpha1.Tunnel) int {
	switch {
	case p.Local != nil:
		return cmp.Or(int(settings.Port), p.Local.Ports.Tunnel)
	case p.SharesAddress():
		_, port := p.HostPort()
		return port
	case p.ServiceType() == corev1.ServiceTypeNodePort:
		return int(p.Endpoint.TunnelNodePort)
	}
	return cmp.Or(int(settings.Port), tunnel.DefaultPort)
}

// TunnelAddress is the HOST:PORT that agents dial. It is empty if no tunnel is needed, or the plane has no address.
func (p *Plane) TunnelAddress() string {
	settings, needed := p.NeededTunnel()
	host, _ := p.HostPort()
	if port := p.TunnelPort(settings); needed && host != "" && port != 0 {
		return net.JoinHostPort(host, strconv.Itoa(port))
	}
	return ""
}

// LearnTunnelUse decides whether new API servers use the tunnel. In a plane that serves, they do only
// after every API server has a tunnel server and the agents have arrived. So the API servers roll twice,
// and none is ever without agents.
func (p *Plane) LearnTunnelUse(agentsArrived bool) {
	switch {
	case !p.Spec.Tunnel.Enabled:
		p.UsesTunnel = false
	case len(p.servedSpecs()) == 0:
		p.UsesTunnel = true
	case agentsArrived && len(p.Where(p.HasTunnelServer)) == len(p.Of(plan.APIServer)):
		p.UsesTunnel = true
	}
}
