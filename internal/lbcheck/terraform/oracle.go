package terraform

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// oracle reads OCI's two kinds of load balancer, which differ in their names and defaults.
func (all resources) oracle() (found []model.Balancer) {
	for _, set := range all.of("oci_network_load_balancer_backend_set") {
		found = append(found,
			all.backendSet(set, model.Dialect{Interval: "interval_in_millis", DefaultInterval: "10000"}))
	}
	for _, set := range all.of("oci_load_balancer_backend_set", "oci_load_balancer_backendset") {
		b := all.backendSet(set, model.Dialect{Interval: "interval_ms", DefaultInterval: "30000"})
		// This kind has no HTTPS check. Its HTTP check uses TLS only if the traffic does.
		plain := set.first("health_checker").get("is_force_plain_text").Is("true")
		if b.Probe.Protocol == model.HTTP && set.first("ssl_configuration") != nil && !plain {
			b.Probe.Protocol = model.HTTPS
		}
		if b.Probe.Protocol != model.HTTPS && b.Repair().Request {
			b.Fix = model.Declines("this kind of load balancer has no HTTPS check for TLS that it passes through; " +
				"use an oci_network_load_balancer, or serve /readyz in plain HTTP on a side port")
		}
		found = append(found, b)
	}
	return found
}

// backendSet takes a dialect that has only the interval, which is in milliseconds.
func (all resources) backendSet(set *block, d model.Dialect) model.Balancer {
	d.Protocol, d.Path, d.Port, d.Failures, d.Codes = "protocol", "url_path", "port", "retries", "return_code"
	d.HTTPS, d.DefaultFailures = "HTTPS", "3"
	backends := slices.Concat(all.naming("backend_set_name", set), all.naming("backendset_name", set))
	backends = backends.where(func(b *block) bool { return strings.HasSuffix(b.kind, "_backend") })
	check := set.first("health_checker")
	b := set.balancer("OCI", cmp.Or(append(backends.values("port"), check.get("port"))...))
	b.FrontPorts, b.Probe = all.naming("default_backend_set_name", set).values("port"), d.Read(check.get)
	b.Probe.Interval = time.Duration(cmp.Or(check.get(d.Interval), d.DefaultInterval).Number()) * time.Millisecond
	if b.Probe.Port == "0" {
		b.Probe.Port = ""
	}
	if check == nil {
		b.Doubt = "its health_checker block cannot be resolved"
	}
	b.Fix = func(r model.Repair) ([]model.Edit, error) {
		settings, err := d.Write(b, model.Repair{Request: r.Request, Failures: r.Failures}, check.get)
		if err != nil {
			return nil, err
		}
		if r.Request && check.get(d.Codes) == "" {
			settings = append(settings, model.Whole(d.Codes, 200))
		}
		if r.Interval > 0 {
			settings = append(settings, model.Whole(d.Interval, int(r.Interval.Milliseconds())))
		}
		return check.write(settings...)
	}
	return b
}
