package lbcheck

import (
	"bytes"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// closedDistributions refuse anonymous requests, so that a check of /readyz gets 401.
var closedDistributions = []string{"talos", "k3s", "rke2", "typhoon", "k0s", "kops"}

const codesWith401 = `\W+[\d,"' /-]*401`

// Each pattern begins with plain text, so that regexp can skip ahead to it. A JSON file may have hundreds of MiB.
var (
	anonymousOff = regexp.MustCompile(`anonymous[-_]?auth\W{1,12}(value\W{1,4})?false`)
	expects401   = []*regexp.Regexp{
		regexp.MustCompile(`expect\s+r?status` + codesWith401),
		regexp.MustCompile(`matcher` + codesWith401),
		regexp.MustCompile(`httpcode` + codesWith401),
		regexp.MustCompile(`_codes` + codesWith401),
	}
)

// closedSign says how a file shows that /readyz answers 401. It is empty if it does not. Prose may only be comparing.
func closedSign(file *model.File) string {
	if isProse(file.Path) && len(readersOf(file)) == 0 {
		return ""
	}
	names := bytes.ToLower([]byte(filepath.Base(filepath.Dir(file.Path)) + " " + filepath.Base(file.Path)))
	text := bytes.ToLower(file.Text)
	for _, name := range closedDistributions {
		if hasWordStarting(names, name) || hasWordStarting(text, name) {
			return "shows " + name
		}
	}
	switch {
	case anonymousOff.Match(text):
		return "turns anonymous requests off"
	case slices.ContainsFunc(expects401, func(pattern *regexp.Regexp) bool { return pattern.Match(text) }):
		return "has a check that expects 401"
	}
	return ""
}

// hasWordStarting is false where the prefix stands only inside other words, or inside base64.
func hasWordStarting(text []byte, prefix string) bool {
	const wordBytes = "abcdefghijklmnopqrstuvwxyz0123456789+"
	for from := 0; ; from++ {
		at := bytes.Index(text[from:], []byte(prefix))
		if at < 0 {
			return false
		}
		from += at
		if from == 0 || strings.IndexByte(wordBytes, text[from-1]) < 0 {
			return true
		}
	}
}

func isProse(path string) bool { return hasEnding(path, ".md", ".rst", ".adoc", ".sum", ".lock") }

// closedBy returns the file which shows that a balancer's API servers answer 401, and how. A repository may describe
// several clusters, so each file speaks only for the balancers that are nearest to it.
func (s *Scan) closedBy(b model.Balancer, all []model.Balancer) (path, sign string) {
	signs := maps.Clone(s.closed)
	// A lone file's neighbours have not been sifted.
	for _, file := range s.list(filepath.Dir(b.File.Path), ".tf", ".yml", ".yaml", ".sh") {
		if sign := closedSign(file); sign != "" {
			signs[file.Path] = sign
		}
	}
	// With only one file of balancers, every sign must be about that file's cluster.
	alone := !slices.ContainsFunc(all, func(other model.Balancer) bool {
		return other.FrontsAPI() && other.File.Path != b.File.Path
	})
	for _, path := range slices.Sorted(maps.Keys(signs)) {
		own := nearness(path, b)
		nearer := func(other model.Balancer) bool { return other.FrontsAPI() && nearness(path, other) > own }
		if (own > 0 || alone) && !slices.ContainsFunc(all, nearer) {
			return path, signs[path]
		}
	}
	return "", ""
}

// nearness is 0 for a file that belongs to another project than a balancer, and otherwise higher the closer it is.
func nearness(path string, b model.Balancer) int {
	const sameFile, sameFolder = 1 << 20, 1 << 10
	folder := filepath.Dir(path)
	// The files of one Terraform folder are one module.
	if path == b.File.Path && !isModule(path) {
		return sameFile
	}
	best := 0
	for _, own := range []string{filepath.Dir(b.File.Path), b.Root} {
		switch {
		case own == "":
		case own == folder:
			return sameFolder
		case contains(own, folder) || contains(folder, own) || contains(projectOf(own), folder):
			best = max(best, 1+sharedFolders(own, folder))
		}
	}
	return best
}

// projectOf returns the folder of the playbook or chart that a folder of roles or templates belongs to.
func projectOf(folder string) string {
	parts := strings.Split(filepath.ToSlash(folder), "/")
	for _, inner := range []string{"roles", "templates", "files"} {
		if at := slices.Index(parts, inner); at >= 0 {
			return filepath.Clean(strings.Join(parts[:at], "/"))
		}
	}
	return folder
}

func contains(outer, inner string) bool {
	relative, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(relative)
}

func sharedFolders(a, b string) (shared int) {
	one, other := strings.Split(filepath.ToSlash(a), "/"), strings.Split(filepath.ToSlash(b), "/")
	for shared < min(len(one), len(other)) && one[shared] == other[shared] {
		shared++
	}
	return shared
}
