package cluster

import (
	"bytes"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ContainerKey names a container.
type ContainerKey struct{ Namespace, Pod, Container string }

// Log is part of a log, and the file that it is from.
type Log struct{ Text, File string }

// The containers of a control plane, as kubeadm, OpenShift, RKE2 and kOps name them.
const (
	Etcd              = "etcd"
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
)

// Component names the part of the cluster's own control plane that a pod runs. It is empty for any other pod.
func Component(pod *corev1.Pod) string {
	if pod.Namespace != metav1.NamespaceSystem && !Mirror(pod) {
		return ""
	}
	for _, container := range pod.Spec.Containers {
		if slices.Contains([]string{Etcd, APIServer, ControllerManager, Scheduler}, container.Name) {
			return container.Name
		}
	}
	return ""
}

// LogTail is how many bytes of the end of a container's log doctor reads.
func LogTail(container string) int {
	if container == Etcd || container == APIServer {
		return 32 << 10
	}
	return 4 << 10
}

// TellingLog is the log of a container that may explain an incident.
type TellingLog struct {
	ContainerKey
	// Restarted means that the log of the previous run tells more.
	Restarted bool
}

// Troubled lists the containers that have run and are not ready, of a pod that should be ready.
func Troubled(pod *corev1.Pod) (logs []TellingLog) {
	if Finished(pod) || Ready(pod) || pod.DeletionTimestamp != nil {
		return nil
	}
	for _, container := range Containers(pod) {
		if !container.Ready && (container.RestartCount > 0 || container.State.Waiting == nil) {
			key := ContainerKey{pod.Namespace, pod.Name, container.Name}
			logs = append(logs, TellingLog{key, container.RestartCount > 0})
		}
	}
	return logs
}

// TellingLogs adds the control plane's logs to Troubled. Its pods stay ready through most of its faults.
func TellingLogs(pod *corev1.Pod) []TellingLog {
	logs, component := Troubled(pod), Component(pod)
	listed := slices.ContainsFunc(logs, func(log TellingLog) bool { return log.Container == component })
	if component == "" || listed || pod.Status.Phase != corev1.PodRunning {
		return logs
	}
	return append(logs, TellingLog{ContainerKey: ContainerKey{pod.Namespace, pod.Name, component}})
}

// IsContainerLog is false for the excuse that a kubelet gives, with no error, for a log that it has removed.
func IsContainerLog(text []byte) bool {
	return len(text) > 0 && !bytes.HasPrefix(text, []byte("unable to retrieve container logs"))
}
