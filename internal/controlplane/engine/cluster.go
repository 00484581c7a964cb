package engine

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/garboard/garboard/internal/controlplane/publish"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/tunnel"
)

// cluster is all that the objects inside the plane's cluster follow from.
func (p *pass) cluster() publish.Cluster {
	host, port := p.plane.HostPort()
	settings, _ := p.plane.NeededTunnel()
	c := publish.Cluster{
		Name: p.Ref.Name, Spec: p.plane.Ledger.ForNodes(p.plane.Spec), Keys: p.active.parsed, URL: p.plane.URL(),
		NewKeysSince: p.plane.Ledger.NewKeysSince,
		Addresses:    append([]netip.Addr{p.plane.Endpoint.Resolved}, p.plane.Endpoint.AlsoResolved...), Port: port,
	}
	if address := p.plane.TunnelAddress(); address != "" {
		c.Agent = publish.Agent{
			Image: cmp.Or(settings.Image, p.Platform.OwnImage()), Server: address, ServerName: tunnel.Name,
		}
	}
	if p.plane.SharesAddress() {
		local := spec.NodeLocalAPI(p.plane.Spec.Networking)
		c.Addresses, c.Port = []netip.Addr{local}, state.APIPort
		c.Agent.ServerName = tunnel.RoutedName(strings.ToLower(host))
		c.Agent.APIListen = netip.AddrPortFrom(local, state.APIPort)
	}
	return c
}
