package lbcheck

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

// checkVars refuses a variable that no file has, since a mistyped name would change nothing and say nothing.
func (s *Scan) checkVars() error {
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		used, found := regexp.MustCompile(`(?i)(^|\W)`+regexp.QuoteMeta(strings.ToValidUTF8(name, ""))+`($|\W)`), false
		for _, file := range s.read {
			found = found || used.Match(file.Text)
		}
		if !found {
			return fmt.Errorf("--var: no load balancer file has a variable named %q", name)
		}
	}
	return nil
}
