package publish

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

func TestThePublishedObjectsFollowTheSpec(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(*Cluster)
		template    string
		has, hasNot string
	}{
		"both addresses in the slice": {nil, "access.yaml", "addresses:[192.0.2.2]", ""},
		"both in the Endpoints":       {nil, "access.yaml", "[map[ip:192.0.2.1] map[ip:192.0.2.2]]", ""},
		"a fixed proxy mode":          {nil, "kube-proxy.yaml", "--proxy-mode=iptables", ""},
		"the user's proxy mode": {
			func(c *Cluster) { c.Spec.Addons.KubeProxy.ExtraArgs = []string{"--proxy_mode=nftables"} },
			"kube-proxy.yaml", "nftables", "mode=iptables",
		},
		"CoreDNS of the minor in effect": {
			func(c *Cluster) { c.Spec.Version, c.Spec.EmulatedVersion = "1.36.3", "1.35" }, "coredns.yaml",
			"coredns:v1.13.1", "",
		},
		"the kubelet's settings, merged": {
			func(c *Cluster) {
				const patch = `{"staticPodPath": null, "authentication": {"webhook": {"cacheTTL": "1s"}}}`
				c.Spec.Kubelet = &runtime.RawExtension{Raw: []byte(patch)}
			},
			"join.yaml", "cacheTTL: 1s\n    enabled: true", "staticPodPath",
		},
	} {
		cluster := Cluster{
			Spec: spec.Defaults, Keys: &pki.Keys{}, URL: "https://api.test:6443", Port: 6443,
			Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")},
		}
		if c.change != nil {
			c.change(&cluster)
		}
		objects, err := cluster.render(c.template)
		var text string
		for _, object := range objects {
			text += fmt.Sprintln(object.Object)
		}
		if err != nil || !strings.Contains(text, c.has) || c.hasNot != "" && strings.Contains(text, c.hasNot) {
			t.Errorf("%s: got %v in\n%s", name, err, text)
		}
	}
}
