package templates

import (
	"fmt"
	"maps"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// bound is a node with the variables of the loops around it.
type bound struct {
	*node
	locals map[string]bound
}

// azure evaluates ARM's and Bicep's expressions.
// One that it cannot evaluate becomes a text that names it, so that two uses of it are still equal.
type azure struct {
	// names has parameters and variables, in lower case. One with no value is nil.
	names map[string]*node
	inARM bool
	// steps bounds the work on definitions that refer to each other.
	steps int
}

const maxSteps = 100_000

func (a *azure) get(b bound, names ...string) bound {
	b = a.resolve(b)
	for _, name := range names {
		if b.node != nil && b.form == scalar && !model.Value(b.text).Known() {
			return b
		}
		b = a.resolve(bound{b.at(name), b.locals})
	}
	return b
}

func (a *azure) value(b bound, names ...string) model.Value {
	return model.Value(a.get(b, names...).literal())
}

func (a *azure) elements(b bound) (all []bound) {
	b = a.resolve(b)
	switch {
	case b.node == nil:
	case b.form == list:
		for _, item := range b.items {
			all = append(all, a.resolve(bound{item, b.locals}))
		}
	case b.form == loop:
		over := a.resolve(bound{b.items[0], b.locals})
		elements := a.elements(over)
		if over.node == nil || over.form == scalar {
			elements = []bound{{node: unresolved(b.text)}}
		}
		for _, element := range elements {
			locals := map[string]bound{}
			maps.Copy(locals, b.locals)
			locals[b.text] = element
			all = append(all, a.resolve(bound{b.items[1], locals}))
		}
	case b.form == call:
		for _, part := range b.items {
			all = append(all, a.elements(bound{part, b.locals})...)
		}
	}
	return all
}

// isARMExpression says whether a string is in brackets. A doubled opening bracket escapes it.
func isARMExpression(text string) bool {
	return strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") && !strings.HasPrefix(text, "[[")
}

func (a *azure) resolve(b bound) bound {
	a.steps++
	if b.node == nil {
		return b
	}
	if a.steps > maxSteps {
		return bound{node: unresolved("")}
	}
	operand := func(at int) bound { return a.resolve(bound{b.items[at], b.locals}) }
	switch b.form {
	case scalar:
		if a.inARM && isARMExpression(b.text) {
			p := &parser{text: b.text[1 : len(b.text)-1], syntax: bicepSyntax, inARM: true}
			if parsed := p.expression(); p.err == nil {
				return a.resolve(bound{node: parsed})
			}
			return bound{node: unresolved(b.text)}
		}
	case reference:
		if local, has := b.locals[b.text]; has {
			return local
		}
		return a.named(b.text)
	case member:
		owner, key := operand(0), operand(1).literal()
		all, index := a.elements(owner), model.Value(key).Number()
		if isIndex := key == "0" || index > 0; isIndex && index < len(all) {
			return all[index]
		}
		if owner.at(key) == nil {
			return bound{node: unresolved(strings.Trim(owner.literal(), model.Unresolved) + "." + key)}
		}
		return a.get(owner, key)
	case choice:
		return a.choose(b)
	case call:
		return a.call(b)
	case opaque:
		return bound{node: unresolved(fmt.Sprint(b.start))}
	}
	return b
}

func (a *azure) named(name string) bound {
	if value := a.names[strings.ToLower(name)]; value != nil {
		return a.resolve(bound{node: value})
	}
	return bound{node: unresolved(name)}
}

func (a *azure) choose(b bound) bound {
	condition := a.value(bound{b.items[0], b.locals})
	if len(b.items) == 3 {
		switch condition {
		case "true":
			return a.resolve(bound{b.items[1], b.locals})
		case "false":
			return a.resolve(bound{b.items[2], b.locals})
		}
	}
	return bound{node: unresolved(fmt.Sprint(b.start))}
}

func (a *azure) call(b bound) bound {
	if b.text == "if" && len(b.items) == 3 {
		return a.choose(b)
	}
	var args []string
	for _, item := range b.items {
		arg := a.resolve(bound{item, b.locals})
		if arg.node != nil && arg.form != scalar && (b.text == "concat" || b.text == "union") {
			// It joins lists, which elements does.
			return b
		}
		args = append(args, arg.literal())
	}
	joined := strings.Join(args, "")
	if len(joined) > 1<<12 {
		return bound{node: unresolved("")}
	}
	switch b.text {
	case "parameters", "variables":
		return a.named(b.text + " " + joined)
	case "concat", "string", "int":
	case "tolower":
		joined = strings.ToLower(joined)
	case "resourceid":
		joined = strings.Join(args, "/")
	case "format":
		joined = append(args, "")[0]
		for at := 1; at < len(args) && len(joined) < 1<<12; at++ {
			joined = strings.ReplaceAll(joined, fmt.Sprintf("{%d}", at-1), args[at])
		}
	case "equals", "==":
		if len(args) == 2 && model.Value(joined).Known() {
			return bound{node: &node{text: fmt.Sprint(args[0] == args[1])}}
		}
		fallthrough
	default:
		return bound{node: unresolved(b.text + "(" + joined + ")")}
	}
	return bound{node: &node{text: joined}}
}
