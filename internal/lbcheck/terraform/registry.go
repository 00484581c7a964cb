package terraform

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var balancerModule = regexp.MustCompile(`(?i)(^|[^a-z])([anei]?lb|load-?_?balancers?)([^a-z]|$)`)

// registryModules turn the arguments of a well-known module into the resources that it would create.
var registryModules = map[string]func(call *block) resources{
	"terraform-aws-modules/elb/aws": classicModule,
	"terraform-aws-modules/alb/aws": targetGroupModule,
	"Azure/loadbalancer/azurerm":    azureModule,
}

// foreignCall judges the call of a load balancer module that is not among the files.
func (m *module) foreignCall(call placed, source string) (found []model.Balancer) {
	instances, _ := m.repeat(call)
	for _, one := range instances {
		b := newBlock("module", m.prefix+"module."+call.Labels[0], call.file, call.TypeRange.Start.Byte)
		for name, argument := range call.Body.Attributes {
			b.set(name, m.evaluate(argument.Expr, one.scope))
		}
		var known []model.Balancer
		if expand := registryModules[strings.TrimPrefix(source, "registry.terraform.io/")]; expand != nil {
			known = expand(b).balancers()
		}
		for _, balancer := range known {
			balancer.Fix = model.Declines("the check is in the arguments of the module " + source + "; change it there")
			found = append(found, balancer)
		}
		if len(known) == 0 {
			found = append(found, unknownModule(b, source))
		}
	}
	return found
}

func unknownModule(call *block, source string) model.Balancer {
	b := call.balancer("Terraform module", "")
	b.Doubt = "the module " + source + " is not in these files"
	b.Advice = "Give doctor the plan, from `terraform show -json`."
	if call.hasAPIPort() {
		b.Port = "6443"
	}
	return b
}

// set gives a block an attribute. An object also becomes a block inside it, and so does each object of a list.
func (b *block) set(name string, value cty.Value) {
	b.values[name] = texts(value, name)
	if !value.IsKnown() {
		b.unsure[name] = true
	}
	if !iterable(value) {
		return
	}
	objects := []cty.Value{value}
	if !isObject(value) {
		objects = value.AsValueSlice()
	}
	for _, object := range objects {
		if iterable(object) && isObject(object) {
			inner := newBlock(name, b.address, b.file, b.offset)
			for field, fieldValue := range object.AsValueMap() {
				inner.set(field, fieldValue)
			}
			b.inner[name] = append(b.inner[name], inner)
		}
	}
}

func isObject(value cty.Value) bool { return value.Type().IsObjectType() || value.Type().IsMapType() }

// as returns a block as a resource of a kind.
func (b *block) as(kind string) *block {
	resource := *b
	resource.kind, resource.values = kind, maps.Clone(b.values)
	return &resource
}

func classicModule(call *block) resources { return resources{call.as("aws_elb")} }

// targetGroupModule takes the list of releases up to 8, and the map of later ones.
func targetGroupModule(call *block) (groups resources) {
	for _, given := range call.inner["target_groups"] {
		entries := resources{given}
		if given.get("backend_port") == "" {
			entries = nil
			for _, key := range slices.Sorted(maps.Keys(given.inner)) {
				entries = append(entries, given.inner[key]...)
			}
		}
		for _, entry := range entries {
			group := entry.as("aws_lb_target_group")
			group.values["port"] = []model.Value{cmp.Or(entry.get("backend_port"), entry.get("port"))}
			group.values["protocol"] = []model.Value{cmp.Or(entry.get("backend_protocol"), entry.get("protocol"))}
			groups = append(groups, group)
		}
	}
	return groups
}

// azureModule reads lb_probe, whose entries are each a protocol, a port and a path.
func azureModule(call *block) (probes resources) {
	given := call.first("lb_probe")
	if given == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(given.values)) {
		probe := newBlock("azurerm_lb_probe", call.address, call.file, call.offset)
		for at, field := range []string{"protocol", "port", "request_path"} {
			if at < len(given.values[name]) {
				probe.values[field] = given.values[name][at : at+1]
			}
		}
		probe.values["interval_in_seconds"] = []model.Value{cmp.Or(call.get("lb_probe_interval"), "5")}
		probes = append(probes, probe)
	}
	return probes
}
