package lbcheck

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var (
	notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]+`)
	fileName        = regexp.MustCompile(`[\w.-]+\.\w+`)
)

// script finds the script that a configuration names, or the template that it is made from. It is nil if there is none.
func (s *Scan) script(from, name string) *model.File {
	nearby := s.nearby(from)
	named := func(fits func(base string) bool) string {
		if at := slices.IndexFunc(nearby, func(path string) bool { return fits(filepath.Base(path)) }); at >= 0 {
			return nearby[at]
		}
		return ""
	}
	path := named(func(base string) bool {
		return base == name || strings.TrimSuffix(base, filepath.Ext(base)) == name
	})
	if path == "" {
		sources := s.sourcesOf(name, nearby)
		plain := func(text string) string { return notAlphanumeric.ReplaceAllString(text, "_") }
		path = cmp.Or(named(func(base string) bool { return slices.Contains(sources, base) }),
			named(func(base string) bool { return strings.Contains(plain(base), plain(name)) }))
	}
	if path == "" {
		return nil
	}
	return s.get(path)
}

// nearby lists the files within three folders of one, the nearest first.
func (s *Scan) nearby(from string) []string {
	distance := func(path string) int {
		relative, _ := filepath.Rel(filepath.Dir(from), path)
		return strings.Count(relative, string(filepath.Separator))
	}
	siblings, _ := filepath.Glob(filepath.Join(filepath.Dir(from), "*"))
	paths := slices.DeleteFunc(append(siblings, s.paths...), func(path string) bool {
		return path == from || distance(path) > 3
	})
	slices.SortStableFunc(paths, func(a, b string) int { return distance(a) - distance(b) })
	return paths
}

// sourcesOf lists the files that an Ansible task or a Terraform resource names on the line beside an installed name.
func (s *Scan) sourcesOf(name string, nearby []string) (sources []string) {
	for _, path := range nearby {
		if !hasEnding(path, ".tf", ".yml", ".yaml") || s.get(path) == nil {
			continue
		}
		lines := bytes.Split(s.get(path).Text, []byte("\n"))
		for at, line := range lines {
			if !bytes.Contains(line, []byte(name)) {
				continue
			}
			around := bytes.Join(lines[max(at-1, 0):min(at+2, len(lines))], []byte(" "))
			for _, other := range fileName.FindAll(around, -1) {
				if !bytes.Contains(other, []byte(".conf")) {
					sources = append(sources, string(other))
				}
			}
		}
	}
	return sources
}
