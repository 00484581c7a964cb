package templates

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// flow is the text of a YAML mapping in braces.
const flow = "flow"

func parseYAML(file *model.File) (*node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(file.Text, &document); err != nil || len(document.Content) == 0 {
		return &node{}, err
	}
	c := converter{file: file}
	offset := 0
	for line := range bytes.Lines(file.Text) {
		c.lines, offset = append(c.lines, offset), offset+len(line)
	}
	return c.convert(document.Content[0], false), nil
}

type converter struct {
	file  *model.File
	lines []int
}

// offset counts characters, as the parser's columns do.
func (c converter) offset(n *yaml.Node) int {
	start := c.lines[min(max(n.Line, 1), len(c.lines))-1]
	line := []rune(string(c.file.Text[start:c.file.LineEnd(start)]))
	return min(start+len(string(line[:min(max(n.Column-1, 0), len(line))])), len(c.file.Text))
}

var (
	restOfLine = regexp.MustCompile(`^.*?(\s+#.*)?$`)
	flowScalar = regexp.MustCompile(`^(!\w+\s+)?("[^"]*"|'[^']*'|[^,{}\[\]]*[^,{}\[\]\s])`)
)

// convert turns a short tag such as !Ref into the object that it stands for. An alias is not followed.
func (c converter) convert(source *yaml.Node, inFlow bool) *node {
	n := &node{text: source.Value, start: c.offset(source)}
	inner := inFlow || source.Style&yaml.FlowStyle != 0
	switch source.Kind {
	case yaml.MappingNode:
		n.form = object
		if inner {
			n.text = flow
		}
		for at := 0; at+1 < len(source.Content); at += 2 {
			key, value := source.Content[at], source.Content[at+1]
			n.fields = append(n.fields, field{key.Value, c.offset(key), c.convert(value, inner)})
		}
	case yaml.SequenceNode:
		n.form = list
		for _, item := range source.Content {
			n.items = append(n.items, c.convert(item, inner))
		}
	case yaml.AliasNode:
		n.text = model.Unresolved
		if source.Alias.Kind == yaml.ScalarNode && strings.HasPrefix(source.Alias.Tag, "!!") {
			n.text = source.Alias.Value
		}
	}
	if strings.Contains(n.text, "{{") {
		n.text = model.Unresolved + n.text
	}
	rest := string(c.file.Text[n.start:c.file.LineEnd(n.start)])
	blockScalar := source.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
	if inFlow && n.form == scalar {
		n.end = n.start + len(flowScalar.FindString(rest))
	} else if !inFlow && !blockScalar && (n.form == scalar || inner && strings.ContainsAny(rest, "]}")) {
		n.end = n.start + len(strings.TrimSuffix(rest, restOfLine.FindStringSubmatch(rest)[1]))
	}
	name, short := strings.CutPrefix(source.Tag, "!")
	if !short || strings.HasPrefix(name, "!") {
		return n
	}
	if name != "Ref" {
		name = "Fn::" + name
	}
	return &node{form: object, fields: []field{{name: name, value: n}}, start: n.start, end: n.end}
}
