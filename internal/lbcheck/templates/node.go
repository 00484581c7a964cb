// Package templates reads the load balancers of ARM, Bicep and CloudFormation templates.
package templates

import (
	"errors"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

type form int

const (
	scalar form = iota
	object
	list
	// The others are Bicep's and ARM's expressions. text is a name, and items are the operands.
	reference
	call
	member
	choice
	loop
	opaque
)

type syntax int

const (
	jsonSyntax syntax = iota
	bicepSyntax
	yamlSyntax
)

// node is a part of a template, with where it is written.
type node struct {
	form   form
	text   string
	fields []field
	items  []*node
	// end is 0 where it is not known, as for YAML that spans lines.
	start, end int
}

type field struct {
	name  string
	start int
	value *node
}

// field ignores letter case, as ARM does. It works on nil.
func (n *node) field(name string) field {
	if n != nil {
		for _, f := range n.fields {
			if strings.EqualFold(f.name, name) {
				return f
			}
		}
	}
	return field{}
}

func (n *node) at(names ...string) *node {
	for _, name := range names {
		n = n.field(name).value
	}
	return n
}

func (n *node) literal() string {
	if n == nil || n.form != scalar {
		return ""
	}
	return n.text
}

// each visits every object.
func (n *node) each(visit func(*node)) {
	if n.form == object {
		visit(n)
	}
	for _, f := range n.fields {
		f.value.each(visit)
	}
	for _, item := range n.items {
		item.each(visit)
	}
}

// write replaces the values that are there, and adds the others before the first field, where no comma is in question.
func write(file *model.File, in syntax, n *node, settings []model.Setting) (edits []model.Edit, _ error) {
	if n == nil || n.form != object || len(n.fields) == 0 {
		return nil, errors.New("its check is not written out in this file")
	}
	first := n.fields[0].start
	before := string(file.Text[file.LineStart(first):first])
	ownLine := strings.TrimSpace(before) == ""
	for _, s := range settings {
		literal := s.Literal
		switch in {
		case bicepSyntax:
			literal = strings.ReplaceAll(literal, `"`, "'")
		case yamlSyntax:
			literal = strings.Trim(literal, `"`)
		}
		if old := n.at(s.Name); old != nil && old.end == 0 {
			return nil, errors.New(s.Name + " spans lines; set it to " + literal)
		} else if old != nil {
			edits = append(edits, model.Edit{File: file, Start: old.start, End: old.end, Text: literal})
			continue
		}
		name, joint := s.Name, ", "
		if in == jsonSyntax {
			name = `"` + name + `"`
		}
		if ownLine && (in == jsonSyntax || in == yamlSyntax && n.text == flow) {
			joint = ",\n" + before
		} else if ownLine {
			joint = "\n" + before
		}
		edits = append(edits, file.Insert(first, name+": "+literal+joint))
	}
	return edits, nil
}

// checked gives a balancer the fix that writes into an object.
func checked(
	b model.Balancer,
	in syntax,
	check *node,
	settings func(model.Repair) ([]model.Setting, error),
) model.Balancer {
	b.Fix = func(r model.Repair) ([]model.Edit, error) {
		wanted, err := settings(r)
		if err != nil {
			return nil, err
		}
		return write(b.File, in, check, wanted)
	}
	return b
}
