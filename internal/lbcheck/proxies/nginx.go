package proxies

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var (
	upstreamBlock = regexp.MustCompile(`\bupstream\s+([^\s{;]+)\s*\{`)
	serverBlock   = regexp.MustCompile(`\bserver\s*\{`)
	directive     = regexp.MustCompile(`\b(server|listen|proxy_pass)\s+([^\s;{]+)[^;{}]*;`)
)

// IsNginx says whether a text may have an upstream.
func IsNginx(text []byte) bool {
	return bytes.Contains(text, []byte("upstream")) &&
		bytes.Contains(text, []byte("server")) &&
		bytes.Contains(text, []byte(";"))
}

func directives(block []byte) map[string]model.Value {
	found := map[string]model.Value{}
	for _, match := range directive.FindAllSubmatch(block, -1) {
		found[string(match[1])] = model.Value(strings.ReplaceAll(string(match[2]), filler, ""))
	}
	return found
}

// ReadNginx needs no stream block around an upstream, since that is often in another file.
func ReadNginx(file *model.File, vars Vars) []model.Balancer {
	return Templated(file, vars, func(masked []byte) (found []model.Balancer) {
		masked = withoutComments(masked, "#")
		for _, at := range upstreamBlock.FindAllSubmatchIndex(masked, -1) {
			start, end := braced(masked, at[1]-1)
			name := strings.ReplaceAll(string(masked[at[2]:at[3]]), filler, "")
			address := directives(masked[start:end])["server"]
			if address == "" {
				continue
			}
			b := model.Balancer{
				Platform: "nginx",
				Name:     "upstream " + name,
				File:     file,
				Offset:   at[0],
				Port:     portOf(address),
				Hints:    string(portOf(address)),
				Probe:    model.Probe{Protocol: model.NoCheck},
				Fix: model.Declines("open-source nginx only counts failed connections, and cannot ask for /readyz; " +
					"use HAProxy, or `garboard gateway`"),
			}
			for _, server := range serverBlock.FindAllIndex(masked, -1) {
				start, end := braced(masked, server[1]-1)
				block := masked[start:end]
				own := directives(block)
				if strings.TrimPrefix(string(own["proxy_pass"]), "https://") != name {
					continue
				}
				b.FrontPorts = append(b.FrontPorts, portOf(own["listen"]))
				if !bytes.Contains(block, []byte("health_check")) {
					continue
				}
				b.Probe.Protocol = model.Connect
				if bytes.Contains(block, []byte("match=")) || bytes.Contains(block, []byte("uri=")) {
					b.Doubt = "it has a commercial health_check with its own request, which is not read"
				}
			}
			found = append(found, b)
		}
		return found
	})
}
