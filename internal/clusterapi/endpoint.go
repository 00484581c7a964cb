package clusterapi

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/garboard/garboard/api/v1alpha1"
	provider "github.com/garboard/garboard/internal/clusterapi/v1alpha1"
)

// endpoint is where workers look for the plane. It is not valid until someone has supplied it.
func (p *pass) endpoint() clusterv1.APIEndpoint {
	if p.cluster.Spec.ControlPlaneEndpoint.IsValid() {
		return p.cluster.Spec.ControlPlaneEndpoint
	}
	return p.outer.Spec.ControlPlaneEndpoint
}

// servedEndpoint is empty for a plane that has no address yet.
func servedEndpoint(plane *v1alpha1.ControlPlane) clusterv1.APIEndpoint {
	address, err := url.Parse(plane.Status.Endpoint)
	if err != nil {
		return clusterv1.APIEndpoint{}
	}
	port, _ := strconv.ParseInt(address.Port(), 10, 32)
	return clusterv1.APIEndpoint{Host: address.Hostname(), Port: int32(port)}
}

// findLastAddress looks at the data that an earlier ControlPlane has left. The new one may start that plane
// only if its spec is the same, so it must not name an address that the earlier one got by itself.
func (p *pass) findLastAddress(ctx context.Context) error {
	if !p.endpoint().IsValid() || p.plane != nil && p.plane.Status.Endpoint != "" {
		return nil
	}
	kept, err := p.host(provider.PlaneName(p.cluster.Name)).ReadState(ctx)
	if kept != nil && kept.Spec.Endpoint.Host == "" {
		host, port := kept.HostPort()
		p.lastAddress = clusterv1.APIEndpoint{Host: host, Port: int32(port)}
	}
	return err
}

// serveEndpoint makes the plane answer at the Cluster's endpoint, as far as the user has left that open.
func (p *pass) serveEndpoint(wanted *v1alpha1.Endpoint) {
	endpoint, present := p.endpoint(), cmp.Or(p.plane, &v1alpha1.ControlPlane{})
	if !endpoint.IsValid() {
		return
	}
	served := cmp.Or(servedEndpoint(present), p.lastAddress)
	// An address that the plane supplied is not written to its spec. If the Service loses that address,
	// checkEndpoint can then tell.
	wasPublished := endpoint == p.outer.Spec.ControlPlaneEndpoint &&
		p.outer.Status.Initialization.ControlPlaneInitialized
	cameFromPlane := present.Spec.Endpoint.Host == "" && (served.Host == endpoint.Host || wasPublished)
	switch {
	case wanted.Host == "" && !cameFromPlane:
		wanted.Host = endpoint.Host
	case wanted.Host != "" && wanted.Host != endpoint.Host && !slices.Contains(wanted.ExtraNames, endpoint.Host):
		wanted.ExtraNames = append(wanted.ExtraNames, endpoint.Host)
	}
	choosePort := func(port *int32, presentPort int32) {
		if *port == 0 && (served.Port != endpoint.Port || presentPort != 0) {
			*port = endpoint.Port
		}
	}
	switch wanted.Exposure {
	case corev1.ServiceTypeNodePort:
		choosePort(&wanted.NodePort, present.Spec.Endpoint.NodePort)
	case v1alpha1.ExposureTLSRoute, v1alpha1.ExposureIngress:
		choosePort(&wanted.Port, present.Spec.Endpoint.Port)
	}
}

// checkEndpoint says why workers would not find a plane that is available.
func (p *pass) checkEndpoint() (problem, bool) {
	endpoint, served, host := p.endpoint(), servedEndpoint(p.plane), p.plane.Spec.Endpoint.Host
	isCurrent := p.plane.Status.ObservedGeneration == p.plane.Generation && (host == "" || host == served.Host)
	switch {
	case !endpoint.IsValid():
		return problem{reasonWaitingForEndpoint,
			"waiting for the infrastructure provider to set the Cluster's spec.controlPlaneEndpoint"}, true
	case !p.outer.Status.Initialization.ControlPlaneInitialized && !isCurrent:
		return problem{reasonWaitingForEndpoint, "waiting for the plane to serve at " + endpoint.String()}, true
	case endpoint.Port != served.Port:
		return problem{reasonWrongEndpoint, fmt.Sprintf("the Cluster's endpoint is %s, and the plane serves on "+
			"port %d; change the Cluster's port, or choose an exposure that can have it", endpoint, served.Port)}, true
	case host == "" && endpoint.Host != served.Host:
		return problem{reasonWrongEndpoint, fmt.Sprintf("the Cluster's endpoint is %s, and the plane's address has "+
			"become %s; give the Service its old address back, or make that address lead to the Service and "+
			"set it as spec.endpoint.host", endpoint, served.Host)}, true
	}
	return problem{}, false
}
