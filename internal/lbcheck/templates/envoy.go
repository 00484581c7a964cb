package templates

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// IsEnvoy says whether a text may have one of Envoy's clusters.
func IsEnvoy(text []byte) bool { return bytes.Contains(text, []byte("lb_endpoints")) }

var clustersKey = regexp.MustCompile(`(?m)^([ \t]*)(?:clusters|resources):[ \t]*\r?\n`)

// unresolvedMark stands in for model.Unresolved, which YAML does not allow.
const unresolvedMark = "^"

// ReadEnvoy takes the text with any templating masked. The clusters may be in JSON, in YAML, or in a block of
// another file. It finds nothing in what does not parse.
func ReadEnvoy(file *model.File, masked []byte) (found []model.Balancer) {
	masked = []byte(strings.NewReplacer(model.Unresolved, unresolvedMark, "\x01", " ").Replace(string(masked)))
	candidates := [][]byte{masked}
	if blocks := clustersKey.FindAllSubmatchIndex(masked, -1); blocks != nil {
		candidates = nil
		for _, at := range blocks {
			candidates = append(candidates, onlyBlock(masked, at[1], at[3]-at[2]))
		}
	}
	for _, text := range candidates {
		root, _ := parseYAML(&model.File{Path: file.Path, Text: text})
		root.each(func(n *node) {
			if n.at("load_assignment") != nil {
				found = append(found, envoyCluster(file, n))
			}
		})
	}
	return found
}

// onlyBlock blanks all but the lines that belong to a key, given where they start and the key's indent.
func onlyBlock(text []byte, start, indent int) []byte {
	end := start
	for line := range bytes.Lines(text[start:]) {
		rest := bytes.TrimLeft(line, " ")
		depth := len(line) - len(rest)
		if len(bytes.TrimSpace(rest)) > 0 && (depth < indent || depth == indent && rest[0] != '-' && rest[0] != '#') {
			break
		}
		end += len(line)
	}
	block := bytes.Clone(text[:end])
	for at, char := range block[:start] {
		if char != '\n' {
			block[at] = ' '
		}
	}
	return block
}

func envoyValue(n *node) model.Value {
	return model.Value(strings.ReplaceAll(strings.TrimSpace(n.literal()), unresolvedMark, model.Unresolved))
}

func envoyCluster(file *model.File, cluster *node) model.Balancer {
	b := model.Balancer{
		Platform: "Envoy", Name: "cluster " + readable(envoyValue(cluster.at("name"))), File: file,
		Offset: cluster.start,
		Probe:  model.Probe{Protocol: model.NoCheck},
		Fix: model.Declines("that needs a TLS socket for the check alone: add an http_health_check of /readyz, " +
			"with transport_socket_match_criteria that select a TLS entry of transport_socket_matches"),
	}
	var checkPort model.Value
	cluster.at("load_assignment").each(func(n *node) {
		b.Port = cmp.Or(b.Port, envoyValue(n.at("socket_address", "port_value")))
		checkPort = cmp.Or(checkPort, envoyValue(n.at("health_check_config", "port_value")))
	})
	b.Hints = string(b.Port)
	checks := cluster.at("health_checks")
	if checks == nil || len(checks.items) == 0 {
		return b
	}
	check := checks.items[0]
	interval, _ := time.ParseDuration(string(envoyValue(check.at("interval"))))
	// One answer with an unexpected status marks a host down, whatever unhealthy_threshold says.
	b.Probe = model.Probe{Protocol: model.Connect, Port: checkPort, Interval: max(interval, 0), Failures: 1}
	if request := check.at("http_health_check"); request != nil {
		b.Probe.Protocol, b.Probe.Path = model.HTTP, envoyValue(request.at("path"))
		if cluster.at("transport_socket") != nil || check.at("transport_socket_match_criteria") != nil {
			b.Probe.Protocol = model.HTTPS
		}
		b.Probe.PassesErrors = model.Admits(expectedStatuses(request.at("expected_statuses")))
	}
	return b
}

// expectedStatuses turns Envoy's ranges, which leave their end out, into a list such as 200-299.
func expectedStatuses(ranges *node) model.Value {
	if ranges == nil {
		return ""
	}
	var list []string
	for _, r := range ranges.items {
		list = append(list, fmt.Sprint(envoyValue(r.at("start")), "-", envoyValue(r.at("end")).Number()-1))
	}
	return model.Value(strings.Join(list, ","))
}
