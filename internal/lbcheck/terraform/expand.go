package terraform

import (
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

const (
	// linkMark begins the made-up ID of a resource, which is its address.
	linkMark     = "\x01link "
	maxInstances = 100
	maxDepth     = 6
)

type instance struct {
	// suffix ends its address, and key is its for_each key.
	suffix, key string
	scope       scope
}

func iterable(value cty.Value) bool {
	return value.IsKnown() && !value.IsNull() && value.CanIterateElements() && value.Length().IsKnown()
}

// iterate gives one iteration, with unknown values, for a collection that is unknown.
func iterate(collection cty.Value) (pairs []cty.Value, known bool) {
	if !iterable(collection) {
		return []cty.Value{cty.ObjectVal(map[string]cty.Value{"key": cty.DynamicVal, "value": cty.DynamicVal})}, false
	}
	for elements := collection.ElementIterator(); elements.Next() && len(pairs) < maxInstances; {
		key, value := elements.Element()
		pairs = append(pairs, cty.ObjectVal(map[string]cty.Value{"key": key, "value": value}))
	}
	return pairs, true
}

// repeat returns a block's instances, and the function that puts their values together as expressions see them.
func (m *module) repeat(b placed) (all []instance, gather func([]cty.Value) cty.Value) {
	if count := b.Body.Attributes["count"]; count != nil {
		given := texts(m.evaluate(count.Expr, nil), "")
		number := 1
		if len(given) == 1 && given[0].Known() {
			number = min(given[0].Number(), maxInstances)
		}
		if number == 0 && m.assumesOn(count.Expr) {
			number = 1
		}
		for index := range number {
			counter := cty.ObjectVal(map[string]cty.Value{"index": cty.NumberIntVal(int64(index))})
			all = append(all, instance{suffix: fmt.Sprintf("[%d]", index), scope: scope{"count": counter}})
		}
		return all, cty.TupleVal
	}
	each := b.Body.Attributes["for_each"]
	if each == nil {
		return []instance{{}}, func(values []cty.Value) cty.Value { return values[0] }
	}
	pairs, known := iterate(m.evaluate(each.Expr, nil))
	if len(pairs) == 0 && m.assumesOn(each.Expr) {
		pairs, known = iterate(cty.DynamicVal)
	}
	for _, pair := range pairs {
		key := string(append(texts(pair.GetAttr("key"), ""), "")[0])
		suffix := fmt.Sprintf("[%q]", strings.ReplaceAll(key, model.Unresolved, "*"))
		all = append(all, instance{suffix: suffix, key: key, scope: scope{"each": pair}})
	}
	return all, func(values []cty.Value) cty.Value {
		if !known {
			return cty.DynamicVal
		}
		keyed := map[string]cty.Value{}
		for at, value := range values {
			keyed[all[at].key] = value
		}
		return cty.ObjectVal(keyed)
	}
}

// texts flattens a value. What is unknown has the words of its expression, which may tell what it is.
func texts(value cty.Value, source string) (all []model.Value) {
	switch {
	case !value.IsKnown():
		return []model.Value{model.Value(model.Unresolved + source)}
	case value.IsNull():
		return nil
	case value.CanIterateElements():
		for elements := value.ElementIterator(); elements.Next(); {
			_, element := elements.Element()
			all = append(all, texts(element, source)...)
		}
		return all
	}
	if text, err := convert.Convert(value, cty.String); err == nil && text.AsString() != "" {
		all = append(all, model.Value(text.AsString()))
	}
	return all
}

func (m *module) resource(source placed) cty.Value {
	address := m.prefix + source.Labels[0] + "." + source.Labels[1]
	instances, gather := m.repeat(source)
	var values []cty.Value
	for _, one := range instances {
		b, attributes := m.fill(source.Labels[0], address+one.suffix, source, one.scope)
		b.repeated, m.instances[address] = one.suffix != "", append(m.instances[address], b)
		for _, name := range []string{"id", "arn", "self_link", "name"} {
			attributes[name] = cty.StringVal(linkMark + b.address)
		}
		values = append(values, cty.ObjectVal(attributes))
	}
	return gather(values)
}

func (m *module) fill(kind, address string, source placed, within scope) (*block, map[string]cty.Value) {
	b, attributes := newBlock(kind, address, source.file, source.TypeRange.Start.Byte), map[string]cty.Value{}
	b.syntax = source.Block
	for name, attribute := range source.Body.Attributes {
		attributes[name] = m.evaluate(attribute.Expr, within)
		b.values[name] = texts(attributes[name], b.source(name))
		for _, value := range b.values[name] {
			if target, isLink := strings.CutPrefix(string(value), linkMark); isLink {
				b.links[name] = append(b.links[name], target)
			}
		}
		for _, traversal := range attribute.Expr.Variables() {
			if !b.get(name).Known() && wanted(traversal.RootName()) {
				b.links[name] = append(b.links[name], m.prefix+traversal.RootName()+"."+step(traversal, 1))
			}
		}
	}
	for _, inner := range source.Body.Blocks {
		if inner.Type == "dynamic" {
			m.fillDynamic(b, inner, within)
		} else {
			filled, _ := m.fill(inner.Type, address, placed{inner, source.file}, within)
			b.inner[inner.Type] = append(b.inner[inner.Type], filled)
		}
	}
	return b, attributes
}

func (m *module) fillDynamic(b *block, dynamic *hclsyntax.Block, within scope) {
	each := dynamic.Body.Attributes["for_each"]
	if len(dynamic.Labels) != 1 || each == nil || len(dynamic.Body.Blocks) != 1 {
		return
	}
	kind, iterator := dynamic.Labels[0], dynamic.Labels[0]
	if named := dynamic.Body.Attributes["iterator"]; named != nil {
		iterator = hcl.ExprAsKeyword(named.Expr)
	}
	pairs, known := iterate(m.evaluate(each.Expr, within))
	if !known {
		b.unsure[kind] = true
	}
	for _, pair := range pairs {
		filled, _ := m.fill(kind, b.address, placed{dynamic.Body.Blocks[0], b.file}, within.with(iterator, pair))
		b.inner[kind] = append(b.inner[kind], filled)
	}
}

// outputs also makes the instances of a call.
func (m *module) outputs(call placed) cty.Value {
	_, dir := m.source(call)
	if dir == "" || dir == m.dir || m.depth >= maxDepth {
		return cty.DynamicVal
	}
	instances, gather := m.repeat(call)
	var values []cty.Value
	// Instances multiply with depth.
	for _, one := range instances {
		m.reader.modules++
		if m.reader.modules > maxModules {
			return cty.DynamicVal
		}
		prefix := m.prefix + "module." + call.Labels[0] + one.suffix + "."
		child := newModule(m.reader, m.reader.folder(dir), prefix, m.depth+1, func(name string) (cty.Value, bool) {
			if argument := call.Body.Attributes[name]; argument != nil {
				return m.evaluate(argument.Expr, one.scope), true
			}
			return cty.DynamicVal, false
		})
		child.caller, child.call = m, call
		m.children[call.Labels[0]] = append(m.children[call.Labels[0]], child)
		outputs := map[string]cty.Value{}
		for _, b := range child.blocks {
			if value := b.Body.Attributes["value"]; b.Type == "output" && len(b.Labels) == 1 && value != nil {
				outputs[b.Labels[0]] = child.evaluate(value.Expr, nil)
			}
		}
		values = append(values, cty.ObjectVal(outputs))
	}
	return gather(values)
}

const maxModules = 20000

// collect returns the resources of a module and all below it, and the calls of others' load balancer modules.
func (m *module) collect() (all resources, foreign []model.Balancer) {
	for _, b := range m.ordered {
		if b.Type == "resource" {
			m.lookUp(b.Labels[0], b.Labels[1])
			all = append(all, m.instances[m.prefix+b.Labels[0]+"."+b.Labels[1]]...)
			continue
		}
		m.lookUp("module", b.Labels[0])
		for _, child := range m.children[b.Labels[0]] {
			more, moreForeign := child.collect()
			all, foreign = append(all, more...), append(foreign, moreForeign...)
		}
		if source, dir := m.source(b); dir == "" && balancerModule.MatchString(source) {
			foreign = append(foreign, m.foreignCall(b, source)...)
		}
	}
	return all, foreign
}
