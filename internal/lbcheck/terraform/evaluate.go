package terraform

import (
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// module is one instance of a folder. It works a value out when that is first asked for.
type module struct {
	*folder
	reader *Reader
	// prefix begins the addresses of its resources.
	prefix string
	depth  int
	given  func(variable string) (cty.Value, bool)
	// caller is nil for a root module, and call is the block in it.
	caller *module
	call   placed
	// following has the locals that switches has visited.
	following map[string]bool
	// known has what has been worked out. It is unknown meanwhile, which ends any cycle.
	known     map[string]cty.Value
	instances map[string][]*block
	children  map[string][]*module
}

func newModule(r *Reader, f *folder, prefix string, depth int, given func(string) (cty.Value, bool)) *module {
	return &module{
		folder:    f,
		reader:    r,
		prefix:    prefix,
		depth:     depth,
		given:     given,
		following: map[string]bool{},
		known:     map[string]cty.Value{},
		instances: map[string][]*block{},
		children:  map[string][]*module{},
	}
}

// scope has count, each and the iterators of dynamic blocks.
type scope map[string]cty.Value

func (s scope) with(name string, value cty.Value) scope {
	wider := scope{}
	maps.Copy(wider, s)
	wider[name] = value
	return wider
}

func step(traversal hcl.Traversal, at int) string {
	if at < len(traversal) {
		if attribute, is := traversal[at].(hcl.TraverseAttr); is {
			return attribute.Name
		}
	}
	return ""
}

func (m *module) evaluate(expression hcl.Expression, within scope) cty.Value {
	roots, variables := map[string]map[string]cty.Value{}, map[string]cty.Value{}
	for _, traversal := range expression.Variables() {
		root, name := traversal.RootName(), step(traversal, 1)
		if roots[root] == nil {
			roots[root] = map[string]cty.Value{}
		}
		if _, local := within[root]; !local {
			roots[root][name] = m.lookUp(root, name)
		}
	}
	for root, named := range roots {
		variables[root] = cty.ObjectVal(named)
	}
	maps.Copy(variables, within)
	value, problems := expression.Value(&hcl.EvalContext{Variables: variables, Functions: functions})
	// A failure inside an object or a list leaves only that element unknown.
	if problems.HasErrors() && !value.Type().IsObjectType() && !value.Type().IsTupleType() {
		return cty.DynamicVal
	}
	return value
}

func (m *module) lookUp(root, name string) cty.Value {
	key := root + " " + name
	if value, done := m.known[key]; done {
		return value
	}
	value := cty.DynamicVal
	m.known[key] = value
	switch {
	case root == "var":
		value = m.variable(name)
	case root == "local" && m.locals[name] != nil:
		value = m.evaluate(m.locals[name], nil)
	case root == "module" && m.blocks[key].Block != nil:
		value = m.outputs(m.blocks[key])
	case wanted(root) && m.blocks["resource "+key].Block != nil:
		value = m.resource(m.blocks["resource "+key])
	}
	m.known[key] = value
	return value
}

func (m *module) variable(name string) cty.Value {
	value, has := m.given(name)
	declared := m.blocks["variable "+name]
	if declared.Block == nil {
		return cty.DynamicVal
	}
	if fallback := declared.Body.Attributes["default"]; !has && fallback != nil {
		value = m.evaluate(fallback.Expr, nil)
	} else if !has {
		return cty.DynamicVal
	}
	if constraint := declared.Body.Attributes["type"]; constraint != nil {
		kind, defaults, problems := typeexpr.TypeConstraintWithDefaults(constraint.Expr)
		if defaults != nil && !value.IsNull() {
			value = defaults.Apply(value)
		}
		if converted, err := convert.Convert(value, kind); err == nil && !problems.HasErrors() {
			return converted
		}
	}
	return value
}

// functions are the pure ones that load balancers are written with. Any other gives an unknown value.
var functions = map[string]function.Function{
	"can":      tryfunc.CanFunc,
	"try":      tryfunc.TryFunc,
	"coalesce": stdlib.CoalesceFunc,
	"compact":  stdlib.CompactFunc,
	"concat":   stdlib.ConcatFunc,
	"contains": stdlib.ContainsFunc,
	"distinct": stdlib.DistinctFunc,
	"element":  stdlib.ElementFunc,
	"flatten":  stdlib.FlattenFunc,
	"format":   stdlib.FormatFunc,
	"join":     stdlib.JoinFunc,
	"keys":     stdlib.KeysFunc,
	"lower":    stdlib.LowerFunc,
	"max":      stdlib.MaxFunc,
	"merge":    stdlib.MergeFunc,
	"min":      stdlib.MinFunc,
	"range":    stdlib.RangeFunc,
	"replace":  stdlib.ReplaceFunc,
	"split":    stdlib.SplitFunc,
	"title":    stdlib.TitleFunc,
	"upper":    stdlib.UpperFunc,
	"values":   stdlib.ValuesFunc,
	"zipmap":   stdlib.ZipmapFunc,
	"tostring": stdlib.MakeToFunc(cty.String),
	"tonumber": stdlib.MakeToFunc(cty.Number),
	"tobool":   stdlib.MakeToFunc(cty.Bool),
	"tolist":   stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
	"toset":    stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
	"tomap":    stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
	// Terraform's take more than the library's do.
	"length": loose(func(args []cty.Value) cty.Value { return cty.NumberIntVal(int64(args[0].LengthInt())) }),
	"one": loose(func(args []cty.Value) cty.Value {
		return append(args[0].AsValueSlice(), cty.NullVal(cty.DynamicPseudoType))[0]
	}),
	"lookup": loose(func(args []cty.Value) cty.Value {
		if value, has := args[0].AsValueMap()[args[1].AsString()]; has {
			return value
		}
		return args[2]
	}),
}

// loose makes a function of any arguments. cty turns its panic on wrong ones into an error.
func loose(call func([]cty.Value) cty.Value) function.Function {
	return function.New(&function.Spec{
		VarParam: &function.Parameter{
			Type:             cty.DynamicPseudoType,
			AllowNull:        true,
			AllowDynamicType: true,
		},
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return call(args), nil },
	})
}
