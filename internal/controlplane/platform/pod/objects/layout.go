package objects

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/tunnel"
)

// MemberPort is an etcd member's client port.
const MemberPort = 2379

// ControllerPort is where a controller-manager or a scheduler answers probes.
const ControllerPort = 10257

const (
	gatewayMetricsPort = 2382

	volumeDir = "/var/lib/garboard"
	// shutdownDelay is for every kube-proxy to learn that an API server's pod is going.
	shutdownDelay = 5 * time.Second
	// electionTimeout is etcd's own default, which outlasts a short stall of a network volume.
	electionTimeout = time.Second
)

// Layout is a platform.Layout of pods.
type Layout struct {
	Names
	// Image is Garboard's own.
	Image string
	// OperatorNamespace is where the operator's pods run.
	OperatorNamespace string
}

// Site returns an instance's addresses and paths inside its pod.
func (l Layout) Site(plane *state.Plane, i state.Instance) component.Site {
	site := component.Site{Name: i.Name, Address: "0.0.0.0"}
	switch i.Part {
	case plan.Etcd:
		site.Port, site.Hosts = MemberPort, []string{l.Of(i.Name), l.Of(SuffixEtcd), "127.0.0.1"}
		site.DataDir, site.ElectionTimeout = volumeDir+"/etcd", electionTimeout
		site.ClusterID, site.Join, site.Seed = "$(CLUSTER_ID)", "$(JOIN)", "$(SEED)"
	case plan.APIServer:
		site.Port, site.Hosts, site.Advertise = state.APIPort, l.apiHosts(plane), plane.Endpoint.ClusterIP
		site.Etcd, site.Endpoint, site.AuditLog = state.HTTPS("127.0.0.1", MemberPort), plane.WantedURL(), "-"
		site.ShutdownDelay = plane.SpecOf(i).APIServer.ShutdownDelay.Or(shutdownDelay)
		if plane.HasTunnelServer(i) {
			site.API = state.HTTPS(plane.Endpoint.ClusterIP, state.APIPort)
			site.Tunnel = &component.TunnelSite{
				Listen: fmt.Sprint(":", tunnel.DefaultPort), Socket: tunnelSocket,
				BehindRouter: spec.SharesAddress(plane.SpecOf(i).Endpoint),
			}
		}
	default:
		site.Port, site.Hosts = ControllerPort, []string{"localhost"}
		site.API = state.HTTPS(plane.Endpoint.ClusterIP, state.APIPort)
	}
	return site
}

// Fingerprint covers a part's images, placement, resources and sidecars.
func (l Layout) Fingerprint(s v1alpha1.ControlPlaneSpec, part plan.Part) string {
	placement := s.Pods
	placement.Resources = nil
	inputs := []string{Digest(placement), Digest(s.Pods.Resources[string(part)])}
	if part == plan.Etcd || part == plan.APIServer {
		inputs = append(inputs, l.Image)
	}
	if part == plan.APIServer {
		inputs = append(inputs, Digest(s.Pods.Resources[string(plan.Gateway)]))
	}
	if resources, given := s.Pods.Resources[spec.TunnelContainer]; given && part == plan.APIServer {
		inputs = append(inputs, Digest(resources))
	}
	if program := component.Of(part).Program; program != "" {
		inputs = append(inputs, component.Image(s, program), Digest(component.Settings(&s, part)))
	}
	return Digest(inputs)
}

// MemberAddress is a member's Service, by which its peers know it for life. Its pod has the same name.
func (n Names) MemberAddress(member state.Instance) control.Address {
	return control.Address{Host: n.Of(member.Name), Port: MemberPort}
}

// apiHosts are the names for the API servers' certificate, besides the extra ones in the spec.
func (n Names) apiHosts(plane *state.Plane) []string {
	service, e := n.Of(SuffixAPI), plane.Endpoint
	hosts := []string{
		service, service + "." + n.Namespace, service + "." + n.Namespace + ".svc", "localhost", "127.0.0.1",
		e.ClusterIP, e.NodeAddress, e.Balancer, plane.Spec.Endpoint.Host,
	}
	// Some programs dial the endpoints of the kubernetes Service themselves.
	// Those of a DNS name are left out, or each change of them would roll the API servers.
	host, _ := plane.HostPort()
	if _, notAnAddress := netip.ParseAddr(host); notAnAddress == nil && len(e.AlsoResolved) > 0 {
		for _, address := range append([]netip.Addr{e.Resolved}, e.AlsoResolved...) {
			hosts = append(hosts, address.String())
		}
	}
	if plane.SharesAddress() {
		hosts = append(hosts, spec.NodeLocalAPI(plane.Spec.Networking).String())
	}
	return slices.DeleteFunc(hosts, func(host string) bool { return host == "" })
}

// OneMachine is false, since pods run on any node.
func (Layout) OneMachine() bool { return false }

// OwnImage is the operator's.
func (l Layout) OwnImage() string { return l.Image }
