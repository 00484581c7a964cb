package objects

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/controlplane/plan"
)

// Placeholder is the part, the container and the hidden command of a pod that holds a node for a member.
const Placeholder = "placeholder"

// PlaceholderName names the nth of a plane's placeholders, from 1.
func PlaceholderName(n int) string { return plan.InstanceName(Placeholder, n) }

// PlaceholderPod does nothing, and needs what a member needs of a node. While it is Pending, an
// autoscaler adds a node. etcd's membership does not change until that node is there.
func (b Builder) PlaceholderPod(name string) *corev1.Pod {
	pods := b.Plane.Spec.Pods
	meta := b.Owned(name)
	meta.Labels[LabelPart], meta.Labels[LabelInstance] = Placeholder, name
	meta.Annotations = map[string]string{AnnotationRevision: b.Fingerprint(b.Plane.Spec, plan.Etcd)}
	pod := newPod(meta, pods, b.Plane.Hosted.UserID)
	main := container(pods, string(plan.Etcd), b.Image, []string{Placeholder})
	main.Name, main.VolumeMounts, main.WorkingDir = Placeholder, nil, ""
	pod.Spec.Containers, pod.Spec.Volumes = []corev1.Container{main}, nil

	peers := &metav1.LabelSelector{
		MatchLabels: map[string]string{LabelPlane: b.Name},
		MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: LabelPart, Operator: metav1.LabelSelectorOpIn, Values: []string{string(plan.Etcd), Placeholder}},
		},
	}
	spread(pod, pods, peers)
	requireOwnNode(pod, peers)
	return pod
}
