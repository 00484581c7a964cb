package terraform

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var googleCheck = model.Dialect{
	Interval:        "check_interval_sec",
	Failures:        "unhealthy_threshold",
	Timeout:         "timeout_sec",
	DefaultInterval: "5",
	DefaultFailures: "2",
	DefaultTimeout:  "5",
}

const targetPool = "a target pool takes only a legacy HTTP check, which cannot reach a TLS port; " +
	"use a backend service, or serve /readyz in plain HTTP on a side port"

func (all resources) google() (found []model.Balancer) {
	rules := all.of("google_compute_forwarding_rule", "google_compute_global_forwarding_rule")
	proxies := all.of("google_compute_target_tcp_proxy", "google_compute_region_target_tcp_proxy")
	healthChecks := all.where(func(check *block) bool { return strings.HasSuffix(check.kind, "_health_check") })
	kinds := []string{
		"google_compute_target_pool", "google_compute_backend_service", "google_compute_region_backend_service",
	}
	for _, backends := range all.of(kinds...) {
		direct := slices.Concat(rules.naming("target", backends), rules.naming("backend_service", backends))
		var proxied resources
		for _, proxy := range proxies.naming("backend_service", backends) {
			proxied = append(proxied, rules.naming("target", proxy)...)
		}
		// Only a proxy can change the port.
		b := backends.balancer("Google Cloud", "")
		for _, port := range rulePorts(direct) {
			if b.Port == "" || port == "6443" {
				b.Port = port
			}
		}
		b.FrontPorts, b.Hints = rulePorts(proxied), b.Hints+" "+string(b.Port)+" "+string(backends.get("port_name"))
		checks := healthChecks.namedBy(backends, "health_checks")
		b.Probe.Protocol = model.NoCheck
		b.Fix = model.Declines("that needs a new resource: " +
			"add a health check with an https_health_check of /readyz, and list it in health_checks")
		if len(checks) > 0 {
			b = withGoogleCheck(b, checks[0])
		} else if backends.get("health_checks") != "" {
			b.Doubt = elsewhere
		}
		if verdict, _ := b.Judge(); backends.kind == "google_compute_target_pool" && verdict != model.TooSlow {
			b.Fix = model.Declines(targetPool)
		}
		found = append(found, b)
	}
	return found
}

func rulePorts(rules resources) (ports []model.Value) {
	for _, span := range append(rules.values("ports"), rules.values("port_range")...) {
		low, high, isRange := strings.Cut(string(span), "-")
		from, to := model.Value(low).Number(), model.Value(high).Number()
		if isRange && span.Known() && from > 1024 && from <= 6443 && to >= 6443 {
			low = "6443"
		}
		ports = append(ports, model.Value(low))
	}
	return ports
}

func withGoogleCheck(b model.Balancer, check *block) model.Balancer {
	b.Hints += " " + b.Name + " " + string(check.get("name"))
	b.Name, b.File, b.Offset = check.address, check.file, check.offset
	b.Probe = googleCheck.Read(check.get)
	// The legacy kinds have their settings at the top.
	asks, kind := check, strings.TrimPrefix(check.kind, "google_compute_")
	for name, inner := range check.inner {
		if strings.HasSuffix(name, "_health_check") && len(inner) > 0 {
			asks, kind = inner[0], name
		}
	}
	b.Probe.Protocol = model.ProtocolOf(model.Value(strings.TrimSuffix(kind, "_health_check")))
	b.Probe.Path, b.Probe.Port = cmp.Or(asks.get("request_path"), "/"), asks.get("port")
	if len(check.unsure) > 0 {
		b.Doubt = "its kind of check cannot be resolved"
	}
	serving := asks.get("port_specification").Is("USE_SERVING_PORT") || asks.get("port_name") != ""
	if b.Probe.Port == "" && !serving && b.Probe.Protocol == model.HTTP {
		b.Probe.Port = "80"
	}
	if b.Probe.Port == "" && !serving && b.Probe.Protocol == model.HTTPS && b.Port.Number() != 0 {
		b.Probe.Port, b.Probe.Astray = "443", b.Port != "443"
	}
	b.Fix = func(r model.Repair) ([]model.Edit, error) {
		switch {
		case r.Request && b.SidePort() && b.Port.Number() == 0:
			return nil, errors.New("the backends' port cannot be resolved; give it with --var")
		case r.Request && b.Probe.Protocol != model.HTTPS && asks.syntax != nil && asks.syntax.Type == "content":
			return nil, errors.New("its kind of check is a dynamic block; make that an https_health_check of /readyz")
		}
		timing, _ := googleCheck.Write(b, model.Repair{Interval: r.Interval, Failures: r.Failures}, check.get)
		edits, err := check.write(timing...)
		if err != nil || !r.Request {
			return edits, err
		}
		settings := []model.Setting{model.Text("request_path", "/readyz")}
		if b.Port.Number() != 0 && !serving && b.Probe.Port != b.Port {
			settings = append(settings, model.Whole("port", b.Port.Number()))
		}
		more, err := asks.write(settings...)
		if b.Probe.Protocol != model.HTTPS && asks != check {
			name := asks.syntax.TypeRange
			rename := model.Edit{
				File:  asks.file,
				Start: name.Start.Byte,
				End:   name.End.Byte,
				Text:  "https_health_check",
			}
			more = append(more, rename)
		}
		return append(edits, more...), err
	}
	return b
}
