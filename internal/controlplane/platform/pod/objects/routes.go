package objects

import (
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/tunnel"
)

// The kinds of route.
var (
	KindTLSRoute = metav1.GroupKind{Group: gatewayv1.GroupName, Kind: "TLSRoute"}
	KindIngress  = metav1.GroupKind{Group: networkingv1.GroupName, Kind: "Ingress"}
)

// passthrough asks the known Ingress controllers not to open TLS, which would lose the clients' certificates.
// Each ignores the others' annotations.
var passthrough = labels.Set{
	"nginx.ingress.kubernetes.io/ssl-passthrough": "true",
	"haproxy.org/ssl-passthrough":                 "true",
	"haproxy-ingress.github.io/ssl-passthrough":   "true",
	"route.openshift.io/termination":              "passthrough",
}

// Route leads some names from a router to one port of the API's Service.
type Route struct {
	Suffix string
	Hosts  []string
	Port   int32
	// Aliases means that the plane works without these names.
	Aliases bool
}

// Routes lead to the API and to the tunnel. The host has routes of its own, because a Gateway accepts a
// route if it matches any of its names. The aliases come first, so that a former host is never without a route.
func (b Builder) Routes() (routes []Route) {
	if !b.Plane.SharesAddress() {
		return nil
	}
	add := func(suffix string, hosts []string) {
		api := Route{Suffix: SuffixAPI + suffix, Hosts: hosts, Port: state.APIPort, Aliases: suffix != ""}
		agents := Route{Suffix: SuffixTunnel + suffix, Port: tunnel.DefaultPort, Aliases: api.Aliases}
		for _, host := range hosts {
			agents.Hosts = append(agents.Hosts, tunnel.RoutedName(host))
		}
		routes = append(routes, api, agents)
	}
	names := component.RoutableNames(b.Plane.WithFormerNames().Endpoint)
	if len(names) > 1 {
		add("-aliases", names[1:])
	}
	add("", names[:1])
	return routes
}

// TLSRoute has the same fields in every version of the Gateway API.
func (b Builder) TLSRoute(route Route) *gatewayv1.TLSRoute {
	endpoint := b.Plane.Spec.Endpoint
	parent := gatewayv1.ParentReference{Name: gatewayv1.ObjectName(endpoint.Gateway.Name)}
	if namespace := endpoint.Gateway.Namespace; namespace != "" {
		parent.Namespace = new(gatewayv1.Namespace(namespace))
	}
	if listener := endpoint.Gateway.SectionName; listener != "" {
		parent.SectionName = new(gatewayv1.SectionName(listener))
	}
	built := &gatewayv1.TLSRoute{ObjectMeta: b.Owned(route.Suffix)}
	built.Annotations, built.Spec.ParentRefs = endpoint.Annotations, []gatewayv1.ParentReference{parent}
	for _, host := range route.Hosts {
		built.Spec.Hostnames = append(built.Spec.Hostnames, gatewayv1.Hostname(host))
	}
	service := gatewayv1.BackendObjectReference{Name: gatewayv1.ObjectName(b.Of(SuffixAPI)), Port: &route.Port}
	backends := []gatewayv1.BackendRef{{BackendObjectReference: service}}
	built.Spec.Rules = []gatewayv1.TLSRouteRule{{BackendRefs: backends}}
	return built
}

// Ingress has the user's annotations on top of those for passthrough.
func (b Builder) Ingress(route Route) *networkingv1.Ingress {
	endpoint := b.Plane.Spec.Endpoint
	built := &networkingv1.Ingress{ObjectMeta: b.Owned(route.Suffix)}
	built.Annotations = labels.Merge(passthrough, endpoint.Annotations)
	if endpoint.IngressClassName != "" {
		built.Spec.IngressClassName = &endpoint.IngressClassName
	}
	everything := networkingv1.HTTPIngressPath{
		Path: "/", PathType: new(networkingv1.PathTypeImplementationSpecific),
		Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
			Name: b.Of(SuffixAPI), Port: networkingv1.ServiceBackendPort{Number: route.Port},
		}},
	}
	// OpenShift's router takes passthrough only with an empty path, and the others only with the root.
	if strings.HasPrefix(endpoint.IngressClassName, "openshift") {
		everything.Path = ""
	}
	for _, host := range route.Hosts {
		rule := networkingv1.IngressRule{Host: host}
		rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{everything}}
		built.Spec.Rules = append(built.Spec.Rules, rule)
	}
	return built
}
