package spec

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

// Ranges returns the ranges in a valid serviceCIDR or podCIDR.
func Ranges(text string) (ranges []netip.Prefix) {
	for item := range strings.SplitSeq(text, ",") {
		if prefix, err := netip.ParsePrefix(item); err == nil {
			ranges = append(ranges, prefix)
		}
	}
	return ranges
}

func validateNetworking(networking v1alpha1.Networking) error {
	services, err := parseRanges("serviceCIDR", networking.ServiceCIDR)
	if err != nil {
		return err
	}
	pods, err := parseRanges("podCIDR", networking.PodCIDR)
	if err != nil {
		return err
	}
	for _, service := range services {
		for _, pod := range pods {
			if service.Overlaps(pod) {
				return fmt.Errorf("spec.networking: serviceCIDR %s overlaps podCIDR %s", service, pod)
			}
		}
	}
	if len(validation.IsDNS1123Subdomain(networking.DNSDomain)) > 0 {
		return fmt.Errorf("spec.networking.dnsDomain: %q is not a DNS name", networking.DNSDomain)
	}
	return nil
}

func parseRanges(field, text string) ([]netip.Prefix, error) {
	var ranges []netip.Prefix
	for item := range strings.SplitSeq(text, ",") {
		prefix, err := netip.ParsePrefix(item)
		if err != nil || prefix != prefix.Masked() {
			return nil, fmt.Errorf("spec.networking.%s: %q is not a range such as 10.96.0.0/12", field, item)
		}
		// Neither range can be changed later, so one that Kubernetes would refuse must not get in.
		hostBits := prefix.Addr().BitLen() - prefix.Bits()
		if hostBits < 8 || prefix.Bits() < 8 || hostBits > 80 || field == "podCIDR" && !fitsNodeRanges(prefix) {
			return nil, fmt.Errorf("spec.networking.%s: %s has an unusable size: use /8 to /24, "+
				"or in IPv6 /48 to /64 for pods and /48 to /120 for Services", field, item)
		}
		ranges = append(ranges, prefix)
	}
	if len(ranges) > 2 || len(ranges) == 2 && ranges[0].Addr().Is4() == ranges[1].Addr().Is4() {
		return nil, fmt.Errorf("spec.networking.%s: give one range, or one for IPv4 and one for IPv6", field)
	}
	return ranges, nil
}

// Each node gets a /24 or a /64, and the controller-manager hands out at most 16 bits of them.
func fitsNodeRanges(pods netip.Prefix) bool {
	nodeBits := 64
	if pods.Addr().Is4() {
		nodeBits = 24
	}
	return pods.Bits() <= nodeBits && nodeBits-pods.Bits() <= 16
}

// validateServiceRangeSize applies the limit of the allocator that kube-apiserver used before 1.34.
func validateServiceRangeSize(s v1alpha1.ControlPlaneSpec) error {
	const mostHostBits, liftedIn = 20, 34
	liftsLimit := func(arg string) bool { return strings.Contains(arg, "DisableAllocatorDualWrite=true") }
	minor := kubeversion.Of(s).Minor()
	if minor >= liftedIn || slices.ContainsFunc(s.APIServer.ExtraArgs, liftsLimit) {
		return nil
	}
	for _, services := range Ranges(s.Networking.ServiceCIDR) {
		if services.Addr().BitLen()-services.Bits() > mostHostBits {
			return fmt.Errorf("spec.networking.serviceCIDR: %s is too large for Kubernetes 1.%d: "+
				"use at most a /12, or in IPv6 a /108", services, minor)
		}
	}
	return nil
}

// validateEndpointFamily checks the address that becomes the endpoint of the kubernetes Service.
func validateEndpointFamily(s v1alpha1.ControlPlaneSpec) error {
	// A name gives the zero address, which passes.
	address, _ := netip.ParseAddr(s.Endpoint.Host)
	if listen, err := netip.ParseAddrPort(s.Endpoint.Listen); err == nil {
		address = listen.Addr()
	}
	return CheckFamily(s.Networking, address)
}

// CheckFamily says why pods could not reach the API at an address through the kubernetes Service.
func CheckFamily(networking v1alpha1.Networking, address netip.Addr) error {
	services := Ranges(networking.ServiceCIDR)
	if !address.IsGlobalUnicast() || len(services) == 0 || services[0].Addr().Is4() == address.Is4() {
		return nil
	}
	return fmt.Errorf("pods cannot reach the API at %s, because the first range of spec.networking.serviceCIDR, %s, "+
		"is of the other IP family", address, services[0])
}
