package terraform

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// A reusable module mostly makes its load balancer optional. One that only a variable's default turns off is read
// as if it were on. One that a caller, a tfvars file or --var turns off is not.

// switches lists the variables that an expression takes at their default, through locals and callers.
// It also says whether the expression has a variable that was given any value but true.
func (m *module) switches(expression hcl.Expression) (defaulted []string, decided bool) {
	for _, traversal := range expression.Variables() {
		var (
			more  []string
			given bool
		)
		switch root, name := traversal.RootName(), step(traversal, 1); {
		case root == "local" && m.locals[name] != nil && !m.following[name]:
			m.following[name] = true
			more, given = m.switches(m.locals[name])
		case root == "var":
			more, given = m.variableSwitches(name)
		}
		defaulted, decided = append(defaulted, more...), decided || given
	}
	return defaulted, decided
}

func (m *module) variableSwitches(name string) (defaulted []string, decided bool) {
	value, given := m.given(name)
	if !given {
		return []string{name}, false
	}
	if m.caller != nil {
		if defaulted, decided = m.caller.switches(m.call.Body.Attributes[name].Expr); len(defaulted) > 0 {
			return defaulted, decided
		}
	}
	return nil, !value.RawEquals(cty.True) && !value.RawEquals(cty.StringVal("true"))
}

// assumesOn says whether a block whose count or for_each gives no instance is to get one all the same.
func (m *module) assumesOn(expression hcl.Expression) bool {
	for outer := m; outer != nil; outer = outer.caller {
		clear(outer.following)
	}
	defaulted, decided := m.switches(expression)
	if len(defaulted) == 0 || decided {
		return false
	}
	if !slices.Contains(m.reader.offByDefault, defaulted[0]) {
		m.reader.offByDefault = append(m.reader.offByDefault, defaulted[0])
	}
	return m.reader.assuming
}

// readRoot reads a root module as it is, and then again for the balancers that defaults turn off.
func (r *Reader) readRoot(dir string) []model.Balancer {
	given := r.rootValues(r.folder(dir))
	read := func(assuming bool) []model.Balancer {
		r.assuming, r.offByDefault = assuming, nil
		root := newModule(r, r.folder(dir), "", 0, func(name string) (cty.Value, bool) {
			value, has := given[name]
			return value, has
		})
		all, registry := root.collect()
		found := slices.Concat(all.balancers(), registry)
		for at := range found {
			found[at].Root = dir
		}
		return found
	}
	found := read(false)
	if len(r.offByDefault) == 0 {
		return found
	}
	present := slices.Clone(found)
	for _, b := range read(true) {
		same := func(other model.Balancer) bool { return other.File == b.File && other.Offset == b.Offset }
		if !slices.ContainsFunc(present, same) {
			b.Switches = r.offByDefault
			found = append(found, b)
		}
	}
	return found
}
