package v1alpha1

import corev1 "k8s.io/api/core/v1"

// These exposures put a plane behind a router that many planes share. The others are types of Service.
const (
	ExposureTLSRoute corev1.ServiceType = "TLSRoute"
	ExposureIngress  corev1.ServiceType = "Ingress"
)

// Endpoint says how clients reach the plane.
//
// +kubebuilder:validation:XValidation:rule="!has(self.nodePort) || has(self.exposure) && self.exposure in ['NodePort', 'LoadBalancer']",message="nodePort needs the exposure NodePort or LoadBalancer"
// +kubebuilder:validation:XValidation:rule="!has(self.loadBalancerClass) && !has(self.loadBalancerSourceRanges) || has(self.exposure) && self.exposure == 'LoadBalancer'",message="loadBalancerClass and loadBalancerSourceRanges need the exposure LoadBalancer"
// +kubebuilder:validation:XValidation:rule="!has(self.exposure) || !(self.exposure in ['TLSRoute', 'Ingress']) || has(self.host)",message="the exposures TLSRoute and Ingress need a host, which is the DNS name that leads to the router"
// +kubebuilder:validation:XValidation:rule="!has(self.port) || has(self.exposure) && self.exposure in ['TLSRoute', 'Ingress']",message="port needs the exposure TLSRoute or Ingress"
// +kubebuilder:validation:XValidation:rule="has(self.gateway) == (has(self.exposure) && self.exposure == 'TLSRoute')",message="set gateway if the exposure is TLSRoute, and only then"
// +kubebuilder:validation:XValidation:rule="!has(self.ingressClassName) || has(self.exposure) && self.exposure == 'Ingress'",message="ingressClassName needs the exposure Ingress"
type Endpoint struct {
	// Host is the name or address in kubeconfigs. If it changes, the certificate keeps the old one too.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?|[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*|)$`
	Host string `json:"host,omitempty"`
	// Listen is the IP address and port that a local plane's gateway binds. It is fixed at creation.
	Listen string `json:"listen,omitempty"`
	// ExtraNames are further names and addresses for the serving certificate.
	ExtraNames []string `json:"extraNames,omitempty"`
	// Exposure is the type of a hosted plane's Service, or the kind of route by which it shares a router's
	// address with other planes. The default is ClusterIP.
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer;TLSRoute;Ingress
	Exposure corev1.ServiceType `json:"exposure,omitempty"`
	// NodePort is that Service's port on the nodes. The default is any free one.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	NodePort int32 `json:"nodePort,omitempty"`
	// Annotations go on that Service or on those routes, for a load balancer or a router to read.
	Annotations map[string]string `json:"annotations,omitempty"`
	// LoadBalancerClass chooses the controller that implements that Service.
	LoadBalancerClass string `json:"loadBalancerClass,omitempty"`
	// LoadBalancerSourceRanges are the CIDRs from which the load balancer takes clients. The default is all.
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`
	// Port is where clients reach the router. The default is 443.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// Gateway is what the TLSRoutes attach to. It needs a TLS listener in Passthrough mode.
	Gateway GatewayRef `json:"gateway,omitzero"`
	// IngressClassName chooses the controller of the Ingress, which must pass TLS through.
	IngressClassName string `json:"ingressClassName,omitempty"`
}

// GatewayRef names a Gateway of the Gateway API.
type GatewayRef struct {
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Namespace is the plane's own by default.
	Namespace string `json:"namespace,omitempty"`
	// SectionName is one of its listeners. The default is all that fit.
	SectionName string `json:"sectionName,omitempty"`
}

// Tunnel lets the API servers reach nodes, pods and Services through an agent on each worker.
// The workers then need only outgoing connections.
type Tunnel struct {
	// Enabled can be changed while the plane serves.
	Enabled bool `json:"enabled,omitempty"`
	// Image is what the agents run. The default is the operator's own, or for a local plane that of its Garboard
	// release.
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image,omitempty"`
	// Port is where agents connect, at the plane's host. It cannot change while the tunnel is enabled.
	// The default is 8132, or any free port for a local plane and for the exposure NodePort.
	// Behind a router, agents use the router's port.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
}

// NetworkPolicy says whether a hosted plane's pods get NetworkPolicies.
//
// +kubebuilder:validation:XValidation:rule="!has(self.restrictEgress) || !self.restrictEgress || has(self.enabled) && self.enabled",message="to restrict egress, also set networkPolicy.enabled to true"
type NetworkPolicy struct {
	// Enabled lets only the plane's own pods and the operator reach its etcd. The policies also allow
	// all that the plane needs under a default deny.
	Enabled bool `json:"enabled,omitempty"`
	// RestrictEgress lets the Kubernetes programs call only the plane's own pods and DNS.
	// Workers then need the tunnel, and an OIDC issuer or a webhook with a URL needs a policy of your own.
	RestrictEgress bool `json:"restrictEgress,omitempty"`
}

// TunnelStatus is the tunnel as the ready API server with the fewest agents has it.
type TunnelStatus struct {
	// Address is where agents connect.
	Address string `json:"address,omitempty"`
	// InUse is false while the API servers still connect directly, as they do until agents have arrived.
	InUse bool `json:"inUse"`
	// ReadyNodes counts the Ready Linux nodes, and Agents those of them whose agent is connected.
	ReadyNodes int32 `json:"readyNodes"`
	Agents     int32 `json:"agents"`
}
