package terraform

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// Reader reads modules. It runs nothing, and fetches nothing.
type Reader struct {
	// List returns a folder's files with some endings, in order of name.
	List    func(dir string, endings ...string) []*model.File
	Problem func(*model.File, error)
	// Vars are from --var, and VarFiles from --var-file. They are for every root module.
	Vars     map[string]string
	VarFiles []*model.File

	folders map[string]*folder
	modules int
	// offByDefault are the variables whose defaults have turned a block off. assuming turns those blocks on.
	offByDefault []string
	assuming     bool
}

// folder is a module's source.
type folder struct {
	dir string
	// blocks are by their type and labels, such as "variable name", and ordered the resources and module calls.
	blocks  map[string]placed
	ordered []placed
	locals  map[string]hcl.Expression
}

type placed struct {
	*hclsyntax.Block
	file *model.File
}

// maxNesting is far above what people write. hcl's parser recurses with no limit of its own.
const maxNesting = 200

func parse(file *model.File) (*hclsyntax.Body, error) {
	depth := 0
	for _, char := range file.Text {
		switch char {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
		if depth > maxNesting {
			return nil, fmt.Errorf("it is nested more than %d deep", maxNesting)
		}
	}
	text := bytes.Clone(file.Text)
	for rounds := 0; ; rounds++ {
		parsed, problems := hclsyntax.ParseConfig(text, filepath.Base(file.Path), hcl.InitialPos)
		if !problems.HasErrors() {
			return parsed.Body.(*hclsyntax.Body), nil
		}
		if rounds == maxCommaRounds || !blankCommas(text, problems) {
			return nil, problems
		}
	}
}

// maxCommaRounds bounds the work on one file. The parser reports one stray comma for each block at a time.
const maxCommaRounds = 200

// blankCommas takes out the commas that a parser has stumbled on, and says whether there were any.
// Terraform up to 0.11 allowed one after each argument.
func blankCommas(text []byte, problems hcl.Diagnostics) (blanked bool) {
	for _, problem := range problems {
		if at := problem.Subject; at != nil && at.Start.Byte < len(text) && text[at.Start.Byte] == ',' {
			text[at.Start.Byte], blanked = ' ', true
		}
	}
	return blanked
}

func (r *Reader) folder(dir string) *folder {
	if known := r.folders[dir]; known != nil {
		return known
	}
	f := &folder{dir: dir, blocks: map[string]placed{}, locals: map[string]hcl.Expression{}}
	r.folders[dir] = f
	for _, file := range r.List(dir, ".tf", ".tofu") {
		body, err := parse(file)
		if err != nil {
			r.Problem(file, err)
			continue
		}
		for _, b := range body.Blocks {
			f.blocks[strings.Join(append([]string{b.Type}, b.Labels...), " ")] = placed{b, file}
			isResource := b.Type == "resource" && len(b.Labels) == 2 && wanted(b.Labels[0])
			isCall := b.Type == "module" && len(b.Labels) == 1
			if isResource || isCall {
				f.ordered = append(f.ordered, placed{b, file})
			}
			for name, attribute := range b.Body.Attributes {
				if b.Type == "locals" {
					f.locals[name] = attribute.Expr
				}
			}
		}
	}
	return f
}

// source returns that of a module call, and its folder if it is local.
func (f *folder) source(call placed) (source, dir string) {
	if attribute := call.Body.Attributes["source"]; attribute != nil {
		value, problems := attribute.Expr.Value(nil)
		if !problems.HasErrors() && value.Type() == cty.String && !value.IsNull() {
			source = value.AsString()
		}
	}
	if strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") {
		dir = filepath.Join(f.dir, source)
	}
	return source, dir
}

var moduleCall = regexp.MustCompile(`\bmodule\s+"?\w`)

// Read takes each of some folders that no other of them calls for a root module.
func (r *Reader) Read(dirs []string) (found []model.Balancer) {
	r.folders = map[string]*folder{}
	roots := map[string]bool{}
	for _, dir := range dirs {
		if slices.ContainsFunc(r.List(dir, ".tf", ".tofu"), func(file *model.File) bool {
			return Mentions(file.Text) || bytes.Contains(file.Text, []byte("module")) && moduleCall.Match(file.Text)
		}) {
			roots[dir] = true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(roots)) {
		for _, call := range r.folder(dir).ordered {
			if _, called := r.folder(dir).source(call); call.Type == "module" && called != dir {
				delete(roots, called)
			}
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(roots)) {
		found = append(found, r.readRoot(dir)...)
	}
	return found
}

// rootValues follow Terraform's order, in which the later wins.
func (r *Reader) rootValues(f *folder) map[string]cty.Value {
	values := map[string]cty.Value{}
	own := slices.DeleteFunc(r.List(f.dir, ".tfvars", ".tfvars.json"), func(file *model.File) bool {
		return !strings.HasPrefix(filepath.Base(file.Path), "terraform.tfvars")
	})
	for _, file := range slices.Concat(own, r.List(f.dir, ".auto.tfvars", ".auto.tfvars.json"), r.VarFiles) {
		read, err := ReadVars(file)
		maps.Copy(values, read)
		if err != nil {
			r.Problem(file, err)
		}
	}
	for name, text := range r.Vars {
		values[name] = cty.StringVal(text)
		if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
			continue
		}
		if expression, problems := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos); !problems.HasErrors() {
			values[name], _ = expression.Value(nil)
		}
	}
	return values
}

// ReadVars reads a tfvars file.
func ReadVars(file *model.File) (map[string]cty.Value, error) {
	var body hcl.Body
	if strings.HasSuffix(file.Path, ".json") {
		parsed, problems := hcljson.Parse(file.Text, filepath.Base(file.Path))
		if problems.HasErrors() {
			return nil, problems
		}
		body = parsed.Body
	} else if parsed, err := parse(file); err == nil {
		body = parsed
	} else {
		return nil, err
	}
	attributes, problems := body.JustAttributes()
	if problems.HasErrors() {
		return nil, problems
	}
	values := map[string]cty.Value{}
	for name, attribute := range attributes {
		value, problems := attribute.Expr.Value(nil)
		if problems.HasErrors() {
			value = cty.DynamicVal
		}
		values[name] = value
	}
	return values, nil
}
