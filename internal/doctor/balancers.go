package doctor

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/lbcheck"
	"github.com/garboard/garboard/internal/lbcheck/model"
	"github.com/garboard/garboard/internal/plaintext"
)

// FileChecks are put to infrastructure files, and not to a cluster.
var FileChecks = []Check{
	{Name: "lb-no-check", About: "A load balancer in front of API servers has no health check"},
	{Name: "lb-tcp-only", About: "Its check only connects"},
	{Name: "lb-wrong-path", About: "Its check does not ask for /readyz"},
	{Name: "lb-too-slow", About: "Its check takes more than 30 s to notice"},
	{Name: "lb-unknown", About: "Its check cannot be read, or depends on a value that the files do not have"},
}

// Balancers counts those in front of API servers.
type Balancers struct {
	Found   int `json:"found"`
	Passed  int `json:"passed"`
	Unknown int `json:"unknown"`
}

// NewReport is one of no cluster.
func NewReport() *Report {
	return &Report{
		Source:   Source{Counts: map[string]int{}, Missing: []string{}, Problems: []string{}},
		Findings: []*Finding{},
		Skipped:  []Skipped{},
		Checks:   []string{},
	}
}

// Reports says whether a result would be among the findings.
func (o Options) Reports(r lbcheck.Result) bool {
	f := balancerFinding(r)
	f.identify()
	return r.Verdict != model.OK && o.runs(f.Check) && !o.Skip.Match(f.Check) && !o.Accepted.accepts(f)
}

// AddFiles adds what a scan has found.
func (r *Report) AddFiles(scan *lbcheck.Scan, options Options) {
	r.Source.Kind = strings.TrimPrefix(r.Source.Kind+", infrastructure files", ", ")
	r.Source.Balancers = &Balancers{Found: len(scan.Results)}
	r.Source.Problems = append(r.Source.Problems, scan.Problems()...)
	for _, check := range FileChecks {
		if options.runs(check.Name) && !options.Skip.Match(check.Name) {
			r.Checks = append(r.Checks, check.Name)
		}
	}
	var findings []*Finding
	for _, result := range scan.Results {
		switch f := balancerFinding(result); {
		case result.Verdict == model.OK:
			r.Source.Balancers.Passed++
		case result.Ignored:
			f.identify()
			r.Accepted = append(r.Accepted, f)
		case options.runs(f.Check):
			findings = append(findings, f)
		}
		if result.Verdict == model.Unknown && !result.Ignored {
			r.Source.Balancers.Unknown++
		}
	}
	r.take(findings, nil, options)
}

func balancerFinding(r lbcheck.Result) *Finding {
	f := &Finding{
		Check:    "lb-" + string(r.Verdict),
		Severity: Warning,
		File:     r.File.Path,
		Line:     r.File.Line(r.Offset),
		Affected: []ref{},
		part:     strings.ReplaceAll(r.Name, " ", "/"),
		Summary:  fmt.Sprintf("%s %s fronts API servers, and %s", r.Platform, r.Name, r.Why),
	}
	if len(r.Switches) > 0 {
		f.Summary += "; it exists when " + strings.Join(r.Switches[:min(len(r.Switches), 3)], " or ") + " is set"
	}
	line := r.File.Text[r.File.LineStart(r.Offset):r.File.LineEnd(r.Offset)]
	f.Evidence = []string{f.Where() + ": " + plaintext.Clip(strings.TrimSpace(string(line)), 120)}
	if r.Verdict == model.Unknown {
		f.Severity = Info
		f.Remedy = cmp.Or(r.Advice,
			"Give the value with `--var` or `--var-file`, or check a plan or the rendered file.")
		return f
	}
	const want = "Have it check HTTPS /readyz, and mark a server down within 30 s"
	f.Remedy = want + ": `--fix` does that."
	if r.Declined != "" {
		why := strings.TrimSuffix(r.Declined, ".")
		f.Remedy = want + ". `--fix` declines: " + why + "."
	}
	if r.Repair().Request {
		f.Remedy += " First make sure that `" + r.Test() + "` prints ok without credentials."
	}
	notices := "the time that the check takes to notice, which is its interval times its failures"
	if after := r.Notices(); after > 0 {
		notices = fmt.Sprintf("the %.0f s that the fixed check takes to notice", after.Round(time.Second).Seconds())
	}
	f.Remedy += " It helps only if the API servers' --shutdown-delay-duration exceeds " + notices + "."
	return f
}
