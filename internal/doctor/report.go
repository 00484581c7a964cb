package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/cluster"
)

// Options choose what to ask, and what to report.
type Options struct {
	// Checks outside Only do not run. Those in Skip run, so that their symptoms are not taken for causes,
	// but they are not reported.
	Only, Skip Patterns
	// Namespace keeps the findings that touch it.
	Namespace string
	// Node asks what would block its drain, in place of all else.
	Node     string
	Accepted Accepted
}

func (o Options) runs(check string) bool {
	if o.Node != "" {
		return check == "drain-blocked"
	}
	return len(o.Only) == 0 || o.Only.Match(check)
}

// Report is what doctor prints.
type Report struct {
	Source   Source     `json:"source"`
	Findings []*Finding `json:"findings"`
	Skipped  []Skipped  `json:"skipped"`
	// Accepted are the findings that the user's file accepts.
	Accepted []*Finding `json:"accepted,omitempty"`
	// Checks are those that were asked for.
	Checks  []string    `json:"checks"`
	Quorums []Placement `json:"quorums,omitempty"`
}

// Source is what was read.
type Source struct {
	Kind     string    `json:"kind"`
	Version  string    `json:"version,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	TimeFrom string    `json:"timeFrom,omitempty"`
	// Counts are by resource.
	Counts    map[string]int `json:"counts"`
	Balancers *Balancers     `json:"loadBalancers,omitempty"`
	// Missing are the resources that checks use and the source lacks, and Problems what could not be read.
	Missing  []string `json:"missing"`
	Problems []string `json:"problems"`
}

// Examine runs the checks.
func Examine(source *cluster.Source, options Options) (*Report, error) {
	e := newExam(source, options)
	if options.Node != "" && source.Nodes.Get("", options.Node) == nil && len(source.PodsOn(options.Node)) == 0 {
		return nil, fmt.Errorf("the source has no node %q", options.Node)
	}
	if why := e.lacks(cluster.Pod); options.Node != "" && why != "" {
		return nil, fmt.Errorf("cannot tell what would block a drain: %s", why)
	}
	if name := options.Namespace; name != "" && source.Namespaces.Absent("", name) && len(source.Pods.In(name)) == 0 {
		return nil, fmt.Errorf("the source has no namespace %q", name)
	}
	report := &Report{
		Source:   e.describe(),
		Findings: []*Finding{},
		Skipped:  []Skipped{},
		Checks:   []string{},
		Quorums:  e.placements(),
	}
	for _, check := range Checks {
		if !options.runs(check.Name) {
			continue
		}
		e.check, e.couldApply = check.Name, check.applies == nil || check.applies(e)
		if !options.Skip.Match(check.Name) {
			report.Checks = append(report.Checks, check.Name)
		}
		var lacking string
		for _, kind := range check.needs {
			if options.Node == "" || kind != cluster.Node {
				lacking = cmp.Or(lacking, e.lacks(kind))
			}
		}
		switch {
		case e.installing:
			e.skip("the cluster is still installing")
		case lacking != "":
			e.skip(lacking)
		default:
			check.run(e)
		}
	}
	report.take(e.findings, e.skipped, options)
	return report, nil
}

func (r *Report) take(findings []*Finding, skipped []Skipped, options Options) {
	r.Skipped = append(r.Skipped, where(skipped, func(s Skipped) bool { return !options.Skip.Match(s.Check) })...)
	for _, f := range findings {
		f.identify()
		switch {
		case options.Skip.Match(f.Check):
		case options.Namespace != "" && !f.touches(options.Namespace):
		case options.Accepted.accepts(f):
			r.Accepted = append(r.Accepted, f)
		default:
			r.Findings = append(r.Findings, f)
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b *Finding) int {
		return slices.Index(Severities, a.Severity) - slices.Index(Severities, b.Severity)
	})
}

// touches says whether a finding concerns a namespace. A finding in a file concerns all of them.
func (f *Finding) touches(namespace string) bool {
	inside := func(object ref) bool { return object.Namespace == namespace }
	return f.Subject == nil || inside(*f.Subject) || slices.ContainsFunc(f.Affected, inside)
}

// Count is the number of findings at or above a severity.
func (r *Report) Count(threshold Severity) int {
	return len(where(r.Findings, func(f *Finding) bool { return f.Severity.AtLeast(threshold) }))
}

// expectedKinds are named in the report if the source lacks them.
var expectedKinds = []*cluster.Kind{
	cluster.Node, cluster.Pod, cluster.Service, cluster.Event, cluster.Deployment, cluster.StatefulSet,
	cluster.Job, cluster.CronJob, cluster.Budget, cluster.Pool,
}

func (e *exam) describe() Source {
	source := Source{
		Kind:     e.Kind,
		Version:  e.Version,
		Time:     e.Now.UTC().Truncate(time.Second),
		TimeFrom: e.TimeFrom,
		Counts:   map[string]int{},
		Missing:  []string{},
		Problems: append([]string{}, e.Problems...),
	}
	for _, kind := range cluster.Kinds {
		if found := e.Count(kind); found > 0 {
			source.Counts[kind.Resource] += found
		}
	}
	for _, kind := range expectedKinds {
		if e.lacks(kind) != "" && (kind != cluster.Pool || e.hasSecondaryNetworks()) {
			source.Missing = append(source.Missing, kind.Resource)
		}
	}
	if nodes := e.Nodes.All(); source.Version == "" && len(nodes) > 0 {
		source.Version = nodes[0].Status.NodeInfo.KubeletVersion
	}
	if own := e.ClusterVersions.Get("", "version"); own != nil && len(own.Status.History) > 0 {
		source.Version = strings.TrimPrefix(source.Version+", OpenShift "+own.Status.History[0].Version, ", ")
	}
	return source
}
