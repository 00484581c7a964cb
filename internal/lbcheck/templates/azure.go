package templates

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

const azureType = "microsoft.network/loadbalancers"

// The thresholds are left out. They count only timeouts, and one answer with an error status marks a server down.
var azureProbe = model.Dialect{
	Protocol: "protocol", Path: "requestPath", Port: "port", Interval: "intervalInSeconds",
	HTTPS: "Https", DefaultProtocol: "Tcp", DefaultInterval: "15", DefaultFailures: "1",
}

// IsAzure says whether a text may have one of Azure's load balancers.
func IsAzure(text []byte) bool { return bytes.Contains(bytes.ToLower(text), []byte(azureType)) }

// ReadARM takes the text with any templating masked. vars give parameters.
func ReadARM(file *model.File, masked []byte, vars map[string]string) (found []model.Balancer, _ error) {
	root, err := parseJSON(masked)
	if err != nil {
		return nil, err
	}
	a := &azure{names: map[string]*node{}, inARM: true}
	// A nested template's names come after the outer one's, and add to them.
	root.each(func(n *node) {
		if n.at("resources") == nil {
			return
		}
		for _, f := range append(n.at("parameters").all(), n.at("variables").all()...) {
			key, value := "variables "+f.name, f.value
			if n.at("parameters", f.name) == f.value {
				key, value = "parameters "+f.name, given(vars, f.name, f.value.at("defaultValue"))
			}
			if _, outer := a.names[strings.ToLower(key)]; !outer {
				a.names[strings.ToLower(key)] = value
			}
		}
	})
	root.each(func(n *node) {
		if strings.EqualFold(n.at("type").literal(), azureType) {
			found = append(found, a.balancers(file, jsonSyntax, bound{node: n})...)
		}
	})
	return found, nil
}

func (n *node) all() []field {
	if n == nil {
		return nil
	}
	return slices.Clip(n.fields)
}

func given(vars map[string]string, name string, otherwise *node) *node {
	if value, has := vars[name]; has {
		return &node{text: value}
	}
	return otherwise
}

var declaration = regexp.MustCompile(`(?m)^[ \t]*(param|var|resource)[ \t]+(\w+)\b([^=\n]*)=`)

// ReadBicep reads only the declarations that a load balancer can use.
func ReadBicep(file *model.File, vars map[string]string) (found []model.Balancer, _ error) {
	a, text := &azure{names: map[string]*node{}}, string(file.Text)
	var balancers []*node
	for name, value := range vars {
		a.names[strings.ToLower(name)] = &node{text: value}
	}
	for _, at := range declaration.FindAllStringSubmatchIndex(text, -1) {
		kind, name, middle := text[at[2]:at[3]], strings.ToLower(text[at[4]:at[5]]), strings.ToLower(text[at[6]:at[7]])
		before, rest := text[:at[0]], text[at[0]:]
		commented := strings.LastIndex(before, "/*") > strings.LastIndex(before, "*/") && strings.Contains(rest, "*/")
		if commented || kind == "resource" && !strings.Contains(middle, "'"+azureType+"@") {
			continue
		}
		p := &parser{text: text, at: at[1], syntax: bicepSyntax}
		switch value := p.body(); {
		case kind == "resource" && p.err != nil:
			return nil, p.err
		case kind == "resource":
			balancers = append(balancers, value)
		case p.err == nil && (kind == "var" || a.names[name] == nil):
			a.names[name] = value
		}
	}
	for _, n := range balancers {
		if n.form != loop {
			n = &node{form: list, items: []*node{n}}
		}
		for _, one := range a.elements(bound{node: n}) {
			found = append(found, a.balancers(file, bicepSyntax, one)...)
		}
	}
	return found, nil
}

func (a *azure) balancers(file *model.File, in syntax, lb bound) (found []model.Balancer) {
	if lb.node == nil {
		return nil
	}
	rules := a.get(lb, "properties", "loadBalancingRules")
	if a.get(lb, "properties").at("copy") != nil || rules.literal() != "" {
		b := model.Balancer{
			Platform: "Azure",
			Name:     readable(a.value(lb, "name")),
			File:     file,
			Offset:   lb.start,
			Doubt:    "its rules are made by a loop or a value that cannot be resolved",
		}
		if bytes.Contains(file.Text, []byte("6443")) {
			b.Port = "6443"
		}
		found = append(found, b)
	}
	for _, rule := range a.elements(rules) {
		if rule.node == nil {
			continue
		}
		port, id := a.value(rule, "properties", "backendPort"), a.value(rule, "properties", "probe", "id")
		b := model.Balancer{
			Platform:   "Azure",
			Name:       "rule " + readable(a.value(rule, "name")),
			File:       file,
			Offset:     rule.field("name").start,
			Hints:      string(port + " " + a.value(rule, "name")),
			Port:       port,
			FrontPorts: []model.Value{a.value(rule, "properties", "frontendPort")},
			Probe:      model.Probe{Protocol: model.NoCheck},
			Fix: model.Declines("that needs a new probe: " +
				"add one with protocol Https and requestPath /readyz, and name it in the rule"),
		}
		if id != "" {
			b.Doubt = "its probe cannot be found from the rule's probe.id"
		}
		for _, probe := range a.elements(a.get(lb, "properties", "probes")) {
			name := a.value(probe, "name")
			if name == "" || !strings.HasSuffix(strings.ToLower(string(id)), "/"+strings.ToLower(string(name))) {
				continue
			}
			get := optional(func(setting string) model.Value { return a.value(probe, "properties", setting) })
			b.Name, b.Offset = "probe "+readable(name), probe.field("name").start
			b.Probe, b.Doubt = azureProbe.Read(get), ""
			judged := b
			b = checked(b, in, a.get(probe, "properties").node, func(r model.Repair) ([]model.Setting, error) {
				return azureProbe.Write(judged, r, get)
			})
		}
		// An ARM template with no SKU has had Basic.
		if sku := a.value(lb, "sku", "name"); sku.Is("Basic", "") {
			b.Fix = model.Declines(model.AzureBasic)
		}
		found = append(found, b)
	}
	return found
}

// optional has no value for a setting that a dialect has no name for.
func optional(get model.Getter) model.Getter {
	return func(name string) model.Value {
		if name == "" {
			return ""
		}
		return get(name)
	}
}

func readable(name model.Value) string { return strings.ReplaceAll(string(name), model.Unresolved, "") }
