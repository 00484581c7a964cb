package pod

import (
	"fmt"
	"net/netip"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// overlapNotices warns of a range that has the host's own addresses in it. An API server then cannot tell
// the host's pods from the plane's, and a worker cannot tell the plane's endpoint from one of its Services.
func (p *Platform) overlapNotices(plane *state.Plane) (notices []platform.Notice) {
	type hostAddress struct{ of, address string }
	known := []hostAddress{{"Services", plane.Endpoint.ClusterIP}}
	for _, server := range plane.Of(plan.APIServer) {
		if pod := p.pods[server.Name]; pod != nil {
			known = append(known, hostAddress{"pods", pod.Status.PodIP}, hostAddress{"nodes", pod.Status.HostIP})
		}
	}
	networking := plane.Spec.Networking
	for _, own := range spec.Ranges(networking.ServiceCIDR + "," + networking.PodCIDR) {
		for _, host := range known {
			if address, err := netip.ParseAddr(host.address); err == nil && own.Contains(address) {
				notices = append(notices, platform.Notice{Effect: platform.Warns, Message: fmt.Sprintf(
					"the range %s of spec.networking is also used by the host's %s, so webhooks and workers may "+
						"reach the wrong network; to avoid that, create the plane with another range", own, host.of)})
				break
			}
		}
	}
	return notices
}
