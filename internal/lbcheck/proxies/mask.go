// Package proxies reads the configurations of HAProxy, nginx and keepalived, also as templates or inside other files.
package proxies

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// Vars looks up a template's variable.
type Vars func(name string) (string, bool)

// filler keeps a masked text as long as its source, so that an offset holds for both.
const filler = "\x01"

var (
	tags = regexp.MustCompile(`(?s)\{#.*?#\}|\{%.*?%\}|%\{[^{}]*\}|\{\{.*?\}\}|<%.*?%>|\$\{[^{}]*\}|\$[A-Za-z_]\w+`)
	// The words of Jinja, Go, ERB and Terraform that open, divide and close a block.
	keyword = regexp.MustCompile(
		`^(else ?if|els?if|if|else|endif|endfor|end|for|range|with|set|define|block|endblock|raw|endraw)\b\s*(.*)`)
	fallback   = regexp.MustCompile(`(?:\|\s*d(?:efault)?\s*\(?\s*|:-|:=)['"]?([\w./]+)`)
	identifier = regexp.MustCompile(`^\.?([A-Za-z_][\w.]*)\s*(?:$|\||:[-=])`)
	assigned   = regexp.MustCompile(`(?m)^\s*(?:export |readonly |local )?([A-Za-z_]\w*)=["']?([\w./:-]+)["']?\s*$`)
	notWord    = regexp.MustCompile(`\W+`)
)

type branch struct {
	// taken means that one of its branches so far holds, and open that the text at hand is in force.
	taken, open bool
}

// Mask resolves a template as far as its variables allow, and blanks what is switched off. A condition
// that cannot be resolved is taken to be assumed. It says whether there was one.
func Mask(text []byte, vars Vars, assumed bool) (masked []byte, guessed bool) {
	masked, own := bytes.Clone(text), map[string]string{}
	for _, match := range assigned.FindAllSubmatch(text, -1) {
		own[string(match[1])] = string(match[2])
	}
	lookUp := func(name string) (string, bool) {
		if value, has := own[name]; has {
			return value, true
		}
		return vars(name)
	}
	stack, last := []branch{{open: true}}, 0
	decide := func(condition string) bool {
		holds, known := evaluate(condition, lookUp)
		guessed = guessed || !known
		return holds && known || assumed && !known
	}
	for _, at := range tags.FindAllIndex(text, -1) {
		top, tag := &stack[len(stack)-1], string(text[at[0]:at[1]])
		if !top.open {
			blank(masked[last:at[0]])
		}
		last = at[1]
		inside := strings.TrimSpace(strings.Trim(tag, "{}%<>$-~=+"))
		word := keyword.FindStringSubmatch(inside)
		blank(masked[at[0]:at[1]])
		if tag[0] == '$' || word == nil {
			comment := strings.HasPrefix(tag, "{#") || strings.HasPrefix(inside, "/*")
			if top.open && !comment && !strings.HasPrefix(tag, "{%") {
				substitute(masked[at[0]:at[1]], inside, lookUp)
			}
			continue
		}
		switch name := word[1]; {
		case name == "if":
			holds := decide(word[2])
			stack = append(stack, branch{holds || !top.open, holds && top.open})
		case name == "for" || name == "range" || name == "with" || name == "define":
			stack = append(stack, branch{true, top.open})
		case len(stack) == 1:
		case strings.HasPrefix(name, "el"):
			top.open = !top.taken && (name == "else" || decide(word[2]))
			top.taken = top.taken || top.open
		case name == "end" || name == "endif" || name == "endfor":
			stack = stack[:len(stack)-1]
		}
	}
	return masked, guessed
}

func blank(text []byte) {
	for at, char := range text {
		if char != '\n' && char != '\r' {
			text[at] = ' '
		}
	}
}

func resolve(expression string, vars Vars) (string, bool) {
	if name := identifier.FindStringSubmatch(expression); name != nil {
		if value, has := vars(name[1]); has {
			return value, true
		}
		otherwise := fallback.FindStringSubmatch(expression)
		if otherwise == nil {
			return "", false
		}
		// Only a literal counts as a default, and not the name of another variable.
		if strings.ContainsAny(otherwise[0], `'"0123456789`) || model.Value(otherwise[1]).Is("true", "false") {
			return otherwise[1], true
		}
	}
	return "", false
}

// substitute leaves the words of an expression that does not resolve, since they may tell what it is.
func substitute(into []byte, expression string, vars Vars) {
	value, known := resolve(expression, vars)
	if !known || len(value) > len(into) || strings.ContainsAny(value, "{\n") {
		value = model.Unresolved + notWord.ReplaceAllString(expression, "_")
	}
	copy(into, value+strings.Repeat(filler, len(into)))
}

var (
	definedTest = regexp.MustCompile(`^([\w.]+) is (not |un)?defined$`)
	comparison  = regexp.MustCompile(`^(.+?)\s*([=!]=)\s*['"]?([^'"]*)['"]?$`)
)

// evaluate knows and, or, not, tests of a variable, and its comparison with a constant.
func evaluate(condition string, vars Vars) (holds, known bool) {
	condition = strings.TrimSpace(condition)
	for _, joint := range []string{" or ", " and "} {
		if left, right, joined := strings.Cut(condition, joint); joined && !strings.Contains(condition, "(") {
			a, aKnown := evaluate(left, vars)
			b, bKnown := evaluate(right, vars)
			if deciding := joint == " or "; aKnown && a == deciding || bKnown && b == deciding {
				return deciding, true
			}
			return a, aKnown && bKnown
		}
	}
	if rest, negated := strings.CutPrefix(condition, "not "); negated {
		holds, known = evaluate(rest, vars)
		return !holds, known
	}
	if test := definedTest.FindStringSubmatch(condition); test != nil {
		_, has := vars(test[1])
		return has == (test[2] == ""), true
	}
	if parts := comparison.FindStringSubmatch(condition); parts != nil {
		value, known := resolve(parts[1], vars)
		return strings.EqualFold(value, parts[3]) == (parts[2] == "=="), known
	}
	value, known := resolve(condition, vars)
	return !model.Value(value).Is("", "false", "no", "0", "off"), known && !strings.Contains(value, "{")
}

// Templated reads a text both ways where a condition cannot be resolved,
// and doubts each balancer whose verdict depends on that.
func Templated(file *model.File, vars Vars, read func(masked []byte) []model.Balancer) []model.Balancer {
	masked, guessed := Mask(file.Text, vars, true)
	found := read(masked)
	if !guessed {
		return found
	}
	masked, _ = Mask(file.Text, vars, false)
	for _, other := range read(masked) {
		at := slices.IndexFunc(found, func(b model.Balancer) bool {
			return b.File == other.File && b.Offset == other.Offset
		})
		if at < 0 {
			found = append(found, other)
			continue
		}
		one, _ := found[at].Judge()
		if another, _ := other.Judge(); one != another {
			found[at].Doubt = "its check depends on a condition of the template that cannot be resolved"
		}
	}
	return found
}

// word is one of a masked text, with where it is.
type word struct {
	model.Value
	start, end int
}

// wordsOf splits some of a text at white space, up to a comment.
func wordsOf(masked []byte, start, end int) (words []word) {
	for _, at := range nonSpace.FindAllIndex(masked[start:end], -1) {
		text := string(masked[start+at[0] : start+at[1]])
		if text[0] == '#' {
			break
		}
		text = strings.Trim(strings.ReplaceAll(text, filler, ""), `"'`)
		words = append(words, word{model.Value(text), start + at[0], start + at[1]})
	}
	return words
}

var nonSpace = regexp.MustCompile(`\S+`)

// portOf is what follows the last colon of an address.
func portOf(address model.Value) model.Value {
	if at := strings.LastIndex(string(address), ":"); at >= 0 {
		return address[at+1:]
	} else if address.Number() > 0 || !address.Known() {
		return address
	}
	return ""
}

func (w word) replaced(file *model.File, text string) model.Edit {
	return model.Edit{File: file, Start: w.start, End: w.end, Text: text}
}
