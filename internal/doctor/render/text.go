// Package render writes doctor's report for people and for CI systems.
package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/internal/plaintext"
)

// Paint colours a text for a severity, or leaves it as it is.
type Paint func(doctor.Severity, string) string

var countedKinds = []string{"node", "namespace", "pod", "deployment", "service", "job", "poddisruptionbudget", "ippool"}

// opening says what was read.
func opening(source doctor.Source) (lines []string) {
	what := "Read " + source.Kind
	if source.Version != "" {
		what += " of " + source.Version
	}
	if !source.Time.IsZero() {
		what += fmt.Sprintf(", at %s by %s", source.Time.Format(time.RFC3339), source.TimeFrom)
	}
	var counts []string
	for _, noun := range countedKinds {
		if number := source.Counts[noun+"s"]; number > 0 {
			counts = append(counts, plaintext.Count(number, noun))
		}
	}
	lines = append(lines, what)
	if len(counts) > 0 {
		lines = append(lines, "It has "+strings.Join(counts, ", "))
	}
	if b := source.Balancers; b != nil {
		found := plaintext.Count(b.Found, "load balancer")
		lines = append(lines, fmt.Sprintf("Found %s in front of API servers, of which %d passed", found, b.Passed))
	}
	if len(source.Missing) > 0 {
		lines = append(lines, "It lacks "+strings.Join(source.Missing, ", "))
	}
	const few = 10
	for _, problem := range source.Problems[:min(len(source.Problems), few)] {
		lines = append(lines, "Not read: "+problem)
	}
	if len(source.Problems) > few {
		lines = append(lines, fmt.Sprintf("Not read: %d more, which -o json lists", len(source.Problems)-few))
	}
	return lines
}

// verdict counts the findings.
func verdict(r *doctor.Report) string {
	bySeverity := map[doctor.Severity]int{}
	for _, f := range r.Findings {
		bySeverity[f.Severity]++
	}
	var counts []string
	for _, severity := range doctor.Severities {
		if number := bySeverity[severity]; number > 0 {
			counts = append(counts, fmt.Sprint(number, " ", severity))
		}
	}
	text := "No findings"
	var undecided []string
	for _, skipped := range r.Skipped {
		undecided = append(undecided, skipped.Check)
	}
	checks := plaintext.Count(len(slices.Compact(undecided)), "check")
	switch {
	case len(counts) > 0:
		text = plaintext.Count(len(r.Findings), "finding") + ": " + strings.Join(counts, ", ")
	case len(undecided) > 0:
		text = "Could not tell whether all is well: " + checks + " lacked data, and the others found nothing"
	case len(r.Source.Problems) > 0:
		text = "Could not tell whether all is well: the checks found nothing"
	}
	if len(r.Accepted) > 0 {
		text += fmt.Sprintf("; %d accepted", len(r.Accepted))
	}
	if len(r.Source.Problems) > 0 {
		text += "; part of the source was not read"
	}
	return text
}

// affected names the first few, those that are not pods first.
func affected(f *doctor.Finding) string {
	var owners, pods []string
	for _, object := range f.Affected {
		if object.Kind == "Pod" {
			pods = append(pods, object.String())
		} else {
			owners = append(owners, object.String())
		}
	}
	return plaintext.Some(append(owners, pods...))
}

type skippedGroup struct{ Checks, Why string }

func groupSkipped(skipped []doctor.Skipped) (groups []skippedGroup) {
	for _, s := range skipped {
		if at := slices.IndexFunc(groups, func(g skippedGroup) bool { return g.Why == s.Why }); at >= 0 {
			groups[at].Checks += ", " + s.Check
		} else {
			groups = append(groups, skippedGroup{s.Check, s.Why})
		}
	}
	return groups
}

// Text is for a terminal.
func Text(out io.Writer, r *doctor.Report, paint Paint) error {
	var text strings.Builder
	line := func(indent, content string) { text.WriteString(indent + plaintext.Line(content) + "\n") }
	for _, content := range opening(r.Source) {
		line("", content+".")
	}
	for _, f := range r.Findings {
		line("\n"+paint(f.Severity, strings.ToUpper(string(f.Severity)))+" ", f.ID)
		line("  ", f.Summary+".")
		for _, evidence := range f.Evidence {
			line("    - ", evidence)
		}
		if len(f.Affected) > 0 {
			line("  Affects: ", affected(f))
		}
		line("  Remedy: ", f.Remedy)
	}
	text.WriteString("\n")
	if len(r.Skipped) > 0 {
		text.WriteString("Skipped, in whole or in part:\n")
		for _, group := range groupSkipped(r.Skipped) {
			line("  ", group.Checks+": "+group.Why)
		}
		if r.Source.Kind != cluster.Live {
			line("  ", "A live cluster, or an archive from `garboard gather`, has the most data.")
		}
		text.WriteString("\n")
	}
	for _, f := range r.Accepted {
		line("Accepted: ", f.ID)
	}
	line("", verdict(r)+".")
	_, err := io.WriteString(out, text.String())
	return err
}

// details is a finding as plain text.
func details(f *doctor.Finding) string {
	lines := append([]string{f.Summary + "."}, f.Evidence...)
	if len(f.Affected) > 0 {
		lines = append(lines, "Affects: "+affected(f))
	}
	lines = append(lines, "Remedy: "+f.Remedy)
	for at := range lines {
		lines[at] = plaintext.Line(lines[at])
	}
	return strings.Join(lines, "\n")
}
