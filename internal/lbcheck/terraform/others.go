package terraform

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

func (all resources) scaleway() (found []model.Balancer) {
	for _, backend := range all.of("scaleway_lb_backend") {
		b := backend.balancer("Scaleway", backend.get("forward_port"))
		b.FrontPorts = all.of("scaleway_lb_frontend").naming("backend_id", backend).values("inbound_port")
		interval, _ := time.ParseDuration(string(cmp.Or(backend.get("health_check_delay"), "60s")))
		b.Probe = model.Probe{
			Protocol: model.Connect, Port: backend.get("health_check_port"), Interval: max(interval, 0),
			Failures: cmp.Or(backend.get("health_check_max_retries"), "2").Number(),
		}
		protocols := map[string]model.Protocol{"health_check_http": model.HTTP, "health_check_https": model.HTTPS}
		for kind, protocol := range protocols {
			if check := backend.first(kind); check != nil {
				b.Probe.Protocol, b.Probe.Path = protocol, check.get("uri")
				b.Probe.PassesErrors = model.Admits(check.get("code"))
			}
		}
		if len(backend.unsure) > 0 {
			b.Doubt = "its kind of check cannot be resolved"
		}
		b.Fix = model.Declines(`give it health_check_https { uri = "/readyz" } in place of its check, ` +
			`and health_check_delay = "10s"`)
		found = append(found, b)
	}
	return found
}

// readProviders are those whose load balancers have a reader.
var readProviders = []string{"azurerm", "azurestack", "aws", "google", "openstack", "hcloud", "oci", "scaleway"}

// balancerKind matches the name of a resource that is part of any provider's load balancer.
var balancerKind = regexp.MustCompile(`_([aceins]?lb|lbaas|load_?balancers?|nodebalancer|ltm_pool)(_|\b)`)

// hasAPIPort says whether a block or one inside it has an API server's port as a value.
func (b *block) hasAPIPort() bool {
	for _, values := range b.values {
		apiPort := func(v model.Value) bool { return v == "6443" || strings.HasSuffix(string(v), ":6443") }
		if slices.ContainsFunc(values, apiPort) {
			return true
		}
	}
	for _, inner := range b.inner {
		if slices.ContainsFunc(inner, (*block).hasAPIPort) {
			return true
		}
	}
	return false
}

// unread returns one balancer of unknown check for each other provider that has one on an API server's port.
func (all resources) unread() (found []model.Balancer) {
	seen := slices.Clone(readProviders)
	for _, resource := range all {
		provider, _, _ := strings.Cut(resource.kind, "_")
		if slices.Contains(seen, provider) || !balancerKind.MatchString(resource.kind) || !resource.hasAPIPort() {
			continue
		}
		b := resource.balancer("Terraform resource", "6443")
		b.Doubt, b.Advice = "doctor does not read the provider "+provider, model.CheckByHand
		seen, found = append(seen, provider), append(found, b)
	}
	return found
}
