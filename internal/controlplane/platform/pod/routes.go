package pod

import (
	"context"
	"errors"
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
)

// The reasons of a plane whose router does not lead to it.
const (
	ReasonRouteRefused = "RouteRefused"
	ReasonRoutePending = "RoutePending"
)

// untypedRoute builds a route's object. The version of a TLSRoute depends on the host, which may not have
// the kind at all, and the operator's client reads untyped objects with no cache.
func untypedRoute(b objects.Builder, route objects.Route) *unstructured.Unstructured {
	typed, kind := client.Object(b.Ingress(route)), objects.KindIngress
	if b.Plane.Spec.Endpoint.Exposure == v1alpha1.ExposureTLSRoute {
		typed, kind = b.TLSRoute(route), objects.KindTLSRoute
	}
	// These types always convert.
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	untyped := &unstructured.Unstructured{Object: content}
	untyped.SetGroupVersionKind(schema.GroupKind(kind).WithVersion("v1"))
	return untyped
}

// routeRefusedError says why a route cannot exist.
type routeRefusedError string

func (e routeRefusedError) Error() string { return string(e) }

// syncRoutes maintains the routes, and returns what the router says of them.
func (p *Platform) syncRoutes(ctx context.Context, b objects.Builder) []platform.Notice {
	var ofHost, ofAliases []platform.Notice
	for _, route := range b.Routes() {
		var notices []platform.Notice
		switch found, err := p.keepRoute(ctx, b, untypedRoute(b, route)); {
		case err == nil:
			notices = routeNotices(found)
		case errors.As(err, new(routeRefusedError)) || apierrors.IsInvalid(err) || apierrors.IsForbidden(err):
			notices = unroutable(err.Error())
		default:
			// A fault of the host's API says nothing of the router.
			waiting := platform.Notice{Effect: platform.Delays, Reason: ReasonRoutePending, Message: err.Error()}
			return append(slices.Clone(p.routeVerdict), waiting)
		}
		// The tunnel's route would only repeat the trouble of the API's.
		switch {
		case len(notices) == 0:
		case route.Aliases && ofAliases == nil:
			ofAliases = []platform.Notice{{Effect: platform.Warns, Message: notices[0].Message}}
		case !route.Aliases && ofHost == nil:
			ofHost = notices
		}
	}
	if p.routeVerdict = ofHost; ofHost == nil {
		p.routeVerdict = ofAliases
	}
	return p.routeVerdict
}

func (p *Platform) keepRoute(
	ctx context.Context, b objects.Builder, route *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	mapping, err := p.Client.RESTMapper().RESTMapping(route.GroupVersionKind().GroupKind())
	if meta.IsNoMatchError(err) {
		return nil,
			routeRefusedError("the host has no TLSRoute kind; install the Gateway API's CRDs, and a router for them")
	} else if err != nil {
		return nil, err
	}
	route.SetGroupVersionKind(mapping.GroupVersionKind)
	due, err := p.isDue(ctx, b.Plane, route)
	if due {
		if err = p.checkHostsFree(ctx, route); err == nil {
			err = p.apply(ctx, route)
		}
	}
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(mapping.GroupVersionKind)
	if err == nil {
		err = p.Live.Get(ctx, client.ObjectKeyFromObject(route), found)
	}
	return found, err
}

// checkHostsFree refuses a name that another plane's route has. Some routers would split its clients between the two.
func (p *Platform) checkHostsFree(ctx context.Context, route *unstructured.Unstructured) error {
	others := &unstructured.UnstructuredList{}
	others.SetGroupVersionKind(route.GroupVersionKind().GroupVersion().WithKind(route.GetKind() + "List"))
	if err := p.Live.List(ctx, others, client.HasLabels{objects.LabelPlane}); err != nil {
		return err
	}
	wanted := hostsOf(route)
	for _, other := range others.Items {
		if other.GetNamespace() == p.Namespace && other.GetLabels()[objects.LabelPlane] == p.Name {
			continue
		}
		for _, host := range hostsOf(&other) {
			if slices.Contains(wanted, host) {
				return routeRefusedError(
					fmt.Sprintf("another plane's %s has the name %s; change spec.endpoint", route.GetKind(), host))
			}
		}
	}
	return nil
}

// typed leaves out what does not fit the type.
func typed[Route gatewayv1.TLSRoute | networkingv1.Ingress](route *unstructured.Unstructured) (converted Route) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(route.Object, &converted)
	return converted
}

func hostsOf(route *unstructured.Unstructured) (hosts []string) {
	if route.GetKind() == objects.KindIngress.Kind {
		for _, rule := range typed[networkingv1.Ingress](route).Spec.Rules {
			hosts = append(hosts, rule.Host)
		}
		return hosts
	}
	for _, host := range typed[gatewayv1.TLSRoute](route).Spec.Hostnames {
		hosts = append(hosts, string(host))
	}
	return hosts
}

func routeNotices(route *unstructured.Unstructured) []platform.Notice {
	if route.GetKind() != objects.KindIngress.Kind {
		return tlsRouteNotices(typed[gatewayv1.TLSRoute](route))
	}
	if len(typed[networkingv1.Ingress](route).Status.LoadBalancer.Ingress) > 0 {
		return nil
	}
	// Some controllers serve an Ingress and never write its status.
	return []platform.Notice{{Effect: platform.Warns, Message: "no controller has given the Ingress " +
		route.GetName() + " an address, so it may not be served; check spec.endpoint.ingressClassName"}}
}

// tlsRouteNotices passes on the Gateway's verdict. An acceptance of earlier names still stands while it reads new ones.
func tlsRouteNotices(route gatewayv1.TLSRoute) []platform.Notice {
	gateway, accepted := route.Spec.ParentRefs[0].Name, false
	var refusal *metav1.Condition
	for _, parent := range route.Status.Parents {
		if listenerOf(parent.ParentRef, route) != listenerOf(route.Spec.ParentRefs[0], route) {
			continue
		}
		fault := firstFault(parent.Conditions)
		if fault != nil && fault.ObservedGeneration == route.Generation {
			refusal = fault
		}
		accepted = accepted || fault == nil && meta.IsStatusConditionTrue(parent.Conditions, conditionAccepted)
	}
	switch {
	case accepted:
		return nil
	case refusal == nil || refusal.Type != conditionAccepted:
		waiting := fmt.Sprintf("waiting for the Gateway %s to accept the TLSRoute %s", gateway, route.Name)
		if refusal != nil {
			waiting += ": " + describeCondition(*refusal)
		}
		return []platform.Notice{{Effect: platform.Unreachable, Reason: ReasonRoutePending, Message: waiting}}
	}
	refused := fmt.Sprintf("the Gateway %s refuses the TLSRoute %s: %s", gateway, route.Name,
		describeCondition(*refusal))
	return unroutable(refused)
}

// listenerOf spells a reference in one way, since a Gateway may fill in its defaults.
func listenerOf(parent gatewayv1.ParentReference, route gatewayv1.TLSRoute) string {
	namespace := ptr.Deref(parent.Namespace, gatewayv1.Namespace(route.Namespace))
	return fmt.Sprint(namespace, "/", parent.Name, "/", ptr.Deref(parent.SectionName, ""))
}

const conditionAccepted = string(gatewayv1.RouteConditionAccepted)

func firstFault(conditions []metav1.Condition) *metav1.Condition {
	for _, name := range []string{conditionAccepted, string(gatewayv1.RouteConditionResolvedRefs)} {
		if meta.IsStatusConditionFalse(conditions, name) {
			return meta.FindStatusCondition(conditions, name)
		}
	}
	return nil
}

func describeCondition(condition metav1.Condition) string {
	if condition.Message == "" {
		return condition.Reason
	}
	return condition.Reason + ", " + condition.Message
}

func unroutable(why string) []platform.Notice {
	return []platform.Notice{
		{Effect: platform.Unreachable, Reason: ReasonRouteRefused, Message: why},
		{Effect: platform.Halts, Reason: ReasonRouteRefused, Message: why},
	}
}
