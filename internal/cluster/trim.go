package cluster

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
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
	case *corev1.Event:
		o.FirstTimestamp, o.ReportingController, o.ReportingInstance, o.Source.Component = metav1.Time{}, "", "", ""
	case *corev1.Service, *corev1.Namespace:
		object.SetAnnotations(nil)
	case *discoveryv1.EndpointSlice:
		o.Annotations, o.Ports = nil, nil
		for at := range o.Endpoints {
			o.Endpoints[at].Addresses = nil
		}
	case *certificatesv1.CertificateSigningRequest:
		o.Spec.Request = nil
	case *appsv1.Deployment:
		trimWorkload(o, &o.Spec.Template)
	case *appsv1.ReplicaSet:
		trimWorkload(o, &o.Spec.Template)
	case *appsv1.StatefulSet:
		trimWorkload(o, &o.Spec.Template)
	case *appsv1.DaemonSet:
		trimWorkload(o, &o.Spec.Template)
	case *batchv1.Job:
		trimTemplate(&o.Spec.Template)
	case *batchv1.CronJob:
		trimTemplate(&o.Spec.JobTemplate.Spec.Template)
	}
}

func trimWorkload(workload metav1.Object, template *corev1.PodTemplateSpec) {
	workload.SetAnnotations(nil)
	trimTemplate(template)
}

func trimTemplate(template *corev1.PodTemplateSpec) {
	*template = corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: template.Labels},
		Spec:       corev1.PodSpec{NodeName: template.Spec.NodeName},
	}
}

func trimPod(pod *corev1.Pod) {
	spec, status := &pod.Spec, &pod.Status
	spec.SecurityContext, spec.EnableServiceLinks, spec.PreemptionPolicy, spec.ImagePullSecrets = nil, nil, nil, nil
	spec.DNSPolicy, spec.ServiceAccountName, spec.DeprecatedServiceAccount = "", "", ""
	status.StartTime, status.HostIP, status.HostIPs, status.QOSClass = nil, "", nil, ""
	for at := range pod.OwnerReferences {
		pod.OwnerReferences[at].BlockOwnerDeletion = nil
	}
	if pod.Annotations[AnnotationNetworkStatus] != "" {
		delete(pod.Annotations, AnnotationOldNetworkStatus)
	}
	trimVolumes(pod)
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for at, c := range containers {
			containers[at] = trimContainer(c)
		}
	}
	for at := range status.Conditions {
		status.Conditions[at].LastProbeTime = metav1.Time{}
	}
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for at, c := range containers {
			containers[at] = trimContainerStatus(c)
		}
	}
}

func trimVolumes(pod *corev1.Pod) {
	// A pod that has not started may be waiting for one of its ConfigMaps or Secrets.
	started := pod.Status.Phase != corev1.PodPending
	pod.Spec.Volumes = slices.Clone(slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
		return v.Projected != nil || v.DownwardAPI != nil || started && (v.ConfigMap != nil || v.Secret != nil)
	}))
	for _, volume := range pod.Spec.Volumes {
		if volume.ConfigMap != nil {
			volume.ConfigMap.Items, volume.ConfigMap.DefaultMode = nil, nil
		}
		if volume.Secret != nil {
			volume.Secret.Items, volume.Secret.DefaultMode = nil, nil
		}
	}
}

func trimContainer(c corev1.Container) corev1.Container {
	for at := range c.Ports {
		c.Ports[at].Protocol, c.Ports[at].HostIP = "", ""
	}
	for at := range c.Env {
		c.Env[at].ValueFrom = nil
	}
	if c.ReadinessProbe != nil {
		*c.ReadinessProbe = corev1.Probe{ProbeHandler: c.ReadinessProbe.ProbeHandler}
	}
	return corev1.Container{
		Name: c.Name, Image: c.Image, Command: c.Command, Args: c.Args, Env: c.Env, Ports: c.Ports,
		ReadinessProbe: c.ReadinessProbe, RestartPolicy: c.RestartPolicy,
		Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests},
	}
}

func trimContainerStatus(c corev1.ContainerStatus) corev1.ContainerStatus {
	for _, ended := range []*corev1.ContainerStateTerminated{c.State.Terminated, c.LastTerminationState.Terminated} {
		if ended != nil {
			ended.ContainerID = ""
		}
	}
	return corev1.ContainerStatus{
		Name: c.Name, Ready: c.Ready, RestartCount: c.RestartCount,
		State: c.State, LastTerminationState: c.LastTerminationState,
	}
}

// TellingNormalReasons are those of the only events of the type Normal that a judgement reads.
var TellingNormalReasons = []string{
	"TriggeredScaleUp", "Nominated", "CIDRNotAvailable", "CIDRAssignmentFailed", "FailedBinding",
	"ExternalProvisioning",
}

// TellingWords has a part of the reason or the message of every event that a judgement reads. A dump's other events
// are not parsed. YAML may fold a message at any space past its first few words.
var TellingWords = append([]string{
	"FailedKillPod", "FailedCreate", "NetworkNotReady", "FailedMount", "FailedAttachVolume", "Unhealthy",
	"LateConnections", "ProvisioningFailed", "Failed to pull", "FailedToRetrieveImagePullSecret", "EtcdLeaderChange",
	"EvictionThresholdMet", "webhook", "x509:", "etcdserver:",
}, TellingNormalReasons...)
