package cluster

import (
	"bytes"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
)

// Source is a snapshot with where it came from, and what was found beside its objects.
type Source struct {
	*Snapshot
	// Kind is "live cluster", or the kinds of dump.
	Kind    string
	Version string
	// TimeFrom says how Now was found, and TimeRough that it may be some minutes early.
	TimeFrom  string
	TimeRough bool
	// Problems are what could not be read.
	Problems []string
	// Files has the file of each object, where there is more than one.
	Files map[v1alpha1.ObjectRef]string

	// Logs are the ends of those of containers that are not well.
	Logs map[ContainerKey]Log
	// KubeletLogs are by node, and LateConnections are those of API servers. Both have only their telling lines.
	KubeletLogs     map[string]Log
	LateConnections []Log
	Etcd            EtcdReport
}

// ContainerKey names a container.
type ContainerKey struct{ Namespace, Pod, Container string }

// Log is part of one.
type Log struct{ Text, File string }

// EtcdReport is what etcdctl said when a dump was taken.
type EtcdReport struct {
	File string
	// Voters are by name, with why each is unhealthy, if it is.
	Voters map[string]string
}

// Troubled names the container whose log would explain a pod that runs and is not ready. It also says whether that
// container has restarted.
func Troubled(pod *corev1.Pod) (key ContainerKey, restarted, found bool) {
	if Finished(pod) || Ready(pod) || pod.DeletionTimestamp != nil {
		return key, false, false
	}
	for _, container := range Containers(pod) {
		if !container.Ready && (container.RestartCount > 0 || container.State.Waiting == nil) {
			return ContainerKey{pod.Namespace, pod.Name, container.Name}, container.RestartCount > 0, true
		}
	}
	return key, false, false
}

// IsContainerLog is false for the excuse that a kubelet gives, with no error, for a log that it has removed.
func IsContainerLog(text []byte) bool {
	return len(text) > 0 && !bytes.HasPrefix(text, []byte("unable to retrieve container logs"))
}
