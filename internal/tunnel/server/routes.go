package server

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

const defaultKubeletPort = 10250

// Node is what a server keeps of a Node object.
type Node struct {
	Name         string
	Ready, Linux bool
	// Addresses are all that an API server may call it by, in their usual spelling.
	Addresses   []string
	InternalIP  string
	KubeletPort string
	PodRanges   []netip.Prefix
}

func slim(node *corev1.Node) *Node {
	n := &Node{
		Name: node.Name, Ready: cluster.NodeReady(node), Linux: node.Labels[corev1.LabelOSStable] == "linux",
		KubeletPort: strconv.Itoa(defaultKubeletPort),
	}
	if port := node.Status.DaemonEndpoints.KubeletEndpoint.Port; port != 0 {
		n.KubeletPort = fmt.Sprint(port)
	}
	for _, address := range node.Status.Addresses {
		n.Addresses = append(n.Addresses, usualSpelling(address.Address))
		if address.Type == corev1.NodeInternalIP && n.InternalIP == "" {
			n.InternalIP = usualSpelling(address.Address)
		}
	}
	for _, podRange := range node.Spec.PodCIDRs {
		if prefix, err := netip.ParsePrefix(podRange); err == nil {
			n.PodRanges = append(n.PodRanges, prefix)
		}
	}
	return n
}

func usualSpelling(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	return strings.ToLower(host)
}

// route says which agents may carry a call.
type route struct {
	// address is what the agent dials.
	address string
	// nearest is the node that has the address, if one is known to.
	nearest string
	// kubelet means that only the agent of the nearest node will do. An API server does not verify a
	// kubelet's certificate, so any other agent could pose as that kubelet.
	kubelet bool
}

// routeTo decides how a call reaches HOST:PORT.
func routeTo(address string, nodes []*Node) (route, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return route{}, err
	}
	host = usualSpelling(host)
	ip, notIP := netip.ParseAddr(host)
	var owners, kubelets []*Node
	var podsNode string
	for _, node := range nodes {
		if slices.Contains(node.Addresses, host) {
			owners = append(owners, node)
			if node.KubeletPort == port {
				kubelets = append(kubelets, node)
			}
		}
		if slices.ContainsFunc(node.PodRanges, func(podRange netip.Prefix) bool { return podRange.Contains(ip) }) {
			podsNode = node.Name
		}
	}
	switch {
	case len(kubelets) > 1:
		return route{}, fmt.Errorf("the nodes %s all have the address %s, so the tunnel cannot tell which is meant",
			plaintext.Some(namesOf(kubelets)), host)
	case len(kubelets) == 1 && notIP != nil && kubelets[0].InternalIP != "":
		// A node's own name may not resolve on the node.
		return route{net.JoinHostPort(kubelets[0].InternalIP, port), kubelets[0].Name, true}, nil
	case len(kubelets) == 1:
		return route{address, kubelets[0].Name, true}, nil
	case len(owners) == 1:
		return route{address: address, nearest: owners[0].Name}, nil
	case notIP != nil && port == strconv.Itoa(defaultKubeletPort):
		return route{}, fmt.Errorf("no node has the address %s", host)
	}
	return route{address: address, nearest: podsNode}, nil
}

func namesOf(nodes []*Node) (names []string) {
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	slices.Sort(names)
	return names
}
