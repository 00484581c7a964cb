package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/drain/classify"
	"github.com/garboard/garboard/internal/plaintext"
)

func failing(pod *corev1.Pod) bool { return cluster.Failing(pod) != "" }

func unreadySince(pod *corev1.Pod) metav1.Time {
	return cmp.Or(readinessChanged(pod), pod.CreationTimestamp)
}

// starting is a pod that is young and has not failed.
func (e *exam) starting(pod *corev1.Pod) bool {
	return !failing(pod) && e.age(pod.CreationTimestamp) < slow/2
}

// keepsFailing says whether a container is backing off, or has crashed more than once.
func keepsFailing(c corev1.ContainerStatus) bool {
	if c.Ready {
		return false
	}
	if c.State.Waiting != nil && strings.HasSuffix(c.State.Waiting.Reason, "BackOff") {
		return true
	}
	// Restarts add up over reboots, so they count only after a short run.
	last := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	return c.RestartCount > 1 && last != nil && last.FinishedAt.Sub(last.StartedAt.Time) < slow
}

// sick is a pod whose trouble is more than a rollout or a reboot explains.
func (e *exam) sick(pod *corev1.Pod) bool {
	if failing(pod) {
		return e.age(unreadySince(pod)) > passing || slices.ContainsFunc(cluster.Containers(pod), keepsFailing)
	}
	// A Job's pod may have a long first step, or a container that ends before the others.
	gated := cluster.PodCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonSchedulingGated
	return e.age(unreadySince(pod)) > slow && cluster.Job.Controller(pod) == nil && !gated
}

// trouble says what is wrong with a pod that is not ready.
func (e *exam) trouble(pod *corev1.Pod) string {
	if how := cluster.Failing(pod); how != "" {
		return how
	}
	if scheduled, stuck := cluster.Unschedulable(pod); stuck {
		return "no node can take it: " + classify.SchedulerReason(scheduled.Message)
	}
	if node := e.Nodes.Get("", pod.Spec.NodeName); node != nil && !cluster.NodeReady(node) {
		return "its node " + node.Name + " is not ready"
	}
	text, reasons := "it has not been ready"+e.lasted(unreadySince(pod)), []string{"Unhealthy"}
	if pod.Status.Phase == corev1.PodPending {
		text = "it has been waiting to start" + e.lasted(pod.CreationTimestamp)
		reasons = []string{"FailedAttachVolume", "FailedMount", "FailedCreatePodSandBox"}
	}
	for _, reason := range reasons {
		if event := e.LastEvent(pod, reason); event != nil {
			return text + ": " + event.Message
		}
	}
	return text
}

// said is the end of the log of a pod's troubled container, or else what it left as it ended.
func (e *exam) said(pod *corev1.Pod) cluster.Log {
	key, _, _ := cluster.Troubled(pod)
	if log := e.Logs[key]; log.Text != "" {
		return log
	}
	for _, container := range cluster.Containers(pod) {
		ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		if container.Name == key.Container && ended != nil {
			return cluster.Log{Text: ended.Message}
		}
	}
	return cluster.Log{}
}

var errorWords = regexp.MustCompile(`(?i)error|fatal|panic|fail|refused|timed? ?out|cannot|can't|unable|^F\d{4} `)

// lastWords is the last line of a log that tells of an error, or else its last.
func lastWords(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	for _, line := range slices.Backward(lines) {
		if errorWords.MatchString(line) {
			return line
		}
	}
	return lines[len(lines)-1]
}

// citeTrouble gives what is wrong with the first few pods, and the last words of the first that has any.
func (e *exam) citeTrouble(f *Finding, pods []*corev1.Pod) {
	e.citePods(f, pods, e.trouble)
	for _, pod := range pods {
		if log := e.said(pod); log.Text != "" {
			origin := cmp.Or(shortPath(log.File), "the log of "+cluster.Key(pod))
			f.Evidence = append(f.Evidence, origin+": "+plaintext.Clip(plaintext.Line(lastWords(log.Text)), 500))
			return
		}
	}
}
