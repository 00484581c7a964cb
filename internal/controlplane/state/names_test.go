package state

import (
	"fmt"
	"slices"
	"testing"

	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// roll replaces the plane's API server with one that has the spec in force.
func (p *Plane) roll() {
	p.LearnFormerNames()
	server := p.NextInstance(plan.APIServer)
	server.Revision, server.EverReady = server.Name, true
	p.Revisions[server.Revision] = p.SpecInForce()
	p.Instances = []Instance{server}
	p.LearnFormerNames()
}

func servingAs(host string, issuers ...string) *Plane {
	p := New(component.WithIssuers(spec.Defaults, issuers))
	p.ClusterID, p.Spec.Endpoint.Host = "c", host
	p.roll()
	return p
}

func TestNoAPIServerGetsATokenThatItWouldRefuse(t *testing.T) {
	p := servingAs("", "old")
	for _, step := range []struct{ wanted, inForce []string }{
		{[]string{"new"}, []string{"old", "new"}},
		{[]string{"new"}, []string{"new", "old"}},
		{[]string{"new"}, []string{"new", "old"}},
		// Listing a former issuer, and then removing it, drops it.
		{[]string{"new", "old"}, []string{"new", "old"}},
		{[]string{"new"}, []string{"new"}},
	} {
		p.Spec = component.WithIssuers(p.Spec, step.wanted)
		p.roll()
		if got := component.Issuers(p.SpecOf(p.Instances[0])); !slices.Equal(got, step.inForce) {
			t.Fatalf("for %v the server has %v, want %v", step.wanted, got, step.inForce)
		}
	}
}

func TestAnIssuerThatNeverServedIsNotKept(t *testing.T) {
	p := servingAs("", "old")
	for _, issuer := range []string{"mistake", "old"} {
		p.Spec = component.WithIssuers(p.Spec, []string{issuer})
		p.LearnFormerNames()
	}
	if got := component.Issuers(p.SpecInForce()); !slices.Equal(got, []string{"old"}) {
		t.Errorf("got %v", got)
	}
}

func TestANewHostIsGivenOutOnlyOnceTheCertificatesHaveIt(t *testing.T) {
	p := servingAs("old.test", "a")
	p.Spec.Endpoint.Host = "new.test"
	before := p.URL()
	p.roll()
	got := fmt.Sprint(before, " ", p.URL(), " ", p.SpecInForce().Endpoint.ExtraNames)
	if want := "https://old.test:6443 https://new.test:6443 [old.test]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
