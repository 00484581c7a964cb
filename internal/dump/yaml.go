package dump

import (
	"bytes"
	"io"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

var (
	topKey = regexp.MustCompile(`^["']?(\w+)["']?:(?:[ \t]+(.*?))?\s*$`)
	anchor = regexp.MustCompile(`(?m)[:-] &[\w-]+\s*$`)
)

// splitYAML cuts lists into their items by indentation, so that they decode in parallel, events can be
// passed over unparsed, and damage to one costs no other.
func splitYAML(r io.Reader, into sink) error {
	text, err := readAll(r, maxHeld, "a YAML file")
	if _, overLimit := err.(limitError); overLimit { //nolint:errorlint // Only readAll's own leaves no text.
		return err
	}
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	for linesBefore := 0; len(text) > 0; {
		outline := yamlOutline{linesBefore: linesBefore}
		length := outline.scan(text)
		linesBefore, text = linesBefore+bytes.Count(text[:length], []byte("\n")), text[length:]
		if len(outline.keys) > 0 {
			outline.emit(into, err != nil && len(text) == 0)
		}
	}
	return err
}

// yamlOutline is one document's top level.
type yamlOutline struct {
	text    []byte
	keys    map[string]string
	entries []*item

	linesBefore int
}

// scan returns the length of the first document.
// One ends at ---, or where a key comes again, as when files are joined with cat.
func (o *yamlOutline) scan(text []byte) int {
	o.keys = map[string]string{}
	offset, entryAt, dash := 0, -1, ""
	inItems, lines, entryLine := false, o.linesBefore, 0
	endEntry := func() {
		if entryAt >= 0 {
			entry := &item{text: text[entryAt:offset], format: yamlEntry, linesBefore: entryLine}
			o.entries, entryAt = append(o.entries, entry), -1
		}
	}
	defer func() { endEntry(); o.text = text[:offset] }()
	for line := range bytes.Lines(text) {
		switch trimmed := bytes.TrimLeft(line, " "); {
		case bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("...")):
			return offset + len(line)
		case inItems && bytes.HasPrefix(trimmed, []byte("- ")) && (dash == "" || bytes.HasPrefix(line, []byte(dash))):
			endEntry()
			entryAt, entryLine, dash = offset, lines, string(line[:len(line)-len(trimmed)+2])
		case len(trimmed) == len(line):
			if key := topKey.FindSubmatch(line); key != nil {
				if _, again := o.keys[string(key[1])]; again {
					return offset
				}
				endEntry()
				value, _, _ := strings.Cut(string(key[2]), "#")
				o.keys[string(key[1])], inItems = strings.Trim(value, `"' `), string(key[1]) == "items"
			}
		}
		offset, lines = offset+len(line), lines+1
	}
	return offset
}

func (o *yamlOutline) emit(into sink, cut bool) {
	inline, isList := o.keys["items"]
	// An item that refers to another's anchor, or a list in flow style, can only be parsed whole.
	inFlow := len(o.entries) == 0 && inline != "" && inline != "[]" && inline != "null"
	if isList && (inFlow || bytes.Contains(o.text, []byte(" *")) && anchor.Match(o.text)) {
		if converted, err := yaml.YAMLToJSON(o.text); err == nil && splitJSON(bytes.NewReader(converted), into) == nil {
			return
		}
	}
	d := into.begin()
	// A list's kind comes after its items, so one without has lost its end.
	d.APIVersion, d.Kind, d.isList = o.keys["apiVersion"], o.keys["kind"], isList
	d.broken = cut || isList && d.Kind == "" && d.APIVersion != ""
	if !isList {
		into.add(d, &item{text: o.text, format: yamlText, linesBefore: o.linesBefore})
	}
	for _, entry := range o.entries {
		into.add(d, entry)
	}
}

// entryField finds a field of a list's entry without parsing it, where it has a line of its own.
func entryField(entry []byte, name string) string {
	depth := bytes.IndexByte(entry, '-') + 2
	_, rest, found := bytes.Cut(entry, []byte("\n"+strings.Repeat(" ", depth)+name+": "))
	if !found {
		rest, found = bytes.CutPrefix(entry[depth:], []byte(name+": "))
	}
	if value, _, _ := bytes.Cut(rest, []byte("\n")); found {
		value, _, _ = bytes.Cut(value, []byte("#"))
		return strings.Trim(string(value), "\"' \t\r")
	}
	return ""
}
