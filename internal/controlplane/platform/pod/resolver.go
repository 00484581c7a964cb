package pod

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

const resolveInterval = time.Minute

// resolver finds the IP addresses behind a plane's host, for the kubernetes Service.
type resolver struct {
	host string
	at   time.Time
}

// resolve keeps the recorded addresses while the name leads nowhere.
func (r *resolver) resolve(ctx context.Context, plane *state.Plane, balancer []corev1.LoadBalancerIngress) {
	if plane.SharesAddress() {
		r.host, plane.Endpoint.Resolved, plane.Endpoint.AlsoResolved = "", netip.Addr{}, nil
		return
	}
	host, _ := plane.HostPort()
	if address, err := netip.ParseAddr(host); err == nil {
		record(&plane.Endpoint, withSiblings(address, balancer))
		return
	}
	if host == "" || host == r.host && time.Since(r.at) < resolveInterval {
		return
	}
	r.host, r.at = host, time.Now()
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	family := "ip4"
	if services := spec.Ranges(plane.Spec.Networking.ServiceCIDR); len(services) > 0 && services[0].Addr().Is6() {
		family = "ip6"
	}
	if addresses, _ := net.DefaultResolver.LookupNetIP(ctx, family, host); len(addresses) > 0 {
		record(&plane.Endpoint, addresses)
	}
}

// withSiblings adds a load balancer's other addresses of the same family, if the address is that balancer's.
func withSiblings(address netip.Addr, balancer []corev1.LoadBalancerIngress) []netip.Addr {
	var all []netip.Addr
	for _, ingress := range balancer {
		if other, err := netip.ParseAddr(ingress.IP); err == nil && other.Is4() == address.Is4() {
			all = append(all, other)
		}
	}
	if slices.Contains(all, address) {
		return all
	}
	return []netip.Addr{address}
}

// record sorts the addresses, since DNS servers shuffle them.
func record(endpoint *state.Endpoint, addresses []netip.Addr) {
	for at, address := range addresses {
		addresses[at] = address.Unmap()
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	addresses = slices.Compact(addresses)
	endpoint.Resolved, endpoint.AlsoResolved = addresses[0], addresses[1:]
}
