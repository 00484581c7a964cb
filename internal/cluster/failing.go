package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/plaintext"
)

// Failing says in a few words how a pod's containers crash or cannot start. It is empty for a pod that is only slow.
func Failing(pod *corev1.Pod) string {
	var failures []string
	for _, container := range Containers(pod) {
		if how := containerFailure(pod, container); how != "" {
			failures = append(failures, "its container "+container.Name+" "+how)
		}
	}
	return plaintext.List(failures[:min(len(failures), 3)])
}

func containerFailure(pod *corev1.Pod, container corev1.ContainerStatus) string {
	waiting, crash := container.State.Waiting, crashLoop(container)
	switch {
	case container.Ready:
		return ""
	case crash != nil && crash.Reason == "OOMKilled":
		return "keeps being killed for lack of memory (OOMKilled)"
	case crash != nil:
		return fmt.Sprintf("crash-loops with exit code %d", crash.ExitCode)
	case waiting == nil || slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
		return ""
	case CannotPull(container):
		image := ImageOf(pod, container.Name)
		failure := "cannot pull " + cmp.Or(image, "its image") + ": " + PullCause(waiting.Message, image)
		return strings.TrimSuffix(failure, ": ")
	}
	return strings.TrimSuffix("is in "+waiting.Reason+": "+plaintext.Cause(waiting.Message), ": ")
}

// CannotPull says whether the kubelet has failed to pull a container's image.
func CannotPull(container corev1.ContainerStatus) bool {
	waiting := container.State.Waiting
	return waiting != nil && (waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff")
}

// ImageOf returns the image that a pod's spec gives a container.
func ImageOf(pod *corev1.Pod, container string) string {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if c.Name == container {
			return c.Image
		}
	}
	return ""
}

// PullCause returns the registry's or the network's own error. Each layer above that repeats the image's name.
func PullCause(message, image string) string {
	if at := strings.LastIndex(message, image); at >= 0 && image != "" {
		_, message, _ = strings.Cut(message[at+len(image):], ": ")
	}
	return plaintext.Cause(message)
}

// EndedByReboot says whether a container ended because its node or its runtime did. The runtime then knows no
// exit code, and reports 255.
func EndedByReboot(exit *corev1.ContainerStateTerminated) bool {
	return exit != nil && exit.ExitCode == 255 && exit.Reason == "Unknown"
}

// crashLoop returns the last exit of a container that is in a crash loop, or else nil.
func crashLoop(container corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	last := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
	var looping bool
	switch state := container.State; {
	case last == nil:
	case state.Waiting != nil && state.Waiting.Reason == "CrashLoopBackOff":
		looping = true
	case EndedByReboot(last):
	case state.Running != nil:
		// A container in a crash loop is also seen running, for a moment each time.
		looping = container.RestartCount > 1 && last.FinishedAt.Sub(last.StartedAt.Time) < time.Minute
	case state.Waiting != nil && state.Waiting.Reason != "":
		// It waits for something else, such as its image or its sandbox.
	default:
		looping = container.RestartCount > 1 || container.RestartCount == 1 && last.ExitCode != 0
	}
	if !looping {
		return nil
	}
	return last
}
