package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/garboard/garboard/api/v1alpha1"
)

// SharesAddress says whether a hosted plane with this endpoint is behind a router.
func SharesAddress(endpoint v1alpha1.Endpoint) bool {
	return endpoint.Exposure == v1alpha1.ExposureTLSRoute || endpoint.Exposure == v1alpha1.ExposureIngress
}

// Behind a router, the kubernetes Service leads to one of these, which each node holds for its agent.
// An EndpointSlice takes no loopback or link-local address. The first is from a range that is reserved and unrouted.
var (
	nodeLocalIPv4 = netip.MustParseAddr("240.0.64.43")
	nodeLocalIPv6 = netip.MustParseAddr("fd67:6172:626f::6443")
)

// NodeLocalAPI is where the pods of a plane that is behind a router reach its API.
func NodeLocalAPI(networking v1alpha1.Networking) netip.Addr {
	if services := Ranges(networking.ServiceCIDR); len(services) > 0 && services[0].Addr().Is6() {
		return nodeLocalIPv6
	}
	return nodeLocalIPv4
}

func validateTunnel(tunnel v1alpha1.Tunnel) error {
	switch {
	case tunnel.Port < 0 || tunnel.Port > 65535:
		return errors.New("spec.tunnel.port must be from 1 to 65535")
	case strings.ContainsFunc(tunnel.Image, func(r rune) bool { return r <= ' ' || r > '~' }):
		return fmt.Errorf("spec.tunnel.image: %q is not the name of an image", tunnel.Image)
	}
	return nil
}

// validateTunnelChange refuses a new port, at which the running agents could not reach the new API servers.
func validateTunnelChange(from, to v1alpha1.Tunnel) error {
	if from.Enabled && to.Enabled && from.Port != to.Port {
		return errors.New("spec.tunnel.port cannot change while the tunnel is enabled; switch it off first")
	}
	return nil
}

func validateRouter(s v1alpha1.ControlPlaneSpec) error {
	_, notAnAddress := netip.ParseAddr(s.Endpoint.Host)
	switch {
	case !SharesAddress(s.Endpoint):
	case s.Endpoint.Host == "" || notAnAddress == nil:
		return fmt.Errorf("spec.endpoint.host must be a DNS name, because the exposure %s routes by name",
			s.Endpoint.Exposure)
	case s.Endpoint.Exposure == v1alpha1.ExposureTLSRoute && s.Endpoint.Gateway.Name == "":
		return errors.New("spec.endpoint.gateway.name must name the Gateway that the TLSRoutes attach to")
	case s.Tunnel.Port != 0:
		return errors.New("spec.tunnel.port: behind a router, agents use spec.endpoint.port, so remove it")
	}
	return nil
}
