package doctor

import (
	"cmp"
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
	return c.RestartCount > 1 && last != nil && !cluster.EndedByReboot(last) &&
		last.FinishedAt.Sub(last.StartedAt.Time) < slow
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
		return how + e.pullCauseFromEvent(pod)
	}
	if scheduled, stuck := cluster.Unschedulable(pod); stuck {
		return "no node can take it: " + classify.SchedulerReason(scheduled.Message)
	}
	if node := e.Nodes.Get("", pod.Spec.NodeName); node != nil && !cluster.NodeReady(node) {
		return "its node " + node.Name + " is not ready"
	}
	text := "it has not been ready" + e.lasted(unreadySince(pod))
	if pod.Status.Phase == corev1.PodPending {
		text = "it has been waiting to start" + e.lasted(pod.CreationTimestamp)
	}
	if event := e.troubleEvent(pod); event != nil {
		return text + ": " + plaintext.Cause(event.Message)
	}
	return text
}

// troubleEvent is the kubelet's reason for a pod that does not start or is not ready, or nil.
func (e *exam) troubleEvent(pod *corev1.Pod) *corev1.Event {
	if pod.Status.Phase != corev1.PodPending && !cluster.WithoutSandbox(pod) {
		return e.LastEvent(pod, "Unhealthy")
	}
	return cmp.Or(e.LastEvent(pod, "FailedAttachVolume"), e.LastEvent(pod, "FailedMount"),
		e.LastEvent(pod, "FailedCreatePodSandBox"))
}

// pullCauseFromEvent completes Failing where only an event has the cause of a failed pull.
func (e *exam) pullCauseFromEvent(pod *corev1.Pod) string {
	for _, container := range where(cluster.Containers(pod), cluster.CannotPull) {
		if message := e.waitingMessage(pod, container); message != container.State.Waiting.Message {
			return ": " + cluster.PullCause(message, cluster.ImageOf(pod, container.Name))
		}
	}
	return ""
}

// details is trouble with the kubelet's whole message, which a summary has only the end of.
func (e *exam) details(pod *corev1.Pod) string {
	for _, container := range cluster.Containers(pod) {
		if message := e.waitingMessage(pod, container); message != "" {
			return "its container " + container.Name + " waits: " + message
		}
	}
	if event := e.troubleEvent(pod); event != nil && !failing(pod) {
		return event.Message
	}
	return e.trouble(pod)
}

// waitingMessage is empty for a container that is backing off from a crash, where the message says nothing more.
// Older kubelets leave the cause of a failed pull out of it.
func (e *exam) waitingMessage(pod *corev1.Pod, container corev1.ContainerStatus) string {
	waiting := container.State.Waiting
	if waiting == nil || waiting.Reason == "CrashLoopBackOff" {
		return ""
	}
	if cluster.CannotPull(container) && cluster.PullCause(waiting.Message, cluster.ImageOf(pod, container.Name)) == "" {
		for _, event := range e.EventsOf(pod) {
			if strings.HasPrefix(event.Message, "Failed to pull") {
				return event.Message
			}
		}
	}
	return waiting.Message
}

// inspectCommand is the kubectl command that shows most about a pod that is not ready.
func (e *exam) inspectCommand(pod *corev1.Pod) string {
	restarted := where(cluster.Troubled(pod), func(log cluster.TellingLog) bool { return log.Restarted })
	if len(restarted) == 0 {
		return cluster.Describe(cluster.Pod.Ref(pod))
	}
	if len(restarted) > 1 {
		return kubectl(pod.Namespace, "logs", pod.Name, "--all-containers", "--previous")
	}
	return kubectl(pod.Namespace, "logs", pod.Name, "-c", restarted[0].Container, "--previous")
}

// citeTrouble gives what is wrong with some pods, and the log line that tells why.
func (e *exam) citeTrouble(f *Finding, pods []*corev1.Pod) {
	e.citePods(f, pods, e.details)
	e.citeLog(f, pods)
}
