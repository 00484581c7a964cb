package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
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

var kubernetesService = cluster.Service.Named("default", "kubernetes")

// exam is one run of the checks.
type exam struct {
	*cluster.Source
	options Options
	// check is the one that runs, and couldApply whether the cluster has what that check is about.
	check      string
	couldApply bool

	findings []*Finding
	skipped  []Skipped
	// explained has the finding that accounts for a pod's trouble.
	explained map[*corev1.Pod]*Finding
	// lostNodes has the finding that accounts for a node that runs no pods.
	lostNodes map[string]*Finding
	// servers has the finding that accounts for the Service of a webhook or an API.
	servers map[ref]*Finding
	// operatorFinding says that Garboard's operator is not running, if it is not.
	operatorFinding *Finding
	// tunnelFinding says that agents of Garboard's tunnel are not connected, if any are not.
	tunnelFinding *Finding
	// installing means that nothing can be expected to work yet.
	installing bool

	pods      []*corev1.Pod
	workloads []*workload
	of        map[*corev1.Pod]*workload
	byRef     map[ref]*workload
	quorums   []*quorum
	leftovers *leftover.Findings
	// refused are the pods that have been refused an address.
	refused []*corev1.Pod
	// claimUsers has the pods of each claim, and attached the attachments of each volume. Both are made on first use.
	claimUsers map[ref][]*corev1.Pod
	attached   map[string][]*storagev1.VolumeAttachment
	// recorded is nil until the complaints are first asked for.
	recorded *[]complaint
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
		byRef:     map[ref]*workload{},
		lostNodes: map[string]*Finding{},
		servers:   map[ref]*Finding{},
	}
	for _, pod := range e.pods {
		if cluster.Finished(pod) {
			continue
		}
		owner := e.ownerOf(pod)
		if e.byRef[owner] == nil {
			e.byRef[owner] = &workload{ref: owner}
			e.workloads = append(e.workloads, e.byRef[owner])
		}
		w := e.byRef[owner]
		e.of[pod], w.pods = w, append(w.pods, pod)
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

// isDown says whether a workload that should serve has no ready pod. A Job and a bare pod serve nobody for certain.
func (e *exam) isDown(w *workload) bool {
	first := w.pods[0]
	bare := cluster.Pod.Is(w.ref) && !cluster.Mirror(first)
	return w.ready() == 0 && e.Pods.Full(w.ref.Namespace) && cluster.Job.Controller(first) == nil && !bare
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

func staying(pods []*corev1.Pod) []*corev1.Pod {
	return where(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
}

// unexplained are the pods that are not well, and that no finding has taken yet.
func (e *exam) unexplained(pods []*corev1.Pod) []*corev1.Pod {
	return where(pods, func(pod *corev1.Pod) bool {
		return !cluster.Ready(pod) && !cluster.Finished(pod) && pod.DeletionTimestamp == nil && e.explained[pod] == nil
	})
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
