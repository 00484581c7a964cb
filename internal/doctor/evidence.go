package doctor

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

func (e *exam) report(severity Severity, subject ref, summary, remedy string) *Finding {
	f := &Finding{
		Check:    e.check,
		Severity: severity,
		Subject:  &subject,
		Summary:  summary,
		Remedy:   remedy,
		Origin:   e.Files[subject],
		Evidence: []string{},
		Affected: []ref{},
		Chain:    [][]string{{subject.String()}},
		affected: map[ref]bool{},
	}
	e.findings = append(e.findings, f)
	return f
}

// cite adds evidence, with the file that it is from.
func (e *exam) cite(f *Finding, object ref, text string) {
	line := object.String() + ": " + plaintext.Shorten(plaintext.Line(text), 800)
	if file := e.Files[object]; file != "" {
		line += " (" + shortPath(file) + ")"
	}
	if !slices.Contains(f.Evidence, line) {
		f.Evidence = append(f.Evidence, line)
	}
}

// shortPath leaves out the folders above a must-gather's root, which are named after an image's digest.
func shortPath(file string) string {
	tops := []string{
		"/namespaces/", "/cluster-scoped-resources/", "/cluster-resources/", "/nodes/", "/host_service_logs/",
	}
	for _, top := range tops {
		if at := strings.Index(file, top); at >= 0 {
			return file[at+1:]
		}
	}
	return file
}

// citePods gives a line for each of the first few different things that there are to say of some pods.
func (e *exam) citePods(f *Finding, pods []*corev1.Pod, text func(*corev1.Pod) string) {
	alike := groupBy(pods[:min(len(pods), 100)], text)
	for _, same := range alike[:min(len(alike), fewLines)] {
		said := text(same[0])
		if len(same) > 1 {
			said += "; the same goes for other pods"
		}
		e.cite(f, cluster.Pod.Ref(same[0]), said)
	}
}

// citeNodes makes nodes the symptoms of a finding, and gives a line for each of the first few.
func (e *exam) citeNodes(f *Finding, nodes []*corev1.Node, text func(*corev1.Node) string) {
	for at, node := range nodes {
		f.affects(cluster.Node.Ref(node))
		if at < fewLines {
			e.cite(f, cluster.Node.Ref(node), text(node))
		}
	}
}

// explain makes pods the symptoms of a finding.
func (e *exam) explain(f *Finding, pods ...*corev1.Pod) {
	for _, pod := range pods {
		e.explained[pod] = cmp.Or(e.explained[pod], f)
		f.affects(cluster.Pod.Ref(pod))
	}
}

// explainWorkloads is explain for pods together with their workloads, which it returns.
func (e *exam) explainWorkloads(f *Finding, pods ...*corev1.Pod) (workloads []ref) {
	for _, own := range groupBy(pods, func(pod *corev1.Pod) *workload { return e.of[pod] }) {
		if w := e.of[own[0]]; w != nil {
			workloads = append(workloads, w.ref)
		}
	}
	f.affects(workloads...)
	e.explain(f, pods...)
	return workloads
}

func (e *exam) firstFinding(match func(*Finding) bool) *Finding {
	if at := slices.IndexFunc(e.findings, match); at >= 0 {
		return e.findings[at]
	}
	return nil
}

// findingOf returns the finding that has an object as its subject, or nil.
func (e *exam) findingOf(subject ref) *Finding {
	return e.firstFinding(func(f *Finding) bool { return *f.Subject == subject })
}

// findingAbout returns the finding that has an object as its subject or among its symptoms, or nil.
func (e *exam) findingAbout(object ref) *Finding {
	return e.firstFinding(func(f *Finding) bool { return *f.Subject == object || f.affected[object] })
}

// findingOfCheck returns a check's first finding, or nil.
func (e *exam) findingOfCheck(check string) *Finding {
	return e.firstFinding(func(f *Finding) bool { return f.Check == check })
}

// namesOf names the first of some objects, and counts the rest.
func namesOf(objects []ref) string {
	if len(objects) == 0 {
		return "pods"
	}
	return andOthers(objects[0].String(), len(objects)-1, "other")
}

func nodeNames(nodes []*corev1.Node) string {
	return andOthers(nodes[0].Name, len(nodes)-1, "other node")
}

func andOthers(first string, others int, noun string) string {
	if others == 0 {
		return first
	}
	return first + " and " + count(others, noun)
}
