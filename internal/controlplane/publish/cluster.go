package publish

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/tunnel"
)

//go:embed objects
var objectFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"quote": strconv.Quote, "base64": base64.StdEncoding.EncodeToString,
		"image": component.Image, "literal": component.Literal, "kubeProxyArgs": component.KubeProxyArgs,
		"list":          func(items ...string) []string { return items },
		"adminGroup":    func() string { return pki.AdminGroup },
		"kubeletClient": func() string { return component.KubeletClient },
		"agentName":     func() string { return tunnel.AgentName },
		"tunnelName":    func() string { return tunnel.Name },
		"joinGroup":     func() string { return joinGroup },
	}).ParseFS(objectFiles, "objects/*"))
})

// Cluster is all that the objects of one plane follow from.
type Cluster struct {
	Name string
	Spec v1alpha1.ControlPlaneSpec
	Keys *pki.Keys
	// NewKeysSince is set once the CA or the token key has been rotated. The add-ons restart when it changes.
	NewKeysSince time.Time
	// URL is the plane's endpoint. Addresses and Port are the same by number, as far as that is known.
	URL       string
	Addresses []netip.Addr
	Port      int
	// Agent is empty in a plane with no tunnel.
	Agent Agent
}

// Agent is how the tunnel's agents run.
type Agent struct {
	Image string
	// Server is the HOST:PORT that they dial, and ServerName the name that they ask for there.
	Server, ServerName string
	// APIListen is set if pods reach the API through them.
	APIListen netip.AddrPort
}

// Endpoint is URL in its parts.
func (c Cluster) Endpoint() (*url.URL, error) { return url.Parse(c.URL) }

// HostPort is URL as kubeadm wants it.
func (c Cluster) HostPort() string { return strings.TrimPrefix(c.URL, "https://") }

// Reachable has those addresses that Kubernetes would take as the endpoints of a Service.
func (c Cluster) Reachable() []netip.Addr {
	return slices.DeleteFunc(slices.Clone(c.Addresses), func(a netip.Addr) bool { return !a.IsGlobalUnicast() })
}

// KubeletConfiguration is what a joining node gets.
func (c Cluster) KubeletConfiguration() (string, error) {
	var defaults strings.Builder
	if err := templates().ExecuteTemplate(&defaults, "kubelet.yaml", c); err != nil {
		return "", err
	}
	return component.KubeletConfiguration(c.Spec, defaults.String())
}

// DNSAddress is the tenth of the Service range, as with kubeadm.
func (c Cluster) DNSAddress() (string, error) {
	first, _, _ := strings.Cut(c.Spec.Networking.ServiceCIDR, ",")
	services, err := netip.ParsePrefix(first)
	address := services.Addr()
	for range 10 {
		address = address.Next()
	}
	return address.String(), err
}

type objectSet struct {
	template string
	wanted   bool
}

func (c Cluster) sets() []objectSet {
	addons := c.Spec.Addons
	return []objectSet{
		{"access.yaml", true}, {"join.yaml", true}, {"kube-proxy.yaml", !addons.KubeProxy.Disabled},
		{"coredns.yaml", !addons.CoreDNS.Disabled}, {"issuer-discovery.yaml", c.Spec.APIServer.PublicIssuerDiscovery},
		{"agent.yaml", c.Agent.Server != ""},
	}
}

// Revision changes when the objects do.
func (c Cluster) Revision() string {
	sum := sha256.New()
	for _, set := range c.sets() {
		// Publish reports an error.
		fmt.Fprintln(sum, set.wanted, templates().ExecuteTemplate(sum, set.template, c))
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

func (c Cluster) render(name string) ([]*unstructured.Unstructured, error) {
	var rendered bytes.Buffer
	if err := templates().ExecuteTemplate(&rendered, name, c); err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(&rendered); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		objects = append(objects, object)
	}
}
