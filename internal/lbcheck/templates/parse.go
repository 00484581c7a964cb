package templates

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

const maxDepth = 200

// parser reads JSON with comments, Bicep, and ARM's expressions, which are all nearly one grammar. It
// keeps its first error and then sees only the end, so that every loop stops.
type parser struct {
	text   string
	at     int
	depth  int
	syntax syntax
	// inARM means that a quote is escaped by doubling it, and nothing is interpolated.
	inARM bool
	err   error
}

var (
	gap      = regexp.MustCompile(`^(?:[ \t\r\n]+|//[^\n]*|(?s:/\*.*?\*/)|#[^\n]*)+`)
	name     = regexp.MustCompile(`^[\w\x00\x01]+`)
	number   = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d+)?\x01*`)
	operator = regexp.MustCompile(`^(\?\?|&&|\|\||=>|[=!][=~]|[<>]=?|[-+*/%])`)
	// ARM allows a string to span lines.
	jsonString = regexp.MustCompile(`^"(?:[^"\\]|\\.)*"`)
)

func (p *parser) fail(want string) {
	if p.err == nil {
		p.err = fmt.Errorf("line %d: want %s", 1+strings.Count(p.text[:p.at], "\n"), want)
	}
	p.at = len(p.text)
}

func (p *parser) skip() {
	if p.at < len(p.text) && strings.IndexByte(" \t\r\n/#", p.text[p.at]) >= 0 {
		p.at += len(gap.FindString(p.text[p.at:]))
	}
}

// peek takes nothing, not even the white space before a mark.
func (p *parser) peek(mark string) bool {
	before := p.at
	p.skip()
	found := strings.HasPrefix(p.text[p.at:], mark)
	p.at = before
	return found
}

func (p *parser) accept(mark string) bool {
	found := p.peek(mark)
	if found {
		p.skip()
		p.at += len(mark)
	}
	return found
}

func (p *parser) expect(mark string) {
	if !p.accept(mark) {
		p.skip()
		p.fail(mark)
	}
}

func (p *parser) match(pattern *regexp.Regexp) string {
	before := p.at
	p.skip()
	found := pattern.FindString(p.text[p.at:])
	p.at += len(found)
	if found == "" {
		p.at = before
	}
	return found
}

func (p *parser) expression() *node {
	p.depth++
	if p.depth > maxDepth {
		p.fail("less nesting")
		return &node{form: opaque}
	}
	defer func() { p.depth-- }()
	p.skip()
	start := p.at
	n := p.operand()
	if p.syntax == bicepSyntax {
		if sign := p.match(operator); sign != "" {
			n = &node{form: call, text: sign, items: []*node{n, p.expression()}}
		} else if p.accept("?") {
			then := p.expression()
			p.expect(":")
			n = &node{form: choice, items: []*node{n, then, p.expression()}}
		}
	}
	n.start, n.end = start, p.at
	return n
}

func (p *parser) operand() *node {
	n := p.primary()
	// What follows must touch it, since a new line begins a new element.
	for p.syntax == bicepSyntax && p.at < len(p.text) {
		switch rest := p.text[p.at:]; {
		case rest[0] == '.' && !strings.HasPrefix(rest, "..") || strings.HasPrefix(rest, "::"):
			p.at += len(rest) - len(strings.TrimLeft(rest, ".:?"))
			n = &node{form: member, items: []*node{n, {text: p.match(name)}}}
		case rest[0] == '[':
			p.at++
			p.accept("?")
			n = &node{form: member, items: []*node{n, p.expression()}}
			p.expect("]")
		case rest[0] == '(':
			p.at++
			called := n.text
			if n.form == member {
				called = n.items[1].text
			}
			n = &node{form: call, text: strings.ToLower(called), items: p.elements(")")}
		case rest[0] == '!' && !strings.HasPrefix(rest, "!="):
			p.at++
		default:
			return n
		}
	}
	return n
}

func (p *parser) elements(closing string) (items []*node) {
	for p.err == nil && !p.accept(closing) {
		items = append(items, p.expression())
		p.accept(",")
	}
	return items
}

var forHead = regexp.MustCompile(`^for\s+\(?\s*(\w+)\s*(?:,\s*\w+\s*\))?\s*in\b`)

func (p *parser) primary() *node {
	switch {
	case p.accept("{"):
		return p.object()
	case p.accept("["):
		if head := p.match(forHead); head != "" {
			over := p.expression()
			p.expect(":")
			n := &node{form: loop, text: forHead.FindStringSubmatch(head)[1], items: []*node{over, p.body()}}
			p.expect("]")
			return n
		}
		return &node{form: list, items: p.elements("]")}
	case p.syntax == bicepSyntax && p.accept("("):
		return append(p.elements(")"), &node{form: opaque})[0]
	case p.syntax == bicepSyntax && (p.accept("!") || p.accept("...")):
		return &node{form: opaque, items: []*node{p.expression()}}
	case p.peek("'") && p.syntax == bicepSyntax:
		return p.quoted()
	}
	if text := p.match(jsonString); text != "" {
		n := &node{text: text[1 : len(text)-1]}
		// One with raw line ends or masked text stays as it is.
		_ = json.Unmarshal([]byte(text), &n.text)
		n.text = strings.ReplaceAll(n.text, "\x01", "")
		return n
	}
	word := strings.ReplaceAll(p.match(number), "\x01", "")
	if word == "" {
		word = strings.ReplaceAll(p.match(name), "\x01", "")
	}
	switch {
	case word == "":
		p.skip()
		p.fail("a value")
	case word == "null":
		return &node{}
	case p.syntax == bicepSyntax && word != "true" && word != "false" && !number.MatchString(word):
		return &node{form: reference, text: word}
	}
	return &node{text: word}
}

var condition = regexp.MustCompile(`^if\s*\(`)

// body may have a condition, which is taken to hold.
func (p *parser) body() *node {
	if p.match(condition) != "" {
		p.elements(")")
	}
	return p.expression()
}

var nested = regexp.MustCompile(`^(@[\w.]+\(|resource\s+\w+\s+'[^']*'\s*(existing\s*)?=)`)

func (p *parser) object() *node {
	n := &node{form: object}
	for p.err == nil && !p.accept("}") {
		p.skip()
		f := field{start: p.at}
		switch inner := p.match(nested); {
		case strings.HasPrefix(inner, "@"):
			p.elements(")")
			continue
		case inner != "" || p.peek("..."):
			p.body()
			continue
		}
		p.depth++
		if p.depth > maxDepth {
			p.fail("less nesting")
		}
		f.name = p.primary().text
		p.depth--
		p.expect(":")
		f.value = p.expression()
		p.accept(",")
		n.fields = append(n.fields, f)
	}
	return n
}

// quoted makes a call of concat from a string with interpolations.
func (p *parser) quoted() *node {
	if !p.inARM && p.accept("'''") {
		text, _, _ := strings.Cut(p.text[p.at:], "'''")
		p.at += len(text)
		p.expect("'''")
		return &node{text: text}
	}
	p.expect("'")
	var (
		parts []*node
		text  strings.Builder
	)
	for p.at < len(p.text) {
		switch rest := p.text[p.at:]; {
		case p.inARM && strings.HasPrefix(rest, "''") || !p.inARM && rest[0] == '\\' && len(rest) > 1:
			text.WriteByte(rest[1])
			p.at += 2
		case rest[0] == '\'':
			p.at++
			if parts == nil {
				return &node{text: text.String()}
			}
			return &node{form: call, text: "concat", items: append(parts, &node{text: text.String()})}
		case !p.inARM && strings.HasPrefix(rest, "${"):
			p.at += 2
			parts = append(parts, &node{text: text.String()}, p.expression())
			text.Reset()
			p.expect("}")
		default:
			text.WriteByte(rest[0])
			p.at++
		}
	}
	p.fail("the end of a string")
	return &node{form: opaque}
}

func parseJSON(text []byte) (*node, error) {
	p := &parser{text: string(text)}
	root := p.expression()
	return root, p.err
}

func unresolved(what string) *node { return &node{text: model.Unresolved + what + model.Unresolved} }
