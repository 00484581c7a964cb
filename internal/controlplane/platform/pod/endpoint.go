package pod

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// Expose maintains the API's Service, and records the addresses that it has been given.
func (p *Platform) Expose(ctx context.Context, plane *state.Plane) error {
	b := p.builder(plane)
	p.recordKinds(b)
	service := &corev1.Service{}
	err := p.get(ctx, p.Key(objects.SuffixAPI), service)
	if client.IgnoreNotFound(err) != nil {
		p.unexposed = err
		return err
	}
	missing, wanted := err != nil, b.APIService()
	due, refused := p.isDue(ctx, plane, wanted)
	switch {
	case missing:
		refused = p.createService(ctx, b)
	case due:
		refused = p.apply(ctx, wanted)
	}
	if missing || due && refused == nil {
		if err := p.Live.Get(ctx, p.Key(objects.SuffixAPI), service); err != nil {
			p.unexposed = cmp.Or(refused, err)
			return p.unexposed
		}
	}
	p.unexposed = nil
	if service.Spec.Type == corev1.ServiceTypeClusterIP && plane.ServiceType() != corev1.ServiceTypeClusterIP {
		p.unexposed = cmp.Or(refused, errors.New("the Service "+service.Name+" is not a "+string(plane.ServiceType())))
	}
	p.recordService(plane, service)
	p.resolver.resolve(ctx, plane, service.Status.LoadBalancer.Ingress)
	return refused
}

// createService creates as much of the Service as the cluster allows, and returns why that is not all.
// The plane's own pods need the Service, and its addresses are kept only while it exists.
func (p *Platform) createService(ctx context.Context, b objects.Builder) error {
	// The state changes only when a Service has been created, by what that one has.
	trial := *b.Plane
	b.Plane = &trial
	create := func(build func() *corev1.Service) error {
		err := p.keep(ctx, b.Plane, build())
		if refuses(err, "spec.clusterIP") && trial.Endpoint.ClusterIP != "" {
			// Another Service has the address now. The API servers roll to a new one.
			trial.Endpoint.ClusterIP = ""
			err = p.keep(ctx, b.Plane, build())
		}
		return err
	}
	refused := create(b.APIService)
	if refused == nil || !apierrors.IsInvalid(refused) && !apierrors.IsForbidden(refused) {
		return refused
	}
	if refuses(refused, "spec.ports[1]") && trial.Endpoint.TunnelNodePort != 0 {
		// Only the agents know the tunnel's port, and they are told of the next.
		trial.Endpoint.TunnelNodePort = 0
		if refused = create(b.APIService); refused == nil {
			return nil
		}
	}
	if refuses(refused, "spec.ports") {
		switch asked := trial.Spec.Endpoint.NodePort; {
		case asked == 0 && trial.Endpoint.FromBackup:
			// No client of this plane knows the port yet, so any will do.
			trial.Endpoint.NodePort = 0
			return create(b.APIService)
		case asked != 0 && trial.Endpoint.NodePort != 0:
			trial.Spec.Endpoint.NodePort = 0
			if create(b.APIService) == nil {
				return refused
			}
		}
	}
	// If this is refused too, the first refusal is the one to act on.
	_ = create(b.InternalService)
	return refused
}

// refuses says whether the API server has refused a field, or one whose path begins so.
func refuses(err error, field string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return false
	}
	return slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		return strings.HasPrefix(cause.Field, field)
	})
}

func (p *Platform) recordService(plane *state.Plane, service *corev1.Service) {
	e := &plane.Endpoint
	e.ClusterIP, e.FromBackup = service.Spec.ClusterIP, false
	// A port that is taken for now stays the plane's address.
	for _, port := range service.Spec.Ports {
		switch {
		case p.unexposed != nil:
		case port.Name == spec.TunnelContainer:
			e.TunnelNodePort = port.NodePort
		case port.Port == state.APIPort:
			e.NodePort = port.NodePort
		}
	}
	if ingress := service.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		e.Balancer = cmp.Or(ingress[0].IP, ingress[0].Hostname)
	}
	if host, _ := plane.HostPort(); host == "" && plane.ServiceType() == corev1.ServiceTypeNodePort {
		e.NodeAddress = p.nodes.firstAddress()
	}
	isBalancer := service.Spec.Type == corev1.ServiceTypeLoadBalancer
	p.balancerPending = isBalancer && len(service.Status.LoadBalancer.Ingress) == 0
}

// endpointNotices says why the endpoint does not work, even if an API server is ready.
func (p *Platform) endpointNotices(plane *state.Plane) []platform.Notice {
	unreachable := func(why string) []platform.Notice {
		return []platform.Notice{{Effect: platform.Unreachable, Reason: platform.ReasonNoEndpoint, Message: why}}
	}
	var ready []*corev1.Pod
	for _, server := range plane.Of(plan.APIServer) {
		if pod := p.pods[server.Name]; pod != nil && IsReady(pod) && !isWithheld(pod) {
			ready = append(ready, pod)
		}
	}
	routingLags := p.routing.lags(len(ready) > 0, time.Now())
	host, _ := plane.HostPort()
	switch {
	case p.unexposed != nil:
		return unreachable(p.unexposed.Error())
	case host == "" || p.balancerPending && plane.Spec.Endpoint.Host == "":
		return unreachable("waiting for the Service " + p.Of(objects.SuffixAPI) + " to get an external address")
	case routingLags:
		return []platform.Notice{{
			Effect: platform.Unreachable, Reason: string(plan.Starting),
			Message: "waiting for the nodes to send clients to the API server",
		}}
	}
	for _, pod := range ready {
		if !slices.Contains(strings.Fields(pod.Annotations[objects.AnnotationHosts]), host) {
			return unreachable("waiting for API servers whose certificate has " + host)
		}
	}
	return nil
}
