package state

import (
	"slices"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// FormerNames are the names that a plane has served under, and that its spec no longer lists.
// Kubeconfigs and tokens with those names are still in use, so the API servers go on accepting them.
type FormerNames struct {
	Hosts   []string `json:"hosts,omitempty"`
	Issuers []string `json:"issuers,omitempty"`
}

// servedSpecs returns the spec of each API server that has been ready, the oldest first.
func (p *Plane) servedSpecs() (specs []v1alpha1.ControlPlaneSpec) {
	for _, server := range p.Of(plan.APIServer) {
		// With no cluster, the servers are left over from one that a restore has replaced.
		if server.EverReady && p.ClusterID != "" {
			specs = append(specs, p.Revisions[server.Revision])
		}
	}
	return specs
}

func hostsOf(s v1alpha1.ControlPlaneSpec) []string {
	return append([]string{s.Endpoint.Host}, s.Endpoint.ExtraNames...)
}

// LearnFormerNames records the host and the issuer that the spec has replaced. A name that the spec
// lists again is forgotten, so a user drops a former name by listing it and then removing it.
func (p *Plane) LearnFormerNames() {
	hosts, issuers := p.Former.Hosts, p.Former.Issuers
	for _, served := range p.servedSpecs() {
		hosts, issuers = union(hosts, served.Endpoint.Host), union(issuers, component.Issuers(served)[0])
	}
	p.Former.Hosts = without(hosts, append(hostsOf(p.Spec), ""))
	p.Former.Issuers = without(issuers, component.Issuers(p.Spec))
}

// WithFormerNames returns the spec with the former names listed in it.
func (p *Plane) WithFormerNames() v1alpha1.ControlPlaneSpec {
	s := component.WithIssuers(p.Spec, union(component.Issuers(p.Spec), p.Former.Issuers...))
	s.Endpoint.ExtraNames = union(s.Endpoint.ExtraNames, p.Former.Hosts...)
	return s
}

// deferNewIssuer keeps the old issuer in new tokens until every API server accepts the new one.
// So the API servers roll twice, and none refuses a token from another.
func (p *Plane) deferNewIssuer(s v1alpha1.ControlPlaneSpec) v1alpha1.ControlPlaneSpec {
	wanted := component.Issuers(s)
	for _, served := range p.servedSpecs() {
		if accepted := component.Issuers(served); !slices.Contains(accepted, wanted[0]) {
			return component.WithIssuers(s, union(accepted[:1], wanted...))
		}
	}
	return s
}

// hostInForce is the spec's host once every API server's certificate has it, and until then the earlier one.
func (p *Plane) hostInForce() string {
	for _, served := range p.servedSpecs() {
		// A host is of no use once the plane has moved behind a router, or away from one.
		sameWay := p.Hosted == nil || spec.SharesAddress(served.Endpoint) == p.SharesAddress()
		if sameWay && served.Endpoint.Host != "" && !slices.Contains(hostsOf(served), p.Spec.Endpoint.Host) {
			return served.Endpoint.Host
		}
	}
	return p.Spec.Endpoint.Host
}

// union appends the names that a list lacks to a copy of it.
func union(list []string, names ...string) []string {
	list = slices.Clone(list)
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

func without(list, names []string) (rest []string) {
	for _, name := range list {
		if !slices.Contains(names, name) {
			rest = append(rest, name)
		}
	}
	return rest
}
