package templates

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var (
	targetGroup = model.Dialect{
		Protocol:        "HealthCheckProtocol",
		Path:            "HealthCheckPath",
		Port:            "HealthCheckPort",
		Interval:        "HealthCheckIntervalSeconds",
		Failures:        "UnhealthyThresholdCount",
		Timeout:         "HealthCheckTimeoutSeconds",
		Rises:           "HealthyThresholdCount",
		HTTPS:           "HTTPS",
		DefaultInterval: "30",
		DefaultFailures: "2",
		DefaultTimeout:  "10",
	}
	classicCheck = model.Dialect{
		Protocol: "Target",
		Interval: "Interval",
		Failures: "UnhealthyThreshold",
		Timeout:  "Timeout",
	}
)

// IsCloudFormation says whether a text may have one of AWS's load balancers.
func IsCloudFormation(text []byte) bool {
	return bytes.Contains(text, []byte("AWS::ElasticLoadBalancing")) && bytes.Contains(text, []byte("Resources"))
}

type stack struct {
	root  *node
	vars  map[string]string
	steps int
}

// ReadCloudFormation reads JSON or YAML, whatever the file is called. vars give parameters.
func ReadCloudFormation(file *model.File, masked []byte, vars map[string]string) (found []model.Balancer, err error) {
	s, in := &stack{vars: vars}, yamlSyntax
	if bytes.HasPrefix(bytes.TrimSpace(masked), []byte("{")) {
		in = jsonSyntax
		s.root, err = parseJSON(masked)
	} else {
		s.root, err = parseYAML(file)
	}
	if err != nil {
		return nil, err
	}
	for _, resource := range s.root.at("Resources").all() {
		b := model.Balancer{Platform: "AWS", Name: resource.name, File: file, Offset: resource.start}
		switch properties := resource.value.at("Properties"); resource.value.at("Type").literal() {
		case "AWS::ElasticLoadBalancingV2::TargetGroup":
			found = append(found, s.targetGroup(b, in, properties))
		case "AWS::ElasticLoadBalancing::LoadBalancer":
			found = append(found, s.classic(b, in, properties))
		}
	}
	return found, nil
}

func (s *stack) getter(n *node) model.Getter {
	return func(name string) model.Value { return s.value(n.at(name)) }
}

func (s *stack) targetGroup(b model.Balancer, in syntax, properties *node) model.Balancer {
	get, dialect := s.getter(properties), targetGroup
	dialect.DefaultProtocol = "TCP"
	if get("Protocol").Is("HTTP", "HTTPS") {
		dialect.DefaultProtocol = "HTTP"
	}
	b.Port, b.Probe, b.Hints = get("Port"), dialect.Read(get), string(get("Name")+" "+get("Port"))
	b.Probe.PassesErrors = model.Admits(s.value(properties.at("Matcher", "HttpCode")))
	for _, resource := range s.root.at("Resources").all() {
		if actions := resource.value.at("Properties", "DefaultActions"); actions != nil {
			actions.each(func(action *node) {
				if s.value(action.at("TargetGroupArn")) == model.Value(model.Unresolved+b.Name) {
					b.FrontPorts = append(b.FrontPorts, s.value(resource.value.at("Properties", "Port")))
				}
			})
		}
	}
	if b.Probe.PassesErrors != "" {
		b.Fix = model.Declines("set Matcher.HttpCode to 200, and run this again")
		return b
	}
	return checked(b, in, properties, func(r model.Repair) ([]model.Setting, error) { return dialect.Write(b, r, get) })
}

func (s *stack) classic(b model.Balancer, in syntax, properties *node) model.Balancer {
	b.Platform = "AWS classic"
	if listeners := properties.at("Listeners"); listeners != nil {
		for _, listener := range listeners.items {
			if port := s.value(listener.at("InstancePort")); b.Port == "" || !b.FrontsAPI() || port == "6443" {
				b.Port, b.FrontPorts = port, []model.Value{s.value(listener.at("LoadBalancerPort"))}
			}
		}
	}
	check := properties.at("HealthCheck")
	if check == nil {
		b.Probe = model.Probe{Protocol: model.Connect}
		b.Fix = model.Declines("add a HealthCheck with the Target HTTPS:PORT/readyz, " +
			"an Interval of 10 and an UnhealthyThreshold of 2")
		return b
	}
	b.Probe = model.Classic(classicCheck, s.getter(check))
	return checked(b, in, check, func(r model.Repair) ([]model.Setting, error) {
		return model.WriteClassic(classicCheck, b, r, s.getter(check))
	})
}

var substitution = regexp.MustCompile(`\$\{[^}]*\}`)

// value works out the intrinsic functions that need no account.
func (s *stack) value(n *node) model.Value {
	s.steps++
	if n == nil || n.form == scalar {
		return model.Value(n.literal())
	}
	if len(n.fields) != 1 || s.steps > maxSteps {
		return model.Unresolved
	}
	argument := n.fields[0].value
	args := append(slices.Clip(argument.items), nil, nil, nil)
	switch n.fields[0].name {
	case "Ref":
		return s.ref(argument.literal())
	case "Fn::GetAtt":
		resource, _, _ := strings.Cut(argument.literal()+args[0].literal(), ".")
		return model.Value(model.Unresolved + resource)
	case "Fn::FindInMap":
		mapping, top, second := string(s.value(args[0])), string(s.value(args[1])), string(s.value(args[2]))
		if found := s.root.at("Mappings", mapping, top, second); found != nil {
			return model.Value(cmp.Or(found.literal(), model.Unresolved))
		}
	case "Fn::Sub":
		text := argument.literal() + args[0].literal()
		return model.Value(substitution.ReplaceAllStringFunc(text, func(name string) string {
			if own := args[1].at(name[2 : len(name)-1]); own != nil {
				return string(s.value(own))
			}
			return string(s.ref(name[2 : len(name)-1]))
		}))
	case "Fn::Join":
		var parts []string
		for _, part := range cmp.Or(args[1], &node{}).items {
			parts = append(parts, string(s.value(part)))
		}
		return model.Value(cmp.Or(strings.Join(parts, args[0].literal()), model.Unresolved))
	case "Fn::Equals":
		if a, b := s.value(args[0]), s.value(args[1]); (a + b).Known() {
			return model.Value(strconv.FormatBool(a == b))
		}
	case "Fn::If":
		switch s.value(s.root.at("Conditions", args[0].literal())) {
		case "true":
			return s.value(args[1])
		case "false":
			return s.value(args[2])
		}
	}
	return model.Unresolved
}

func (s *stack) ref(name string) model.Value {
	value := given(s.vars, name, s.root.at("Parameters", name, "Default"))
	fromSSM := strings.HasPrefix(s.root.at("Parameters", name, "Type").literal(), "AWS::SSM")
	if value != nil && !fromSSM {
		return model.Value(value.literal())
	}
	if name == "AWS::NoValue" {
		return ""
	}
	return model.Value(model.Unresolved + name)
}
