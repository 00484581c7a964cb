package dump_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/internal/dump"
)

// Each command of the transcript names a file of testdata. Its input is the right answer, which is model-labelled,
// and which -rewrite cannot change:
//
//	cause ID      a finding at warning or above; there must be no other
//	symptom NAME  an object that the last cause affects
//	says TEXT     a part of the report or of the error
//	never TEXT    no part of it
func TestIncidentsGetTheirRightAnswers(t *testing.T) {
	datadriven.RunTest(t, "testdata/incidents.txt", func(t *testing.T, d *datadriven.TestData) string {
		findings, text := examineFile(t, filepath.Join("testdata", d.CmdArgs[0].Key))
		var cause *doctor.Finding
		for line := range strings.Lines(d.Input) {
			verb, want, _ := strings.Cut(strings.TrimSpace(line), " ")
			holds := strings.Contains(text, want) == (verb == "says")
			switch verb {
			case "cause":
				cause, holds = findings[want], findings[want] != nil
				delete(findings, want)
			case "symptom":
				holds = cause != nil && strings.Contains(fmt.Sprint(cause.Affected), want)
			}
			if !holds {
				t.Errorf("%s: want %s %s, in:\n%s", d.Pos, verb, want, text)
			}
		}
		for id := range findings {
			t.Errorf("%s: %s is no cause, in:\n%s", d.Pos, id, text)
		}
		return text
	})
}

// examineFile returns the findings at warning or above by their IDs, and all that doctor says.
func examineFile(t *testing.T, path string) (map[string]*doctor.Finding, string) {
	source, err := dump.Load(t.Context(), []string{path}, nil)
	lines := slices.Clone(source.Problems)
	if errors.Is(err, dump.ErrNothing) {
		return nil, strings.Join(append(lines, err.Error()), "\n")
	}
	report, findings := must(doctor.Examine(must(source, err), doctor.Options{})), map[string]*doctor.Finding{}
	lines = append(lines, "lacks "+strings.Join(report.Source.Missing, " "))
	for _, f := range report.Findings {
		if f.Severity.AtLeast(doctor.Warning) {
			findings[f.ID] = f
		}
		lines = append(lines, fmt.Sprint(f.Severity, " ", f.ID), "  "+f.Summary)
		for _, evidence := range f.Evidence {
			lines = append(lines, "  - "+evidence)
		}
		lines = append(lines, "  "+f.Remedy)
	}
	return findings, strings.Join(lines, "\n")
}
