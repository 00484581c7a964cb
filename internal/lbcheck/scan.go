// Package lbcheck finds the load balancers in front of API servers in infrastructure files,
// judges their health checks and mends them.
package lbcheck

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/garboard/garboard/internal/lbcheck/model"
	"github.com/garboard/garboard/internal/lbcheck/proxies"
	"github.com/garboard/garboard/internal/lbcheck/templates"
	"github.com/garboard/garboard/internal/lbcheck/terraform"
)

// Options are what the files cannot say.
type Options struct {
	Vars              map[string]string
	VarFiles, Exclude []string
	// ReadyzOpen says that /readyz answers without credentials, whatever distribution the files show.
	ReadyzOpen bool
	// Stdin is what the path - holds.
	Stdin []byte
}

// Result is one load balancer in front of API servers.
type Result struct {
	model.Balancer
	Verdict model.Verdict
	Why     string
	// Ignored means that a comment accepts it.
	Ignored bool
	// Declined says why it cannot be mended in place, and the way out.
	Declined string
	edits    []model.Edit
}

// Notices is how long its check takes to mark a server down once it is mended, or 0 if that is not known.
func (r Result) Notices() time.Duration { return cmp.Or(r.Mended, r.Repair().After(r.Probe)) }

// Test is the command that shows whether the API servers would pass a check of /readyz.
func (r Result) Test() string {
	return fmt.Sprintf("curl -k https://API-SERVER:%d/readyz", cmp.Or(r.Port.Number(), 6443))
}

// Scan is one look at some files. Nothing in them is run.
type Scan struct {
	Options
	Results []Result
	// Others counts the load balancers in front of something else.
	Others int

	files
	paths []string
	// closed has the closedSign of each file that has one.
	closed map[string]string
}

// Problems are the files that could not be read.
func (s *Scan) Problems() []string { return slices.Sorted(slices.Values(s.problems)) }

// SlowestNotice is the longest that a check which passes takes to mark a server down.
func (s *Scan) SlowestNotice() (slowest time.Duration) {
	for _, r := range s.Results {
		if r.Verdict == model.OK {
			slowest = max(slowest, r.Probe.Notices())
		}
	}
	return slowest
}

// Read scans files and folders.
func Read(roots []string, options Options) (*Scan, error) {
	s := &Scan{
		Options: options,
		files:   files{read: map[string]*model.File{}, raw: map[string][]byte{}},
		closed:  map[string]string{},
	}
	for _, pattern := range options.Exclude {
		if !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("--exclude: %q is no pattern", pattern)
		}
	}
	for _, path := range options.VarFiles {
		if _, err := os.Stat(path); err != nil || s.get(path) == nil {
			return nil, fmt.Errorf("--var-file: cannot read %s", path)
		}
		if _, err := terraform.ReadVars(s.get(path)); err != nil {
			return nil, fmt.Errorf("--var-file: %w", err)
		}
	}
	onDisk := slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return root == "-" })
	s.paths = s.walk(onDisk, options.Exclude)
	var mu sync.Mutex
	s.sift(s.paths, func(file *model.File) bool {
		if sign := closedSign(file); sign != "" {
			mu.Lock()
			defer mu.Unlock()
			s.closed[file.Path] = sign
		}
		_, unread := unreadFormatOf(file)
		return isModule(file.Path) || len(readersOf(file)) > 0 || unread
	})
	if piped := decode("-", options.Stdin); piped != nil && len(options.Stdin) > 0 {
		s.keep(piped, options.Stdin)
		s.paths = append(s.paths, "-")
	}
	s.judge(s.balancers())
	return s, s.checkVars()
}

func isModule(path string) bool { return hasEnding(path, ".tf", ".tofu") }

type reader func(*Scan, *model.File) ([]model.Balancer, error)

var jsonStart = regexp.MustCompile(`^(\s|//.*|\{[%#].*[%#]\})*\{\s*["/]`)

// readersOf goes by content, since a configuration can be in a file of any name.
func readersOf(file *model.File) (readers []reader) {
	add := func(fits bool, read reader) {
		if fits {
			readers = append(readers, read)
		}
	}
	text, isJSON := file.Text, jsonStart.Match(file.Text[:min(len(file.Text), 4096)])
	declarative := isJSON || hasEnding(file.Path, ".yaml", ".yml", ".template", ".cfn") || file.Path == "-"
	add(isJSON && terraform.IsPlan(text), func(_ *Scan, f *model.File) ([]model.Balancer, error) {
		return terraform.ReadPlan(f)
	})
	if len(text) > maxFile || len(readers) > 0 {
		return readers
	}
	isBicep := hasEnding(file.Path, ".bicep")
	add(isBicep && templates.IsAzure(text), func(s *Scan, f *model.File) ([]model.Balancer, error) {
		return templates.ReadBicep(f, s.Vars)
	})
	add(isJSON && templates.IsAzure(text), func(s *Scan, f *model.File) ([]model.Balancer, error) {
		return templates.ReadARM(f, s.withoutJinja(f), s.Vars)
	})
	add(declarative && templates.IsCloudFormation(text), func(s *Scan, f *model.File) ([]model.Balancer, error) {
		return templates.ReadCloudFormation(f, s.withoutJinja(f), s.Vars)
	})
	add(proxies.IsHAProxy(text), func(s *Scan, f *model.File) ([]model.Balancer, error) {
		return proxies.ReadHAProxy(f, s.varsFor(f.Path)), nil
	})
	add(proxies.IsNginx(text), func(s *Scan, f *model.File) ([]model.Balancer, error) {
		return proxies.ReadNginx(f, s.varsFor(f.Path)), nil
	})
	add(proxies.IsKeepalived(text), func(s *Scan, f *model.File) ([]model.Balancer, error) {
		find := func(name string) *model.File { return s.script(f.Path, name) }
		return proxies.ReadKeepalived(f, s.varsFor(f.Path), find), nil
	})
	add(proxies.IsVirtualServer(text), func(s *Scan, f *model.File) ([]model.Balancer, error) {
		return proxies.ReadVirtualServers(f, s.varsFor(f.Path)), nil
	})
	add(proxies.HasCommands(text), func(s *Scan, f *model.File) ([]model.Balancer, error) {
		return proxies.ReadCommands(f, s.varsFor(f.Path)), nil
	})
	add(templates.IsEnvoy(text), func(s *Scan, f *model.File) ([]model.Balancer, error) {
		masked, _ := proxies.Mask(f.Text, s.varsFor(f.Path), true)
		return templates.ReadEnvoy(f, masked), nil
	})
	return readers
}

// withoutJinja leaves ${} alone, which is CloudFormation's own.
func (s *Scan) withoutJinja(file *model.File) []byte {
	if !bytes.Contains(file.Text, []byte("{{")) && !bytes.Contains(file.Text, []byte("{%")) {
		return file.Text
	}
	masked, _ := proxies.Mask(bytes.ReplaceAll(file.Text, []byte("$"), []byte("\x02")), s.varsFor(file.Path), true)
	return bytes.ReplaceAll(masked, []byte("\x02"), []byte("$"))
}

func (s *Scan) balancers() (found []model.Balancer) {
	modules := terraform.Reader{
		List:    s.list,
		Vars:    s.Vars,
		Problem: func(file *model.File, err error) { s.problem(file.Path, err) },
	}
	for _, path := range s.VarFiles {
		modules.VarFiles = append(modules.VarFiles, s.get(path))
	}
	var dirs []string
	for _, path := range s.paths {
		if isModule(path) || hasEnding(path, ".tfvars") {
			dirs = append(dirs, filepath.Dir(path))
		}
		if s.read[path] == nil {
			continue
		}
		for _, read := range readersOf(s.read[path]) {
			some, err := read(s, s.read[path])
			found = append(found, some...)
			if err != nil {
				s.problem(path, err)
			}
		}
	}
	found = append(found, modules.Read(slices.Compact(slices.Sorted(slices.Values(dirs))))...)
	return append(found, s.unread(found)...)
}

type place struct {
	file   *model.File
	offset int
}

// judge gives one result for each verdict of a place, however many instances are made from it.
func (s *Scan) judge(found []model.Balancer) {
	shared := map[place]bool{}
	for _, b := range found {
		shared[place{b.File, b.Offset}] = shared[place{b.File, b.Offset}] || !b.FrontsAPI()
	}
	s.Results, s.Others = nil, 0
	for _, b := range found {
		r := Result{Balancer: b, Ignored: ignored(b)}
		r.Verdict, r.Why = b.Judge()
		if !b.FrontsAPI() || !s.named(b.File) && excluded(s.Exclude, b.File.Path) {
			s.Others++
			continue
		}
		same := func(o Result) bool { return o.File == b.File && o.Offset == b.Offset && o.Verdict == r.Verdict }
		if slices.ContainsFunc(s.Results, same) {
			continue
		}
		if r.Verdict != model.OK && r.Verdict != model.Unknown {
			r.edits, r.Declined = s.plan(b, found, shared[place{b.File, b.Offset}])
		}
		r.Name = strings.ReplaceAll(r.Name, model.Unresolved, "")
		s.Results = append(s.Results, r)
	}
	slices.SortStableFunc(s.Results, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.File.Path, b.File.Path), a.Offset-b.Offset)
	})
}

// named says whether a file is among those that the user has given, and not only one that they refer to.
func (s *Scan) named(file *model.File) bool { return slices.Contains(s.paths, file.Path) }

var ignoreLine = regexp.MustCompile(`^\s*(#|//|/\*|\{#).*garboard:ignore`)

// ignored looks for the comment on the owner's line, and alone on the line above.
func ignored(b model.Balancer) bool {
	start := b.File.LineStart(b.Offset)
	own := b.File.Text[start:b.File.LineEnd(b.Offset)]
	above := b.File.Text[b.File.LineStart(max(start-1, 0)):start]
	return bytes.Contains(own, []byte("garboard:ignore")) || ignoreLine.Match(above)
}
