package spec

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/pki"
)

// ValidateName checks the name of a plane.
func ValidateName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf(
			"%q cannot name a control plane: use up to 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

// Validate returns the first fault of a spec that has its defaults.
func Validate(s v1alpha1.ControlPlaneSpec) error {
	return cmp.Or(kubeversion.Of(s).CheckSupported(s.AllowUntestedVersion), validateFields(s))
}

// ValidateNew is Validate, and refuses Service ranges with which a plane could never work.
func ValidateNew(s v1alpha1.ControlPlaneSpec) error {
	if err := Validate(s); err != nil {
		return err
	}
	return cmp.Or(validateServiceRangeSize(s), validateEndpointFamily(s))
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
		validateRestoreFrom(s.RestoreFrom),
		ValidateKeys(s.Keys.Rotate),
		validateQuota(component.Quota(s)),
		validateTiming(s),
		validateEndpoint(s.Endpoint),
		validateTunnel(s.Tunnel),
		validateNetworking(s.Networking),
		validateRegistry(s.ImageRegistry),
		component.Validate(s),
	)
}

// validateFixed refuses a change to a field that is fixed at creation.
func validateFixed(from, to v1alpha1.ControlPlaneSpec) error {
	for _, field := range []struct{ name, from, to string }{
		{"endpoint.listen", from.Endpoint.Listen, to.Endpoint.Listen},
		{"networking.serviceCIDR", from.Networking.ServiceCIDR, to.Networking.ServiceCIDR},
		{"networking.podCIDR", from.Networking.PodCIDR, to.Networking.PodCIDR},
		{"networking.dnsDomain", from.Networking.DNSDomain, to.Networking.DNSDomain},
	} {
		if field.from != field.to {
			return fmt.Errorf("spec.%s is fixed at creation: it is %s and cannot become %s",
				field.name, field.from, field.to)
		}
	}
	return validateTunnelChange(from.Tunnel, to.Tunnel)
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

func validateTiming(s v1alpha1.ControlPlaneSpec) error {
	// The default of either platform is valid.
	timing := component.Timing(s.Etcd, time.Second)
	const shortest, longest = 100 * time.Millisecond, 5 * time.Second
	delay := s.APIServer.ShutdownDelay.Or(time.Second)
	switch outOfRange := timing.Election < shortest || timing.Election > longest; {
	case outOfRange && s.Etcd.ElectionTimeout == nil:
		return fmt.Errorf("spec.etcd.heartbeatInterval must be from %s to %s, unless electionTimeout is set too",
			shortest/10, longest/10)
	case outOfRange:
		return fmt.Errorf("spec.etcd.electionTimeout must be from %s to %s", shortest, longest)
	case timing.Heartbeat < shortest/10 || timing.Heartbeat > timing.Election/5:
		return errors.New("spec.etcd.heartbeatInterval must be from 10ms to a fifth of the election timeout")
	case delay < time.Second || delay > 5*time.Minute:
		return errors.New("spec.apiServer.shutdownDelay must be from 1s to 5m")
	case s.ProgressDeadline.Or(0) < 0:
		return errors.New("spec.progressDeadline cannot be negative")
	}
	return nil
}

// ValidateKeys refuses a name that is no key's.
func ValidateKeys(keys []v1alpha1.Key) error {
	for _, key := range keys {
		if !slices.Contains(pki.AllKeys, key) {
			return fmt.Errorf("there is no key named %q; the keys are %s", key, pki.Names(pki.AllKeys))
		}
	}
	return nil
}
