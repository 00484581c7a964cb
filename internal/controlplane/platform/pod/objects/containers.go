package objects

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// backupsResources is the key of the backup pod's container in spec.pods.resources. The others are parts.
const backupsResources = "backups"

var defaultRequests = map[string]struct{ cpu, memory string }{
	string(plan.Etcd):              {"100m", "128Mi"},
	string(plan.Gateway):           {"10m", "32Mi"},
	spec.TunnelContainer:           {"10m", "32Mi"},
	string(plan.APIServer):         {"200m", "384Mi"},
	string(plan.ControllerManager): {"50m", "96Mi"},
	string(plan.Scheduler):         {"25m", "64Mi"},
	backupsResources:               {"10m", "32Mi"},
}

// The spec may override these. A mesh's proxy could stop before a member has handed over. Cluster Autoscaler
// would never remove a node with a pod of a controller that it does not know, whatever the budgets allow.
var (
	defaultLabels      = labels.Set{"sidecar.istio.io/inject": "false"}
	defaultAnnotations = labels.Set{
		"linkerd.io/inject": "disabled", "cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
	}
)

// newPod has what all of a plane's pods have. Its files are in a Secret of its own name.
func newPod(meta metav1.ObjectMeta, pods v1alpha1.Pods, user int64) *corev1.Pod {
	meta.Labels = labels.Merge(labels.Merge(defaultLabels, pods.Labels), meta.Labels)
	meta.Annotations = labels.Merge(labels.Merge(defaultAnnotations, pods.Annotations), meta.Annotations)
	files := &corev1.SecretVolumeSource{SecretName: meta.Name, DefaultMode: new(int32(0o400))}
	return &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		NodeSelector:                 pods.NodeSelector,
		Affinity:                     pods.Affinity.DeepCopy(),
		Tolerations:                  pods.Tolerations,
		ImagePullSecrets:             pods.ImagePullSecrets,
		PriorityClassName:            pods.PriorityClassName,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext:              podSecurity(user),
		Volumes: []corev1.Volume{
			{Name: spec.FilesVolume, VolumeSource: corev1.VolumeSource{Secret: files}},
		},
	}}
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

// container is named after its key in spec.pods.resources.
func container(pods v1alpha1.Pods, name, image string, args []string) corev1.Container {
	resources, given := pods.Resources[name]
	if !given {
		resources.Requests = corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse(defaultRequests[name].cpu),
			corev1.ResourceMemory: resource.MustParse(defaultRequests[name].memory),
		}
	}
	return corev1.Container{
		Name: name, Image: image, Args: args, WorkingDir: spec.FilesDir, Resources: resources,
		VolumeMounts: []corev1.VolumeMount{
			{Name: spec.FilesVolume, MountPath: spec.FilesDir, ReadOnly: true},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext:          restricted(),
	}
}

func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}

// extend adds the user's sidecars, volumes and environment. The kubelet stops a sidecar after the program.
func extend(pod *corev1.Pod, main *corev1.Container, settings *v1alpha1.Component) {
	main.Env = append(main.Env, settings.Env...)
	main.VolumeMounts = append(main.VolumeMounts, settings.VolumeMounts...)
	pod.Spec.Volumes = append(pod.Spec.Volumes, settings.Volumes...)
	for _, sidecar := range settings.Sidecars {
		sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		sidecar.TerminationMessagePolicy = cmp.Or(sidecar.TerminationMessagePolicy, main.TerminationMessagePolicy)
		if sidecar.SecurityContext == nil {
			// The restricted Pod Security level allows a writable root, and many images need one.
			sidecar.SecurityContext = restricted()
			sidecar.SecurityContext.ReadOnlyRootFilesystem = nil
		}
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, sidecar)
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
