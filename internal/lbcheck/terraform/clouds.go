package terraform

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var (
	// probe_threshold counts only timeouts. One answer with an error status marks a server down.
	azureProbe = model.Dialect{
		Protocol:        "protocol",
		Path:            "request_path",
		Port:            "port",
		Interval:        "interval_in_seconds",
		HTTPS:           "Https",
		DefaultProtocol: "Tcp",
		DefaultInterval: "15",
		DefaultFailures: "1",
	}
	awsCheck = model.Dialect{
		Protocol:        "protocol",
		Path:            "path",
		Port:            "port",
		Interval:        "interval",
		Failures:        "unhealthy_threshold",
		Timeout:         "timeout",
		Codes:           "matcher",
		Rises:           "healthy_threshold",
		HTTPS:           "HTTPS",
		DefaultProtocol: "HTTP",
		DefaultInterval: "30",
		DefaultFailures: "3",
		DefaultTimeout:  "10",
	}
	classicCheck = model.Dialect{
		Protocol: "target",
		Interval: "interval",
		Failures: "unhealthy_threshold",
		Timeout:  "timeout",
	}
	// max_retries is the number of passes that bring a member back.
	octaviaMonitor = model.Dialect{
		Protocol:        "type",
		Path:            "url_path",
		Interval:        "delay",
		Failures:        "max_retries_down",
		Timeout:         "timeout",
		Codes:           "expected_codes",
		HTTPS:           "HTTPS",
		DefaultFailures: "3",
	}
	hetznerCheck = model.Dialect{
		Protocol:        "protocol",
		Port:            "port",
		Interval:        "interval",
		Failures:        "retries",
		Timeout:         "timeout",
		DefaultProtocol: "tcp",
		DefaultInterval: "15",
		DefaultFailures: "3",
	}
)

// checked gives a balancer the check in a block, and the fix that writes there.
func checked(b model.Balancer, d model.Dialect, check *block) model.Balancer {
	b.Probe = d.Read(check.get)
	b.Fix = func(r model.Repair) ([]model.Edit, error) {
		settings, err := d.Write(b, r, check.get)
		if err != nil {
			return nil, err
		}
		return check.write(settings...)
	}
	return b
}

const elsewhere = "its check is defined outside these files, or cannot be resolved"

func (all resources) azure() (found []model.Balancer) {
	rules, probes := all.of("azurerm_lb_rule", "azurestack_lb_rule"), all.of("azurerm_lb_probe", "azurestack_lb_probe")
	withProbe := func(probe *block, port model.Value) model.Balancer {
		b := checked(probe.balancer("Azure", port), azureProbe, probe)
		skus := all.of("azurerm_lb").namedBy(probe, "loadbalancer_id").values("sku")
		if slices.ContainsFunc(skus, func(sku model.Value) bool { return sku.Is("Basic") }) {
			b.Fix = model.Declines(model.AzureBasic)
		}
		if probe.kind == "azurestack_lb_probe" {
			b.Fix = model.Declines(
				"Azure Stack's provider has no HTTPS probe; serve /readyz in plain HTTP on a side port")
		}
		return b
	}
	for _, rule := range rules {
		for _, probe := range probes.namedBy(rule, "probe_id") {
			b := withProbe(probe, rule.get("backend_port"))
			b.Hints, b.FrontPorts = b.Hints+" "+rule.address+" "+string(rule.get("name")), rule.values["frontend_port"]
			found = append(found, b)
		}
		if len(probes.namedBy(rule, "probe_id")) == 0 {
			b := rule.balancer("Azure", rule.get("backend_port"))
			b.FrontPorts, b.Probe.Protocol = rule.values["frontend_port"], model.NoCheck
			b.Fix = model.Declines("that needs a new resource: " +
				"add an azurerm_lb_probe with protocol Https and request_path /readyz, and give its id to probe_id")
			if rule.get("probe_id") != "" {
				b.Doubt = elsewhere
			}
			found = append(found, b)
		}
	}
	// Its rule is in another module.
	if len(rules) == 0 {
		for _, probe := range probes {
			found = append(found, withProbe(probe, probe.get("port")))
		}
	}
	return found
}

func (all resources) targetGroups() (found []model.Balancer) {
	for _, group := range all.of("aws_lb_target_group", "aws_alb_target_group") {
		attachments := all.of("aws_lb_target_group_attachment", "aws_alb_target_group_attachment")
		attached := attachments.naming("target_group_arn", group).values("port")
		known := slices.DeleteFunc(attached, func(port model.Value) bool { return port.Number() == 0 })
		b := group.balancer("AWS", cmp.Or(append(known, group.get("port"))...))
		forwards := func(action *block) bool { return action.names("target_group_arn", group) }
		for _, listener := range all.of("aws_lb_listener", "aws_alb_listener") {
			if slices.ContainsFunc(listener.inner["default_action"], forwards) {
				b.FrontPorts = append(b.FrontPorts, listener.get("port"))
			}
		}
		check := group.first("health_check")
		b = checked(b, awsCheck, check)
		switch {
		case group.unsure["health_check"]:
			b.Doubt = "whether it has a health_check block cannot be resolved"
		case check == nil:
			// With no block the API's defaults hold, and not the provider's.
			b.Probe.Failures = 2
			if !group.get("protocol").Is("HTTP", "HTTPS") {
				b.Probe.Protocol = model.Connect
			}
			b.Mended = 20 * time.Second
			b.Fix = func(model.Repair) ([]model.Edit, error) {
				return group.write(model.Setting{Name: "health_check", Inner: []model.Setting{
					model.Text("protocol", "HTTPS"), model.Text("path", "/readyz"),
					model.Whole("interval", 10), model.Whole("timeout", 5),
					model.Whole("healthy_threshold", 2), model.Whole("unhealthy_threshold", 2),
				}})
			}
		case check.get("enabled").Is("false"):
			b.Probe.Protocol = model.NoCheck
			b.Fix = model.Declines("its check is switched off; take out enabled = false, and run this again")
		}
		found = append(found, b)
	}
	return found
}

func (all resources) classics() (found []model.Balancer) {
	for _, elb := range all.of("aws_elb") {
		// One check serves all listeners, so the API's decides.
		b := elb.balancer("AWS classic", "")
		for _, listener := range elb.inner["listener"] {
			if b.Port == "" || !b.FrontsAPI() || listener.get("instance_port") == "6443" {
				b.Port, b.FrontPorts = listener.get("instance_port"), listener.values["lb_port"]
			}
		}
		check := elb.first("health_check")
		b.Probe = model.Classic(classicCheck, check.get)
		if check == nil && !elb.unsure["health_check"] {
			b.Probe, b.Mended = model.Probe{Protocol: model.Connect}, 20*time.Second
		}
		b.Fix = func(r model.Repair) ([]model.Edit, error) {
			settings, err := model.WriteClassic(classicCheck, b, r, check.get)
			if err != nil {
				return nil, err
			} else if check != nil {
				return check.write(settings...)
			}
			settings = append(settings,
				model.Whole("interval", 10), model.Whole("timeout", 5),
				model.Whole("healthy_threshold", 2), model.Whole("unhealthy_threshold", 2))
			return elb.write(model.Setting{Name: "health_check", Inner: settings})
		}
		found = append(found, b)
	}
	return found
}

func (all resources) openStack() (found []model.Balancer) {
	for _, pool := range all.of("openstack_lb_pool_v2") {
		ports := all.of("openstack_lb_member_v2").naming("pool_id", pool).values("protocol_port")
		for _, members := range all.of("openstack_lb_members_v2").naming("pool_id", pool) {
			ports = append(ports, resources(members.inner["member"]).values("protocol_port")...)
		}
		listeners := all.of("openstack_lb_listener_v2")
		front := slices.Concat(listeners.namedBy(pool, "listener_id"), listeners.naming("default_pool_id", pool))
		monitors := all.of("openstack_lb_monitor_v2").naming("pool_id", pool)
		b := pool.balancer("OpenStack", cmp.Or(ports...))
		b.Mended = 15 * time.Second
		b.Probe.Protocol, b.Fix = model.NoCheck, func(model.Repair) ([]model.Edit, error) { return pool.addMonitor() }
		if len(monitors) > 0 {
			hints := b.Hints + " " + pool.address
			b = checked(monitors[0].balancer("OpenStack", b.Port), octaviaMonitor, monitors[0])
			b.Hints += " " + hints
		}
		if cmp.Or(all.of("openstack_lb_loadbalancer_v2").values("loadbalancer_provider")...).Is("ovn") {
			b.Fix = model.Declines("Octavia's OVN provider has no HTTPS monitor; use the amphora provider")
		}
		b.FrontPorts = front.values("protocol_port")
		found = append(found, b)
	}
	return found
}

func (b *block) addMonitor() ([]model.Edit, error) {
	if b.syntax == nil || b.repeated {
		return nil, errors.New("that needs a new resource: " +
			"add an openstack_lb_monitor_v2 with type HTTPS and url_path /readyz")
	}
	name := b.syntax.Labels[1]
	text := render("", b.indentStep(), model.Setting{
		Name: `resource "openstack_lb_monitor_v2" "` + name + `_readyz"`,
		Inner: []model.Setting{
			{Name: "pool_id", Literal: b.kind + "." + name + ".id"},
			model.Text("type", "HTTPS"), model.Text("url_path", "/readyz"),
			model.Whole("delay", 5), model.Whole("timeout", 3), model.Whole("max_retries", 2),
		},
	})
	end := b.file.LineEnd(b.syntax.CloseBraceRange.End.Byte)
	return []model.Edit{b.file.Insert(end, "\n\n"+strings.TrimSuffix(text, "\n"))}, nil
}

func (all resources) hetzner() (found []model.Balancer) {
	for _, service := range all.of("hcloud_load_balancer_service") {
		b, check := service.balancer("Hetzner", service.get("destination_port")), service.first("health_check")
		http := check.first("http")
		if check == nil {
			b.Mended = 20 * time.Second
		}
		b.FrontPorts, b.Probe = service.values["listen_port"], hetznerCheck.Read(check.get)
		b.Probe.Path, b.Probe.PassesErrors = cmp.Or(http.get("path"), "/"), model.Admits(http.get("status_codes"))
		if b.Probe.Protocol == model.HTTP && http.get("tls").Is("true") {
			b.Probe.Protocol = model.HTTPS
		}
		if service.unsure["health_check"] || check != nil && check.unsure["http"] || !http.get("tls").Known() {
			b.Doubt = "its health_check block cannot be resolved"
		}
		b.Fix = func(r model.Repair) ([]model.Edit, error) { return fixHetzner(b, r, service) }
		found = append(found, b)
	}
	return found
}

func fixHetzner(b model.Balancer, r model.Repair, service *block) ([]model.Edit, error) {
	check := service.first("health_check")
	http := model.Setting{
		Name:  "http",
		Inner: []model.Setting{model.Text("path", "/readyz"), {Name: "tls", Literal: "true"}},
	}
	if check == nil {
		return service.write(model.Setting{Name: "health_check", Inner: []model.Setting{
			model.Text("protocol", "http"), {Name: "port", Literal: service.source("destination_port")},
			model.Whole("interval", 10), model.Whole("timeout", 5), model.Whole("retries", 2), http,
		}})
	}
	settings, _ := hetznerCheck.Write(b, model.Repair{Interval: r.Interval, Failures: r.Failures}, check.get)
	if !r.Request {
		return check.write(settings...)
	}
	settings = append(settings, model.Text("protocol", "http"))
	if b.SidePort() {
		settings = append(settings, model.Setting{Name: "port", Literal: service.source("destination_port")})
	}
	if check.first("http") == nil {
		return check.write(append(settings, http)...)
	}
	if b.Probe.PassesErrors != "" {
		http.Inner = append(http.Inner, model.Setting{Name: "status_codes", Literal: `["200"]`})
	}
	outer, err := check.write(settings...)
	inner, _ := check.first("http").write(http.Inner...)
	return append(outer, inner...), err
}
