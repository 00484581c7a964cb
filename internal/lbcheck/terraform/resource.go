// Package terraform reads the load balancers of Terraform and OpenTofu modules, and of their plans.
package terraform

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// block is one instance of a resource, or a block inside one, with its values worked out.
type block struct {
	kind, address string
	file          *model.File
	offset        int
	// syntax is nil in a plan.
	syntax *hclsyntax.Block
	// values have each element of a list, and links the addresses of the resources that an attribute names.
	values map[string][]model.Value
	links  map[string][]string
	inner  map[string][]*block
	// unsure are the kinds of inner block that may or may not be there.
	unsure map[string]bool
	// repeated means that it has count or for_each.
	repeated bool
}

func newBlock(kind, address string, file *model.File, offset int) *block {
	return &block{
		kind:    kind,
		address: address,
		file:    file,
		offset:  offset,
		values:  map[string][]model.Value{},
		links:   map[string][]string{},
		inner:   map[string][]*block{},
		unsure:  map[string]bool{},
	}
}

// get works on a block that is left out, too.
func (b *block) get(name string) model.Value {
	if b == nil {
		return ""
	}
	var texts []string
	for _, value := range b.values[name] {
		texts = append(texts, string(value))
	}
	return model.Value(strings.Join(texts, ","))
}

func (b *block) first(kind string) *block {
	if b == nil || len(b.inner[kind]) == 0 {
		return nil
	}
	return b.inner[kind][0]
}

// names says whether an attribute refers to a resource:
// to that instance, or where that is not known to any of its instances.
func (b *block) names(attribute string, other *block) bool {
	return slices.ContainsFunc(b.links[attribute], func(address string) bool {
		return address == other.address || strings.HasPrefix(other.address, address+"[")
	})
}

// resources are those of a root module and all below it.
type resources []*block

func (all resources) of(kinds ...string) resources {
	return all.where(func(b *block) bool { return slices.Contains(kinds, b.kind) })
}

func (all resources) where(match func(*block) bool) (some resources) {
	for _, b := range all {
		if match(b) {
			some = append(some, b)
		}
	}
	return some
}

// namedBy are those that a block's attribute refers to, and naming those whose attribute refers to a block.
func (all resources) namedBy(b *block, attribute string) resources {
	return all.where(func(other *block) bool { return b.names(attribute, other) })
}

func (all resources) naming(attribute string, b *block) resources {
	return all.where(func(other *block) bool { return other.names(attribute, b) })
}

func (all resources) values(attribute string) (values []model.Value) {
	for _, b := range all {
		values = append(values, b.values[attribute]...)
	}
	return values
}

// Mentions says whether a text may have a resource that is part of a load balancer.
func Mentions(text []byte) bool {
	contains := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	if slices.ContainsFunc(googleKinds, contains) {
		return true
	}
	// Most files have none of these, which spares them the slow pattern.
	return slices.ContainsFunc([]string{"lb", "balancer", "ltm_"}, contains) && balancerKind.Match(text)
}

var googleKinds = []string{"_forwarding_rule", "_backend_service", "_health_check", "google_compute_target_"}

func wanted(kind string) bool { return Mentions([]byte(kind)) }

func (all resources) balancers() []model.Balancer {
	return slices.Concat(all.azure(), all.targetGroups(), all.classics(), all.google(), all.openStack(), all.hetzner(),
		all.oracle(), all.scaleway(), all.unread())
}

func (b *block) balancer(platform string, port model.Value) model.Balancer {
	return model.Balancer{
		Platform: platform,
		Name:     b.address,
		File:     b.file,
		Offset:   b.offset,
		Port:     port,
		Hints:    string(b.get("name")) + " " + string(port),
	}
}
