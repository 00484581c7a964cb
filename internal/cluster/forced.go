package cluster

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// forcedPrefix begins the annotations of a Node that record its force-deleted pods, each by its UID.
	forcedPrefix = "force-deleted.garboard.dev/"
	forcedFormat = 1
)

// Forced records a pod that a drain deleted with no word from its kubelet. It may still run, and use its addresses.
type Forced struct {
	Format int `json:"format"`
	// Pod is NAMESPACE/NAME.
	Pod    string      `json:"pod"`
	At     metav1.Time `json:"at"`
	BootID string      `json:"bootID"`
	Fenced bool        `json:"fenced"`
}

// ForcedAnnotation returns the record to put on a node before one of its pods is force-deleted.
func ForcedAnnotation(node *corev1.Node, pod *corev1.Pod, at metav1.Time) (key, value string) {
	encoded, _ := json.Marshal(Forced{
		Format: forcedFormat, Pod: Key(pod), At: at, BootID: node.Status.NodeInfo.BootID, Fenced: Fenced(node),
	})
	return forcedPrefix + string(pod.UID), string(encoded)
}

// ForcedFrom returns a node's records by their annotations. One that cannot be read has format 0.
func ForcedFrom(node *corev1.Node) map[string]Forced {
	records := map[string]Forced{}
	for key, value := range node.Annotations {
		if strings.HasPrefix(key, forcedPrefix) {
			var record Forced
			if json.Unmarshal([]byte(value), &record) != nil {
				record.Format = 0
			}
			records[key] = record
		}
	}
	return records
}

// Ended says whether the pod can no longer run, since its node was fenced or has booted again.
func (f Forced) Ended(node *corev1.Node) bool {
	boot := node.Status.NodeInfo.BootID
	return f.Format == forcedFormat && (f.Fenced || Fenced(node) || f.BootID != "" && boot != "" && f.BootID != boot)
}
