package component

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/tunnel"
)

const egressFlag, egressFile = "egress-selector-config-file", "egress.json"

// TunnelSite is where the tunnel server beside an API server runs.
type TunnelSite struct {
	// Listen is its port for agents, and Socket the path at which the API server connects.
	Listen, Socket string
	// BehindRouter means that pods reach the API through it.
	BehindRouter bool
}

// tunnelServer returns its arguments, and adds its files to those of the API server.
func (b *builder) tunnelServer(at Site) []string {
	// Webhooks that name a Service, aggregated APIs and kubelets count as the cluster.
	b.file(egressFile, fmt.Appendf(nil,
		`{"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration", "egressSelections": [
	{"name": "cluster", "connection": {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": %q}}}}]}`,
		at.Tunnel.Socket))
	// No edit of the cluster's RBAC, and no overload, may lock out the agents that its webhooks need.
	reader := pki.Client(tunnel.Name, "system:masters")
	owned := flags{
		"name":            at.Name,
		"api-server":      net.JoinHostPort(at.Address, strconv.Itoa(at.Port)),
		"listen":          at.Tunnel.Listen,
		"socket":          at.Tunnel.Socket,
		"kubeconfig":      b.kubeconfigAs("tunnel.kubeconfig", tunnel.Name, at.API, reader),
		"token-keys-file": b.tokenVerifiers(),
		"control-ca-file": b.file("etcd-ca.crt", b.keys.Etcd.Trusted),
	}
	if at.Tunnel.BehindRouter {
		owned["forward-api"] = "true"
	}
	names := []string{tunnel.Name}
	for _, host := range RoutableNames(b.spec.Endpoint) {
		names = append(names, tunnel.RoutedName(host))
	}
	owned["cert-file"], owned["key-file"] = b.certificate("tunnel", b.keys.Cluster.ForServers(b.now),
		pki.Identity{Name: tunnel.Name, Hosts: names})
	owned["control-cert-file"], owned["control-key-file"] = b.certificate("tunnel-control", b.keys.Etcd,
		pki.Identity{Name: tunnel.Name, Hosts: []string{tunnel.Name}})
	return append([]string{"tunnel-server"}, owned.args()...)
}

// RoutableNames are the DNS names of an endpoint that a router can lead to it, with its host first.
func RoutableNames(endpoint v1alpha1.Endpoint) (names []string) {
	for at, name := range append([]string{endpoint.Host}, endpoint.ExtraNames...) {
		name = strings.ToLower(name)
		_, notAnAddress := netip.ParseAddr(name)
		// An extra name such as localhost is for the certificate alone.
		routable := at == 0 && name != "" || strings.Contains(name, ".") && !strings.HasPrefix(name, "*")
		if notAnAddress != nil && routable && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// HasEgressSelector says whether a spec sends the API servers' connections to the cluster through a proxy.
func HasEgressSelector(s v1alpha1.ControlPlaneSpec) bool { return setsFlag(s, egressFlag) }

// ChoosesKubeletAddress says whether a spec says by which of a node's addresses its kubelet is called.
func ChoosesKubeletAddress(s v1alpha1.ControlPlaneSpec) bool { return setsFlag(s, kubeletAddressFlag) }

func setsFlag(s v1alpha1.ControlPlaneSpec, name string) bool {
	return slices.ContainsFunc(s.APIServer.ExtraArgs, func(arg string) bool { return flagName(arg) == name })
}

// ThroughTunnel returns a spec whose API servers use the tunnel, unless it names a proxy of the user's own.
func ThroughTunnel(s v1alpha1.ControlPlaneSpec) v1alpha1.ControlPlaneSpec {
	if !HasEgressSelector(s) {
		s.APIServer.ExtraArgs = append(slices.Clone(s.APIServer.ExtraArgs), "--"+egressFlag+"="+filePrefix+egressFile)
	}
	return s
}
