package lbcheck

import (
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/garboard/garboard/internal/lbcheck/proxies"
)

// Ansible's files of variables, from a role or a playbook, those that win first.
var variableFiles = []string{
	"vars/main", "group_vars/all", "group_vars/all/main", "group_vars/all/all", "defaults/main",
}

// varsFor gives a template --var, and then Ansible's variables from the folders above it.
func (s *Scan) varsFor(path string) proxies.Vars {
	var found map[string]string
	return func(name string) (string, bool) {
		if value, has := s.Vars[name]; has {
			return value, true
		}
		if found == nil {
			found = s.ansibleVars(path)
		}
		value, has := found[name]
		for hops := 0; has && strings.HasPrefix(value, "{{") && hops < 5; hops++ {
			other, known := found[strings.Trim(value, "{} ")]
			if !known {
				break
			}
			value = other
		}
		return value, has
	}
}

func (s *Scan) ansibleVars(path string) map[string]string {
	found := map[string]string{}
	for _, name := range variableFiles {
		for up := range 4 {
			for _, ending := range []string{".yml", ".yaml"} {
				candidate := filepath.Join(filepath.Dir(path), strings.Repeat("../", up), name+ending)
				var document yaml.Node
				if _, err := os.Stat(candidate); err != nil || s.get(candidate) == nil {
					continue
				}
				if err := yaml.Unmarshal(s.get(candidate).Text, &document); err != nil {
					s.problem(candidate, err)
				} else if len(document.Content) > 0 {
					flatten("", document.Content[0], found)
				}
			}
		}
	}
	return found
}

func flatten(prefix string, mapping *yaml.Node, into map[string]string) {
	for at := 0; mapping.Kind == yaml.MappingNode && at+1 < len(mapping.Content); at += 2 {
		name, value := prefix+mapping.Content[at].Value, mapping.Content[at+1]
		if _, earlier := into[name]; !earlier {
			into[name] = value.Value
			if len(value.Content) > 0 {
				into[name] = "{}"
			}
		}
		flatten(name+".", value, into)
	}
}

// nearest finds a script, or its template, by its name.
func (s *Scan) nearest(from, name string) (best string) {
	distance := func(path string) int {
		relative, _ := filepath.Rel(filepath.Dir(from), path)
		return strings.Count(relative, string(filepath.Separator))
	}
	siblings, _ := filepath.Glob(filepath.Join(filepath.Dir(from), "*"))
	for _, path := range append(siblings, s.paths...) {
		base := filepath.Base(path)
		if base != name && strings.TrimSuffix(base, filepath.Ext(base)) != name {
			continue
		}
		if distance(path) <= 3 && (best == "" || distance(path) < distance(best)) {
			best = path
		}
	}
	return best
}
