package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// source is an attribute's expression as it is written.
func (b *block) source(name string) string {
	if b.syntax == nil || b.syntax.Body.Attributes[name] == nil {
		return ""
	}
	return string(b.syntax.Body.Attributes[name].Expr.Range().SliceBytes(b.file.Text))
}

// indentStep is how much deeper the block's content is than the block.
func (b *block) indentStep() string {
	for _, attribute := range b.syntax.Body.Attributes {
		return cmp.Or(strings.TrimPrefix(b.file.Indent(attribute.SrcRange.Start.Byte), b.file.Indent(b.offset)), "  ")
	}
	return "  "
}

// write replaces the values that differ, and adds the other settings at the block's end.
func (b *block) write(settings ...model.Setting) (edits []model.Edit, _ error) {
	if b.syntax == nil {
		return nil, errors.New("a plan is not a source; change the module's arguments")
	}
	var added []model.Setting
	for _, s := range settings {
		attribute := b.syntax.Body.Attributes[s.Name]
		if attribute == nil {
			added = append(added, s)
		} else if at := attribute.Expr.Range(); string(b.get(s.Name)) != strings.Trim(s.Literal, `"`) {
			edits = append(edits, model.Edit{File: b.file, Start: at.Start.Byte, End: at.End.Byte, Text: s.Literal})
		}
	}
	if len(added) == 0 {
		return edits, nil
	}
	outer, opening, closing := b.file.Indent(b.offset), b.syntax.OpenBraceRange, b.syntax.CloseBraceRange
	indent := outer + b.indentStep()
	if opening.Start.Line == closing.Start.Line {
		// A block on one line can hold only one attribute.
		inside := string(b.file.Text[opening.End.Byte:closing.Start.Byte])
		lead := opening.End.Byte + len(inside) - len(strings.TrimLeft(inside, " \t"))
		end := max(lead, opening.End.Byte+len(strings.TrimRight(inside, " \t")))
		if lead < closing.Start.Byte {
			edits = append(edits, model.Edit{File: b.file, Start: opening.End.Byte, End: lead, Text: "\n" + indent})
		}
		text := "\n" + render(indent, b.indentStep(), added...) + outer
		return append(edits, model.Edit{File: b.file, Start: end, End: closing.Start.Byte, Text: text}), nil
	}
	// The empty line keeps the alignment of what is there from mattering to terraform fmt.
	text := "\n" + render(indent, b.indentStep(), added...)
	return append(edits, b.file.Insert(b.file.LineStart(closing.Start.Byte), text)), nil
}

func render(indent, step string, settings ...model.Setting) string {
	var out strings.Builder
	width := 0
	for _, s := range settings {
		if s.Inner == nil {
			width = max(width, len(s.Name))
		}
	}
	for at, s := range settings {
		if s.Inner == nil {
			fmt.Fprintf(&out, "%s%-*s = %s\n", indent, width, s.Name, s.Literal)
			continue
		}
		if at > 0 {
			out.WriteString("\n")
		}
		fmt.Fprintf(&out, "%s%s {\n%s%[1]s}\n", indent, s.Name, render(indent+step, step, s.Inner...))
	}
	return out.String()
}
