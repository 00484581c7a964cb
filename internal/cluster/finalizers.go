package cluster

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// RemoveFinalizers takes only these off a pod, and conflicts if the pod has changed since it was read.
func (c *Client) RemoveFinalizers(ctx context.Context, pod *corev1.Pod, names ...string) (*corev1.Pod, error) {
	var patch struct {
		Metadata struct {
			ResourceVersion string   `json:"resourceVersion"`
			Finalizers      []string `json:"finalizers"`
		} `json:"metadata"`
	}
	patch.Metadata.ResourceVersion = pod.ResourceVersion
	patch.Metadata.Finalizers = slices.DeleteFunc(slices.Clone(pod.Finalizers), func(name string) bool {
		return slices.Contains(names, name)
	})
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return c.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, body, metav1.PatchOptions{})
}
