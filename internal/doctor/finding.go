// Package doctor names the causes of what is wrong in a cluster. Its checks do no I/O.
package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/garboard/garboard/api/v1alpha1"
)

// Severity is how much a finding matters.
type Severity string

// The severities, the worst first.
const (
	Critical Severity = "critical"
	Warning  Severity = "warning"
	Info     Severity = "info"
)

// Severities lists them, the worst first.
var Severities = []Severity{Critical, Warning, Info}

// AtLeast is false for a threshold that is no severity.
func (s Severity) AtLeast(threshold Severity) bool {
	return slices.Index(Severities, s) <= slices.Index(Severities, threshold)
}

type ref = v1alpha1.ObjectRef

// Finding is one cause.
type Finding struct {
	// ID is what a file of accepted findings calls it.
	ID       string   `json:"id"`
	Check    string   `json:"check"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	// A finding has either a subject, or a file and a line.
	Subject  *v1alpha1.ObjectRef  `json:"subject,omitempty"`
	File     string               `json:"file,omitempty"`
	Line     int                  `json:"line,omitempty"`
	Evidence []string             `json:"evidence"`
	Remedy   string               `json:"remedy"`
	Affected []v1alpha1.ObjectRef `json:"affected"`

	// Chain is the way from the cause to its symptoms, a step at a time.
	Chain [][]string `json:"-"`
	// Origin is the file of a dump that has the subject.
	Origin string `json:"-"`

	affected map[ref]bool
	// part tells the findings of one file apart.
	part string
}

// Where is its subject, or its file and line.
func (f *Finding) Where() string {
	if f.Subject != nil {
		return f.Subject.String()
	}
	return fmt.Sprintf("%s:%d", f.File, f.Line)
}

func (f *Finding) identify() {
	if f.Subject == nil {
		f.ID = f.Check + ":" + f.File + ":" + f.part
		return
	}
	f.ID = f.Check + ":" + strings.Replace(f.Subject.String(), " ", "/", 1)
}

func (f *Finding) affects(objects ...ref) {
	for _, object := range objects {
		if !f.affected[object] && (f.Subject == nil || object != *f.Subject) {
			f.affected[object], f.Affected = true, append(f.Affected, object)
		}
	}
}

// leadsTo adds to a step of the chain, of which the subject is step 0.
func (f *Finding) leadsTo(step int, what string) {
	for len(f.Chain) <= step {
		f.Chain = append(f.Chain, nil)
	}
	if !slices.Contains(f.Chain[step], what) {
		f.Chain[step] = append(f.Chain[step], what)
	}
}

// then adds a last step to the chain.
func (f *Finding) then(what string) { f.leadsTo(len(f.Chain), what) }

func (f *Finding) atLeast(severity Severity) {
	if !f.Severity.AtLeast(severity) {
		f.Severity = severity
	}
}

// Skipped is a check that lacked its data, for all of the cluster or part of it.
type Skipped struct {
	Check string `json:"check"`
	Why   string `json:"why"`
}
