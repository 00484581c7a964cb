package terraform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// IsPlan says whether a text looks like the output of terraform show -json.
func IsPlan(text []byte) bool {
	return bytes.Contains(text, []byte(`"format_version"`)) && bytes.Contains(text, []byte(`"planned_values"`))
}

type plannedModule struct {
	Resources []struct {
		Address, Type, Mode string
		Values              map[string]json.RawMessage
	}
	Children []plannedModule `json:"child_modules"`
}

type configuredModule struct {
	Resources []struct {
		Address     string
		Expressions map[string]json.RawMessage
	}
	Calls map[string]struct{ Module configuredModule } `json:"module_calls"`
}

var instanceKey = regexp.MustCompile(`\[[^\]]*\]`)

// ReadPlan has every module's values. Links are mostly not known before an apply, so they come from its configuration.
func ReadPlan(file *model.File) ([]model.Balancer, error) {
	var plan struct {
		Planned struct {
			Root plannedModule `json:"root_module"`
		} `json:"planned_values"`
		Changes []struct {
			Address string
			Change  struct {
				Unknown map[string]json.RawMessage `json:"after_unknown"`
			}
		} `json:"resource_changes"`
		Configuration struct {
			Root configuredModule `json:"root_module"`
		}
	}
	if err := json.Unmarshal(file.Text, &plan); err != nil {
		return nil, err
	}
	expressions, unknown := map[string]map[string]json.RawMessage{}, map[string]map[string]json.RawMessage{}
	var configure func(string, configuredModule)
	configure = func(prefix string, m configuredModule) {
		for _, r := range m.Resources {
			expressions[prefix+r.Address] = r.Expressions
		}
		for name, call := range m.Calls {
			configure(prefix+"module."+name+".", call.Module)
		}
	}
	configure("", plan.Configuration.Root)
	for _, change := range plan.Changes {
		unknown[change.Address] = change.Change.Unknown
	}
	var all resources
	pending := []plannedModule{plan.Planned.Root}
	for len(pending) > 0 {
		next := pending[0]
		pending = append(pending[1:], next.Children...)
		for _, r := range next.Resources {
			if r.Mode != "data" && wanted(r.Type) {
				quoted, _ := json.Marshal(r.Address)
				b := newBlock(r.Type, r.Address, file, max(bytes.Index(file.Text, quoted), 0))
				prefix := r.Address[:max(strings.LastIndex(r.Address, r.Type+"."), 0)]
				configured := expressions[instanceKey.ReplaceAllString(r.Address, "")]
				b.fillPlanned(r.Values, unknown[r.Address], configured, prefix)
				all = append(all, b)
			}
		}
	}
	all.pairInstances()
	return all.balancers(), nil
}

func (b *block) fillPlanned(values, unknown, expressions map[string]json.RawMessage, prefix string) {
	for name, raw := range values {
		var inner, innerUnknown, innerExpressions []map[string]json.RawMessage
		if json.Unmarshal(raw, &inner) == nil {
			// Either may have another shape, and then says nothing of the blocks.
			_, _ = json.Unmarshal(unknown[name], &innerUnknown), json.Unmarshal(expressions[name], &innerExpressions)
			for at, one := range inner {
				filled := newBlock(name, b.address, b.file, b.offset)
				filled.fillPlanned(one, nth(innerUnknown, at), nth(innerExpressions, at), prefix)
				b.inner[name] = append(b.inner[name], filled)
			}
			continue
		}
		list := []json.RawMessage{raw}
		if bytes.HasPrefix(raw, []byte("[")) {
			_ = json.Unmarshal(raw, &list)
		}
		for _, element := range list {
			text := string(element)
			// A number does not unmarshal into a string, and so stays as it is written.
			_ = json.Unmarshal(element, &text)
			if text != "" && text != "null" {
				b.values[name] = append(b.values[name], model.Value(text))
			}
		}
	}
	for name, raw := range expressions {
		var expression struct{ References []string }
		if json.Unmarshal(raw, &expression) != nil {
			continue
		}
		// What the provider works out is its default. What an expression gives is not known yet.
		if bytes.Contains(unknown[name], []byte("true")) && len(b.values[name]) == 0 {
			b.values[name] = []model.Value{model.Value(model.Unresolved + fmt.Sprint(expression.References))}
		}
		for _, reference := range expression.References {
			b.links[name] = append(b.links[name], prefix+reference)
		}
	}
}

func nth(list []map[string]json.RawMessage, at int) map[string]json.RawMessage {
	if at < len(list) {
		return list[at]
	}
	return nil
}

// pairInstances narrows a link to a whole resource to its instance of the same key, where there is one.
func (all resources) pairInstances() {
	exists := map[string]bool{}
	for _, b := range all {
		exists[b.address] = true
	}
	for _, b := range all {
		key := b.address[max(strings.LastIndex(b.address, "["), 0):]
		for _, links := range b.links {
			for at, link := range links {
				if exists[link+key] {
					links[at] = link + key
				}
			}
		}
	}
}
