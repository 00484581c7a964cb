package server

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestRoutes(t *testing.T) {
	node := func(name, address, podRange string) *Node {
		n := &corev1.Node{Spec: corev1.NodeSpec{PodCIDRs: []string{podRange}}}
		n.Name, n.Status.Addresses = name, []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: address},
			{Type: corev1.NodeHostName, Address: strings.ToUpper(name)},
		}
		return slim(n)
	}
	nodes := []*Node{
		node("a", "192.0.2.1", "10.1.0.0/24"), node("b", "fd00:0::2", "fd01::/64"),
		node("twin-1", "192.0.2.9", "10.3.0.0/24"), node("twin-2", "192.0.2.9", "10.4.0.0/24"),
	}
	for address, want := range map[string]route{
		"192.0.2.1:10250":  {"192.0.2.1:10250", "a", true},
		"[fd00::2]:10250":  {"[fd00::2]:10250", "b", true},
		"twin-2:10250":     {"192.0.2.9:10250", "twin-2", true},
		"192.0.2.1:9443":   {"192.0.2.1:9443", "a", false},
		"10.4.0.7:443":     {"10.4.0.7:443", "twin-2", false},
		"[fd01::7]:443":    {"[fd01::7]:443", "b", false},
		"10.1.0.7:10250":   {"10.1.0.7:10250", "a", false},
		"10.96.0.10:443":   {"10.96.0.10:443", "", false},
		"outside.test:443": {"outside.test:443", "", false},
	} {
		if got, err := routeTo(address, nodes); got != want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", address, got, err, want)
		}
	}
	for address, want := range map[string]string{
		"192.0.2.9:10250": "twin-1, twin-2 all have the address", "gone:10250": "no node has",
		"no-port": "missing port",
	} {
		if got, err := routeTo(address, nodes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %+v, %v; want %q", address, got, err, want)
		}
	}
}
