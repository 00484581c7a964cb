package process

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// The two gateways: clients reach API servers through the first, and those reach etcd through the second.
const (
	apiGateway  = "api-gateway"
	etcdGateway = "etcd-gateway"
)

// ParseListen reads IP, IP:PORT or :PORT. Without a port, or with 0, it uses the one that it is given.
func ParseListen(text string, defaultPort int) (netip.AddrPort, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = cmp.Or(text, "localhost"), "0"
		if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
			host = host[1 : len(host)-1]
		}
	}
	switch {
	case host == "" && strings.HasPrefix(text, ":"):
		host = "0.0.0.0"
	case host == "localhost":
		host = loopback.String()
	}
	if port == "0" {
		port = strconv.Itoa(defaultPort)
	}
	listen, err := netip.ParseAddrPort(net.JoinHostPort(host, port))
	if err != nil {
		return listen, fmt.Errorf("cannot listen on %q: give an IP address, IP:PORT or :PORT", text)
	}
	return listen, nil
}

// advertiseAddress is the address that stands for a listener. For all interfaces it is the one with
// the default route, as in Kubernetes.
func advertiseAddress(listen netip.Addr) netip.Addr {
	if !listen.IsUnspecified() {
		return listen
	}
	if ip, err := utilnet.ChooseHostInterface(); err == nil {
		if address, ok := netip.AddrFromSlice(ip); ok {
			return address.Unmap()
		}
	}
	return loopback
}

func gatewayAddress(plane *state.Plane, name string) netip.AddrPort {
	if name == etcdGateway {
		return netip.AddrPortFrom(loopback, uint16(plane.Local.Ports.First+etcdGatewayOffset))
	}
	return plane.Listen()
}

func gatewayURL(plane *state.Plane, name string) string {
	listen := gatewayAddress(plane, name)
	if listen.Addr().IsUnspecified() {
		listen = netip.AddrPortFrom(loopback, listen.Port())
	}
	return "https://" + listen.String()
}

// APIURL is how processes on this machine reach the API servers.
func APIURL(plane *state.Plane) string { return gatewayURL(plane, apiGateway) }

// SettleEndpoint gives a spec a whole address to listen on, and a host. It checks that the port is
// free, unless the plane itself may be holding it. The result is the address for other machines.
func (f Folder) SettleEndpoint(endpoint *v1alpha1.Endpoint, block state.PortBlock) (state.Endpoint, error) {
	listen, err := ParseListen(endpoint.Listen, block.First)
	if err != nil {
		return state.Endpoint{}, err
	}
	owners, err := f.Home.portOwners()
	if err != nil {
		return state.Endpoint{}, err
	}
	// A plane that is down keeps its ports.
	owner, recorded := owners[int(listen.Port())]
	if recorded && owner != f.Name {
		return state.Endpoint{}, fmt.Errorf(
			"port %d is taken: the control plane %s has it; choose another with --listen",
			listen.Port(), owner)
	}
	_, unreadable := f.Load()
	mayHoldIt := (recorded || unreadable != nil) && len(f.Processes()) > 0
	if err := checkPorts(listen.Addr(), int(listen.Port()), 1); err != nil && !mayHoldIt {
		return state.Endpoint{}, fmt.Errorf("%w; choose another with --listen", err)
	}
	advertise := advertiseAddress(listen.Addr())
	endpoint.Listen, endpoint.Host = listen.String(), cmp.Or(endpoint.Host, advertise.String())
	return state.Endpoint{Resolved: advertise}, nil
}

// Gateways returns the records of a new plane's gateways.
func Gateways(block state.PortBlock) []state.Instance {
	return []state.Instance{
		{Name: apiGateway, Part: plan.Gateway, Port: block.First + gatewayMetricsOffset},
		{Name: etcdGateway, Part: plan.Gateway, Port: block.First + gatewayMetricsOffset + 1},
	}
}
