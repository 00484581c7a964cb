package objects

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

var defaultRequests = map[plan.Part]struct{ cpu, memory string }{
	plan.Etcd:              {"100m", "128Mi"},
	plan.Gateway:           {"10m", "32Mi"},
	plan.APIServer:         {"200m", "384Mi"},
	plan.ControllerManager: {"50m", "96Mi"},
	plan.Scheduler:         {"25m", "64Mi"},
}

// podSpec is what all of a plane's pods have. secret holds the pod's files.
func podSpec(pods v1alpha1.Pods, user int64, secret string) corev1.PodSpec {
	files := &corev1.SecretVolumeSource{SecretName: secret, DefaultMode: new(int32(0o400))}
	return corev1.PodSpec{
		NodeSelector:                 pods.NodeSelector,
		Tolerations:                  pods.Tolerations,
		ImagePullSecrets:             pods.ImagePullSecrets,
		PriorityClassName:            pods.PriorityClassName,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext:              podSecurity(user),
		Volumes: []corev1.Volume{
			{Name: "files", VolumeSource: corev1.VolumeSource{Secret: files}},
		},
	}
}

func podSecurity(user int64) *corev1.PodSecurityContext {
	security := &corev1.PodSecurityContext{
		RunAsNonRoot:        new(true),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
	}
	if user != 0 {
		security.RunAsUser, security.RunAsGroup, security.FSGroup = &user, &user, &user
	}
	return security
}

func container(part plan.Part, image string, args []string) corev1.Container {
	return corev1.Container{
		Name: string(part), Image: image, Args: args, WorkingDir: filesDir,
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse(defaultRequests[part].cpu),
			corev1.ResourceMemory: resource.MustParse(defaultRequests[part].memory),
		}},
		VolumeMounts:             []corev1.VolumeMount{{Name: "files", MountPath: filesDir, ReadOnly: true}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func mountClaim(pod *corev1.Pod, main *corev1.Container, claim string) {
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: "data", MountPath: volumeDir})
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim},
	}})
}

func probe(port int32, path string, periodSeconds, failures int32) *corev1.Probe {
	get := &corev1.HTTPGetAction{Scheme: corev1.URISchemeHTTPS, Port: intstr.FromInt32(port), Path: path}
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: get},
		PeriodSeconds: periodSeconds, FailureThreshold: failures, TimeoutSeconds: 3,
	}
}

// livenessProbe is patient, because a kubelet cannot tell a starved container from a hung one.
func livenessProbe(port int32, path string) *corev1.Probe {
	const seconds = 15
	patient := probe(port, path, seconds, 4)
	patient.TimeoutSeconds = seconds
	return patient
}
