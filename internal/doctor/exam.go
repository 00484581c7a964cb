package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/reap/leftover"
)

const (
	// passing is how long a pod may be pending or unready in an ordinary rollout, and slow how long in a slow one.
	passing = 90 * time.Second
	slow    = 10 * time.Minute
	// maintenance is how long a node may be away for an upgrade.
	maintenance = 20 * time.Minute
	// fewLines is how much evidence of one sort a finding gives.
	fewLines = 5
)

var kubectl = plaintext.Kubectl

// describeCommand is the kubectl command that describes an object.
func describeCommand(object ref) string {
	return kubectl(object.Namespace, "describe", strings.ToLower(object.Kind), object.Name)
}

// exam is one run of the checks.
type exam struct {
	*cluster.Source
	options Options
	check   string

	findings []*Finding
	skipped  []Skipped
	// explained has the finding that accounts for a pod's trouble.
	explained map[*corev1.Pod]*Finding
	// installing means that nothing can be expected to work yet.
	installing bool

	pods      []*corev1.Pod
	workloads []*workload
	of        map[*corev1.Pod]*workload
	quorums   []*quorum
	leftovers *leftover.Findings
	// refused are the pods that have been refused an address.
	refused []*corev1.Pod
}

// workload is the pods of one owner, other than those that have finished.
type workload struct {
	ref  ref
	pods []*corev1.Pod
}

func newExam(source *cluster.Source, options Options) *exam {
	e := &exam{
		Source:    source,
		options:   options,
		explained: map[*corev1.Pod]*Finding{},
		pods:      source.Pods.All(),
		of:        map[*corev1.Pod]*workload{},
	}
	byRef := map[ref]*workload{}
	for _, pod := range e.pods {
		if cluster.Finished(pod) {
			continue
		}
		owner := e.ownerOf(pod)
		if byRef[owner] == nil {
			byRef[owner] = &workload{ref: owner}
			e.workloads = append(e.workloads, byRef[owner])
		}
		e.of[pod], byRef[owner].pods = byRef[owner], append(byRef[owner].pods, pod)
	}
	e.quorums = e.findQuorums()
	return e
}

// ownerOf is the pod itself for a static one, and the CronJob for a Job's.
func (e *exam) ownerOf(pod *corev1.Pod) ref {
	owner := e.WorkloadOf(pod).Ref
	if cluster.Mirror(pod) || owner.Kind == cluster.Node.Kind {
		return cluster.Pod.Ref(pod)
	}
	job := e.Jobs.Get(owner.Namespace, owner.Name)
	if owner.Kind == cluster.Job.Kind && job != nil && cluster.CronJob.Controller(job) != nil {
		return cluster.OwnerRef(job.Namespace, cluster.CronJob.Controller(job))
	}
	return owner
}

func (w *workload) ready() (count int) {
	for _, pod := range w.pods {
		if cluster.Ready(pod) {
			count++
		}
	}
	return count
}

// wanted is how many pods a Deployment or StatefulSet asks for, or else how many are not ending.
func (e *exam) wanted(w *workload) (count int) {
	d := e.Deployments.Get(w.ref.Namespace, w.ref.Name)
	if w.ref.Kind == cluster.Deployment.Kind && d != nil && d.Spec.Replicas != nil {
		return int(*d.Spec.Replicas)
	}
	if replicas := e.WorkloadOf(w.pods[0]).Replicas; replicas > 0 && w.ref.Kind != cluster.Deployment.Kind {
		return int(replicas)
	}
	return len(staying(w.pods))
}

func where[T any](all []T, match func(T) bool) (some []T) {
	for _, one := range all {
		if match(one) {
			some = append(some, one)
		}
	}
	return some
}

// every says whether all elements match. It is true for an empty slice.
func every[T any](all []T, match func(T) bool) bool {
	return !slices.ContainsFunc(all, func(one T) bool { return !match(one) })
}

// groupBy keeps the order in which keys first come.
func groupBy[T any, K comparable](all []T, keyOf func(T) K) (groups [][]T) {
	at := map[K]int{}
	for _, one := range all {
		key := keyOf(one)
		if _, seen := at[key]; !seen {
			at[key], groups = len(groups), append(groups, nil)
		}
		groups[at[key]] = append(groups[at[key]], one)
	}
	return groups
}

func staying(pods []*corev1.Pod) []*corev1.Pod {
	return where(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
}

// unexplained are the pods that are not well, and that no finding has taken yet.
func (e *exam) unexplained(pods []*corev1.Pod) []*corev1.Pod {
	return where(pods, func(pod *corev1.Pod) bool {
		return !cluster.Ready(pod) && !cluster.Finished(pod) && pod.DeletionTimestamp == nil && e.explained[pod] == nil
	})
}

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
	line := object.String() + ": " + plaintext.Clip(text, 800)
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

// citePods gives a line for each of the first few.
func (e *exam) citePods(f *Finding, pods []*corev1.Pod, text func(*corev1.Pod) string) {
	for _, pod := range pods[:min(len(pods), fewLines)] {
		e.cite(f, cluster.Pod.Ref(pod), text(pod))
	}
}

// explain makes pods the symptoms of a finding.
func (e *exam) explain(f *Finding, pods ...*corev1.Pod) {
	for _, pod := range pods {
		e.explained[pod] = cmp.Or(e.explained[pod], f)
		f.affects(cluster.Pod.Ref(pod))
	}
}

func (e *exam) skip(why string) { e.skipped = append(e.skipped, Skipped{e.check, why}) }

// skipPartial is for a check that counts pods.
func (e *exam) skipPartial() {
	var partial []string
	for _, pod := range e.pods {
		if !e.Pods.Full(pod.Namespace) && !slices.Contains(partial, pod.Namespace) {
			partial = append(partial, pod.Namespace)
		}
	}
	if len(partial) > 0 {
		e.skip("the source has only some of the pods of " + plaintext.Some(partial))
	}
}

// lacks says why none of a kind is known, or nothing if some is.
func (e *exam) lacks(kind *cluster.Kind) string {
	if coverage := e.Coverage(kind); !coverage.Any() && e.Count(kind) == 0 {
		return cmp.Or(coverage.Lacking, "the source has no "+kind.Resource)
	}
	return ""
}

func (e *exam) age(since metav1.Time) time.Duration { return e.Now.Sub(since.Time) }

// lasted is for a sentence. It is empty where the source's time is too early to tell.
func (e *exam) lasted(since metav1.Time) string {
	if since.IsZero() || e.age(since) <= 0 {
		return ""
	}
	return " for " + duration.HumanDuration(e.age(since))
}

// singleNode is a cluster in which nothing can be spread, and no drain can keep anything up.
func (e *exam) singleNode() bool {
	if e.Nodes.Full("") {
		return e.Count(cluster.Node) == 1
	}
	placed := where(e.pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" })
	return e.Count(cluster.Node) <= 1 && len(groupBy(placed, nodeOf)) <= 1
}

func nodeOf(pod *corev1.Pod) string { return pod.Spec.NodeName }

func schedulable(node *corev1.Node) bool { return cluster.NodeReady(node) && !node.Spec.Unschedulable }

// budgeted says whether a PodDisruptionBudget selects a pod.
func (e *exam) budgeted(pod *corev1.Pod) bool {
	for _, budget := range e.Budgets.In(pod.Namespace) {
		if cluster.Selects(budget.Spec.Selector, pod.Labels) {
			return true
		}
	}
	return false
}

// readinessChanged is when a pod's Ready condition last changed.
func readinessChanged(pod *corev1.Pod) metav1.Time {
	return cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime
}

func count(number int, noun string) string { return plaintext.Count(number, noun) }

// are joins a count and its verb.
func are(number int, noun string) string {
	if number == 1 {
		return "1 " + noun + " is"
	}
	return fmt.Sprintf("%d %ss are", number, noun)
}

// words is all that a container is started with.
func words(container corev1.Container) string {
	return strings.Join(slices.Concat(container.Command, container.Args), " ")
}
