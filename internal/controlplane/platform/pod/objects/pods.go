package objects

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/gateway"
)

// stagedPart labels a member that is being restored, so that no Service or rule for the plane's members matches it.
const stagedPart = "restore"

// PodMeta is the part of a pod that is kept up to date while it runs.
func (b Builder) PodMeta(i state.Instance) metav1.ObjectMeta {
	meta := b.Owned(i.Name)
	meta.Labels[LabelPart], meta.Labels[LabelInstance] = string(i.Part), i.Name
	meta.Annotations = map[string]string{}
	if i.Part == plan.APIServer {
		meta.Labels[LabelServing] = strconv.FormatBool(!i.Withheld)
	}
	if i.Part != plan.Etcd {
		return meta
	}
	meta.Labels[LabelVoter] = strconv.FormatBool(i.CountsAsVoter())
	if i.Role == plan.Staged {
		meta.Labels[LabelPart] = stagedPart
	}
	// A member of an abandoned cluster keeps that cluster's ID, or it could found another.
	if i.Role != plan.Removed {
		meta.Annotations[annotationClusterID] = b.Plane.ClusterIDOf(i)
		meta.Annotations[annotationJoin] = b.Plane.JoinList(i, b.MemberAddress)
		meta.Annotations[annotationSeed] = string(i.Seed)
	}
	return meta
}

// Pod runs an instance. Its main container is named after the part, and its files are in a Secret of its own name.
func (b Builder) Pod(i state.Instance, launch platform.Launch) *corev1.Pod {
	pods := launch.Spec.Pods
	pod := newPod(b.PodMeta(i), pods, b.Plane.Hosted.UserID)
	pod.Annotations[AnnotationRevision], pod.Annotations[AnnotationTerm] = launch.Revision, launch.Term.String()
	b.place(pod, i, pods)

	main := container(pods, string(i.Part), b.Image, launch.Args)
	if row := component.Of(i.Part); row.Program != "" {
		main.Image, main.Command = component.Image(launch.Spec, row.Program), []string{"/usr/local/bin/" + row.Program}
		main.Args = component.Literal(launch.Args)
		main.ReadinessProbe = probe(ControllerPort, row.ReadyPath, 2, 3)
		main.LivenessProbe = livenessProbe(ControllerPort, "/healthz")
		pod.Labels[LabelRevision] = i.Revision
		extend(pod, &main, component.Settings(&launch.Spec, i.Part))
	}
	switch i.Part {
	case plan.Etcd:
		b.fitMember(pod, &main, i)
	case plan.APIServer:
		b.fitAPIServer(pod, &main, launch.Spec)
	}
	if len(launch.TunnelArgs) > 0 {
		b.addTunnelServer(pod, &main, pods, launch.TunnelArgs)
	}
	pod.Spec.Containers = []corev1.Container{main}
	return pod
}

func (b Builder) fitMember(pod *corev1.Pod, main *corev1.Container, member state.Instance) {
	fromAnnotation := func(variable, name string) corev1.EnvVar {
		field := &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + name + "']"}
		return corev1.EnvVar{Name: variable, ValueFrom: &corev1.EnvVarSource{FieldRef: field}}
	}
	main.Env = []corev1.EnvVar{
		fromAnnotation("CLUSTER_ID", annotationClusterID),
		fromAnnotation("JOIN", annotationJoin),
		fromAnnotation("SEED", annotationSeed),
	}
	const controlPort = MemberPort + 2
	main.ReadinessProbe, main.LivenessProbe = probe(controlPort, "/readyz", 1, 2), livenessProbe(controlPort, "/livez")
	mountClaim(pod, main, b.Of(member.Name))
}

// fitAPIServer gives the server a gateway to etcd as a sidecar, which the kubelet stops last.
func (b Builder) fitAPIServer(pod *corev1.Pod, main *corev1.Container, s v1alpha1.ControlPlaneSpec) {
	pod.Annotations[AnnotationHosts] = strings.Join(slices.Concat(b.apiHosts(b.Plane), s.Endpoint.ExtraNames), " ")
	main.StartupProbe = probe(state.APIPort, "/readyz", 1, 300)
	main.ReadinessProbe = probe(state.APIPort, gateway.ReadyPath, 1, 3)
	// A slow server stays in the Service. The operator takes out one that is silent while others answer.
	main.ReadinessProbe.TimeoutSeconds = 10
	main.LivenessProbe = livenessProbe(state.APIPort, gateway.LivePath)
	// The official binary has this as a file capability, and cannot be started without it.
	main.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}

	authority, certificate, key := component.EtcdClientFiles()
	sidecar := container(s.Pods, string(plan.Gateway), b.Image, []string{
		"gateway", fmt.Sprint("--listen=", MemberPort), fmt.Sprint("--metrics-listen=:", gatewayMetricsPort),
		"--backends-seed=" + b.MemberAddress(state.Instance{Name: SuffixEtcd}).Control(),
		"--ca-file=" + authority, "--cert-file=" + certificate, "--key-file=" + key,
	})
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	sidecar.LivenessProbe = probe(gatewayMetricsPort, "/livez", 5, 3)
	sidecar.LivenessProbe.HTTPGet.Scheme = corev1.URISchemeHTTP
	pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 0, sidecar)
	// After its delay, an API server gives its requests up to a minute.
	grace := s.APIServer.ShutdownDelay.Or(shutdownDelay) + 70*time.Second
	pod.Spec.TerminationGracePeriodSeconds = new(int64(grace.Seconds()))
}
