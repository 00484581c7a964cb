package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Key is NAMESPACE/NAME.
func Key(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }

// Selects is false for a selector that is missing or invalid.
func Selects(selector *metav1.LabelSelector, set map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}

// PodCondition has an empty status if the pod lacks the condition.
func PodCondition(pod *corev1.Pod, name corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == name {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// Ready is false for a pod that is missing or terminating, as it is to a budget.
func Ready(pod *corev1.Pod) bool {
	if pod == nil || pod.DeletionTimestamp != nil {
		return false
	}
	return PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// Finished says whether a pod has succeeded or failed.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Mirror says whether a pod stands for a static one.
func Mirror(pod *corev1.Pod) bool {
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// OverdueAfter is how long past its deletionTimestamp a pod may stay.
const OverdueAfter = 30 * time.Second

// Overdue says whether a pod should have gone by now.
func Overdue(pod *corev1.Pod, now time.Time) bool {
	return pod.DeletionTimestamp != nil && now.Sub(pod.DeletionTimestamp.Time) >= OverdueAfter
}

// Unschedulable returns the scheduler's reason, if it has found no node for a pod.
func Unschedulable(pod *corev1.Pod) (corev1.PodCondition, bool) {
	scheduled := PodCondition(pod, corev1.PodScheduled)
	refused := scheduled.Status == corev1.ConditionFalse && scheduled.Reason == corev1.PodReasonUnschedulable
	return scheduled, refused && pod.Spec.NodeName == ""
}

// Containers returns the status of all of a pod's containers, in the order in which they start.
func Containers(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// WithoutSandbox says whether a pod has a node, and the kubelet there has not set up its network.
func WithoutSandbox(pod *corev1.Pod) bool {
	if pod.Spec.NodeName == "" || Finished(pod) {
		return false
	}
	if sandbox := PodCondition(pod, corev1.PodReadyToStartContainers); sandbox.Status != "" {
		return sandbox.Status == corev1.ConditionFalse
	}
	return pod.Status.Phase == corev1.PodPending && pod.Status.PodIP == ""
}

// Claims names the volume claims of a pod.
func Claims(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		} else if volume.Ephemeral != nil {
			names = append(names, pod.Name+"-"+volume.Name)
		}
	}
	return names
}

// VolumesOf returns the known volumes that a pod's claims are bound to.
func (s *Snapshot) VolumesOf(pod *corev1.Pod) (volumes []*corev1.PersistentVolume) {
	for _, name := range Claims(pod) {
		claim := s.Claims.Get(pod.Namespace, name)
		if claim == nil {
			continue
		}
		if volume := s.Volumes.Get("", claim.Spec.VolumeName); volume != nil {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}
