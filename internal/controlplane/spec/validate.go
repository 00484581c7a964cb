package spec

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

// ValidateName checks the name of a plane.
func ValidateName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf(
			"%q cannot name a control plane: use up to 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

// Validate returns the first fault of a new plane's spec, which has its defaults.
func Validate(s v1alpha1.ControlPlaneSpec) error {
	return cmp.Or(kubeversion.Of(s).CheckSupported(), validateFields(s))
}

// ValidateChange returns the first fault of a spec that is to replace a stored one. A plane may keep
// a version that is no longer supported.
func ValidateChange(from, to v1alpha1.ControlPlaneSpec) error {
	if kubeversion.Of(from) == kubeversion.Of(to) {
		return cmp.Or(validateFields(to), validateFixed(from, to))
	}
	return cmp.Or(Validate(to), validateFixed(from, to))
}

func validateFields(s v1alpha1.ControlPlaneSpec) error {
	_, unknownPolicy := ParsePolicy(string(s.AvailabilityPolicy))
	return cmp.Or(
		unknownPolicy,
		validateBackup(s.Backup),
		validateQuota(component.Quota(s)),
		validateEndpoint(s.Endpoint),
		validateNetworking(s.Networking),
		validateRegistry(s.ImageRegistry),
		component.Validate(s),
	)
}

// validateFixed refuses a change to a field that is fixed at creation.
func validateFixed(from, to v1alpha1.ControlPlaneSpec) error {
	for _, field := range []struct{ name, from, to string }{
		{"endpoint.listen", from.Endpoint.Listen, to.Endpoint.Listen},
		{"endpoint.host", cmp.Or(from.Endpoint.Host, to.Endpoint.Host), to.Endpoint.Host},
		{"networking.serviceCIDR", from.Networking.ServiceCIDR, to.Networking.ServiceCIDR},
		{"networking.podCIDR", from.Networking.PodCIDR, to.Networking.PodCIDR},
		{"networking.dnsDomain", from.Networking.DNSDomain, to.Networking.DNSDomain},
	} {
		if field.from != field.to {
			return fmt.Errorf("spec.%s is fixed at creation: it is %s and cannot become %s",
				field.name, field.from, field.to)
		}
	}
	return nil
}

// etcd maps a little more than its quota into memory, and is not tested far beyond 8 GiB.
func validateQuota(quota int64) error {
	if quota < 16<<20 || quota > 8<<30 {
		return errors.New("spec.etcd.quota must be from 16Mi to 8Gi")
	}
	return nil
}

var registryPattern = regexp.MustCompile(`^[A-Za-z0-9.-]+(:\d+)?(/[a-z0-9._-]+)*$`)

func validateRegistry(registry string) error {
	if registry != "" && !registryPattern.MatchString(registry) {
		return fmt.Errorf("spec.imageRegistry: %q is not in the form HOST[:PORT][/PATH]", registry)
	}
	return nil
}

func validateEndpoint(endpoint v1alpha1.Endpoint) error {
	if endpoint.Host != "" && !isHost(endpoint.Host) {
		return fmt.Errorf("spec.endpoint.host: %q is neither a DNS name nor an IP address", endpoint.Host)
	}
	for _, name := range endpoint.ExtraNames {
		if !isHost(strings.TrimPrefix(name, "*.")) {
			return fmt.Errorf("spec.endpoint.extraNames: %q is neither a DNS name nor an IP address", name)
		}
	}
	return nil
}

func isHost(name string) bool {
	if address, err := netip.ParseAddr(name); err == nil {
		return address.Zone() == ""
	}
	// Digits and dots alone are a mistyped address.
	return len(validation.IsDNS1123Subdomain(strings.ToLower(name))) == 0 && strings.Trim(name, "0123456789.") != ""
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
