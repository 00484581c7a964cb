package objects

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// staticObjects builds the objects that follow from the state alone, other than the API's Service,
// its routes and the PodDisruptionBudgets. A new kind goes here.
var staticObjects = []func(Builder) []client.Object{Builder.NetworkPolicies, Builder.MemberServices}

// StaticObjects returns the objects that need no care beyond being applied.
func (b Builder) StaticObjects() []client.Object {
	var all []client.Object
	for _, build := range staticObjects {
		all = append(all, build(b)...)
	}
	return all
}

func servicePort(name string, port int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Port: port, TargetPort: intstr.FromInt32(port), Protocol: corev1.ProtocolTCP}
}

// servingSelector matches the API servers that may get clients.
func (b Builder) servingSelector() labels.Set {
	if b.IgnoreServingLabel {
		return b.Selector(plan.APIServer)
	}
	return labels.Merge(b.Selector(plan.APIServer), labels.Set{LabelServing: "true"})
}

// InternalService is the least Service through which the plane's own pods reach its API servers.
func (b Builder) InternalService() *corev1.Service {
	return &corev1.Service{ObjectMeta: b.Owned(SuffixAPI), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeClusterIP, ClusterIP: b.Plane.Endpoint.ClusterIP, Selector: b.servingSelector(),
		Ports: []corev1.ServicePort{servicePort("https", state.APIPort)},
	}}
}

// APIService is the Service that the spec asks for. It asks for the addresses that the plane has had.
func (b Builder) APIService() *corev1.Service {
	wanted, service := b.Plane.Spec.Endpoint, b.InternalService()
	service.Spec.Type = b.Plane.ServiceType()
	if !b.Plane.SharesAddress() {
		service.Annotations = wanted.Annotations
	}
	if settings, needed := b.Plane.NeededTunnel(); needed {
		service.Spec.Ports = append(service.Spec.Ports, b.tunnelServicePort(settings))
	}
	if service.Spec.Type != corev1.ServiceTypeClusterIP {
		service.Spec.Ports[0].NodePort = cmp.Or(wanted.NodePort, b.Plane.Endpoint.NodePort)
	}
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer {
		service.Spec.LoadBalancerSourceRanges = wanted.LoadBalancerSourceRanges
		if wanted.LoadBalancerClass != "" {
			service.Spec.LoadBalancerClass = &wanted.LoadBalancerClass
		}
	}
	return service
}

// MemberServices has one for each member, and one through which gateways ask any member about the others.
func (b Builder) MemberServices() []client.Object {
	service := func(suffix string, selector labels.Set, ports ...corev1.ServicePort) *corev1.Service {
		return &corev1.Service{ObjectMeta: b.Owned(suffix), Spec: corev1.ServiceSpec{
			Selector: selector, Ports: ports,
			// A member needs its peers in order to become ready, and while it hands over.
			PublishNotReadyAddresses: true,
		}}
	}
	control := servicePort("control", MemberPort+2)
	services := []client.Object{service(SuffixEtcd, b.Selector(plan.Etcd), control)}
	for _, member := range b.Plane.Of(plan.Etcd) {
		selector := labels.Set{LabelPlane: b.Name, LabelInstance: member.Name}
		services = append(services,
			service(member.Name, selector, servicePort("client", MemberPort),
				servicePort("peer", MemberPort+1), control))
	}
	return services
}
