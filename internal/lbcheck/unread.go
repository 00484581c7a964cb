package lbcheck

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// unreadFormat is a way to describe a load balancer that has no reader.
type unreadFormat struct {
	name string
	// All of these match a file of the format that has a load balancer.
	signs []*regexp.Regexp
}

func format(name string, signs ...string) (f unreadFormat) {
	for _, sign := range signs {
		f.signs = append(f.signs, regexp.MustCompile(sign))
	}
	f.name = name
	return f
}

const balancerResource = `(?i)target_?group|load_?balancer|backend_?(set|service)|\b(lb|elb|alb)\.\w`

var (
	apiPort       = regexp.MustCompile(`\b1?644[34]\b`)
	unreadFormats = []unreadFormat{
		format("Pulumi", `[@/ ]pulumi\b`, balancerResource),
		format("CDK", `aws[-_]cdk|awscdk|cdktf`, balancerResource),
		format("gobetween", `\[servers\.[^\]]+\.discovery\]`),
		format("Traefik", `(?i)loadBalancer(:|\.servers)`, `servers(:|\]\])`, `(?m)^\W*(tcp|http)[:.]`),
		format("Caddy", `\b(reverse_proxy|layer4)\b`),
		format("Apache httpd", `BalancerMember`),
		format("IPVS", `\bipvsadm\b.* -r `),
		format("Envoy", `lb_endpoints`),
		format("Heat", `OS::(Octavia|Neutron::LBaaS)::`),
		format("Ansible", `\b(elb_target_group|elb_network_lb|elb_classic_lb|azure_rm_loadbalancer|`+
			`gcp_compute_\w*(pool|backend)\w*|load_balancer_service|lb_pool|bigip_pool):`),
		format("Terraform's JSON", `"resource"\s*:`, `"\w+_(lb|elb|alb|load_balancer)\w*"\s*:`),
		format("command line",
			`(?m)^[^#\n]*\b(oci (lb|nlb)|doctl compute load-balancer|scw lb|ibmcloud is load-balancer|`+
				`aliyun (slb|nlb)|exo compute load-balancer|linode-cli nodebalancers)`),
	}
	// anyFormat is so wide that it also fits the variables of a balancer in another file.
	anyFormat = format("", `(?i)health[-_ ]?(check|monitor)`, `(?i)balanc|backend|upstream|target[-_ ]?group`)
)

func (f unreadFormat) fits(text []byte) bool {
	return !slices.ContainsFunc(f.signs, func(sign *regexp.Regexp) bool { return !sign.Match(text) })
}

// unreadFormatOf returns the format of a file that seems to have a load balancer on an API server's port.
func unreadFormatOf(file *model.File) (_ unreadFormat, found bool) {
	text := file.Text
	if !bytes.Contains(text, []byte("644")) || len(text) > maxFile || !apiPort.Match(text) {
		return unreadFormat{}, false
	}
	if isProse(file.Path) || isModule(file.Path) || hasEnding(file.Path, ".txt", ".log", ".html", ".tfvars") {
		return unreadFormat{}, false
	}
	for _, f := range unreadFormats {
		if f.fits(text) {
			return f, true
		}
	}
	return anyFormat, anyFormat.fits(text)
}

// unread returns a balancer of unknown check for each file that seems to have one which no reader has found.
func (s *Scan) unread(read []model.Balancer) (found []model.Balancer) {
	for _, path := range s.paths {
		file := s.read[path]
		if file == nil || slices.ContainsFunc(read, func(b model.Balancer) bool { return b.File == file }) {
			continue
		}
		f, seems := unreadFormatOf(file)
		if !seems {
			continue
		}
		explained := slices.ContainsFunc(read, func(b model.Balancer) bool {
			return b.FrontsAPI() && nearness(path, b) > 0
		})
		if f.name == "" && explained {
			continue
		}
		b := model.Balancer{
			Platform: f.name + " file", Name: filepath.Base(path), File: file, Offset: apiPort.FindIndex(file.Text)[0],
			Port: "6443", Doubt: "doctor does not read that format", Advice: model.CheckByHand,
		}
		if f.name == "" {
			b.Platform, b.Doubt = "Perhaps the file", "doctor does not read its format"
		}
		found = append(found, b)
	}
	return found
}
