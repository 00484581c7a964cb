package cluster

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Trim drops the bulk of an object that no judgement reads, so that a whole large cluster fits in memory.
func Trim(object metav1.Object) {
	object.SetManagedFields(nil)
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	switch o := object.(type) {
	case *corev1.Pod:
		trimPod(o)
	case *corev1.Node:
		o.Status.Images, o.Status.Capacity = nil, nil
	case *appsv1.Deployment:
		trimTemplate(&o.Spec.Template)
	case *appsv1.ReplicaSet:
		trimTemplate(&o.Spec.Template)
	case *appsv1.StatefulSet:
		trimTemplate(&o.Spec.Template)
	case *appsv1.DaemonSet:
		trimTemplate(&o.Spec.Template)
	case *batchv1.Job:
		trimTemplate(&o.Spec.Template)
	case *batchv1.CronJob:
		trimTemplate(&o.Spec.JobTemplate.Spec.Template)
	}
}

func trimTemplate(template *corev1.PodTemplateSpec) {
	*template = corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: template.Labels},
		Spec:       corev1.PodSpec{NodeName: template.Spec.NodeName},
	}
}

func trimPod(pod *corev1.Pod) {
	pod.Spec.SecurityContext = nil
	pod.Spec.Volumes = slices.Clone(slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Projected != nil || v.ConfigMap != nil || v.Secret != nil
	}))
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for at, c := range containers {
			containers[at] = corev1.Container{
				Name: c.Name, Image: c.Image, Command: c.Command, Args: c.Args, Env: c.Env, Ports: c.Ports,
				ReadinessProbe: c.ReadinessProbe, RestartPolicy: c.RestartPolicy,
				Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests},
			}
		}
	}
	status := &pod.Status
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for at, c := range containers {
			containers[at] = corev1.ContainerStatus{
				Name: c.Name, Ready: c.Ready, RestartCount: c.RestartCount,
				State: c.State, LastTerminationState: c.LastTerminationState,
			}
		}
	}
}

// TellingReasons are those of the only events that a judgement reads.
var TellingReasons = []string{
	"FailedKillPod", "FailedCreate", "FailedCreatePodSandBox", "NetworkNotReady", "FailedMount", "FailedAttachVolume",
	"Unhealthy", "TriggeredScaleUp", "Nominated", "LateConnections",
}
