package objects

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/tunnel"
)

// The ports of a tunnel server, other than the one for agents.
const tunnelRelayPort, tunnelControlPort = state.APIPort + 1, state.APIPort + 2

// tunnelSocket is abstract, so it is shared through the pod's network namespace. A path would need an emptyDir
// volume, for which every drain asks for consent.
const tunnelSocket = "@garboard-tunnel"

// addTunnelServer gives an API server's pod the sidecar, which the kubelet starts before it and stops after it.
func (b Builder) addTunnelServer(pod *corev1.Pod, main *corev1.Container, pods v1alpha1.Pods, args []string) {
	sidecar := container(pods, spec.TunnelContainer, b.Image, args)
	sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	// The API server is started when this passes, which is when the agents have connected.
	sidecar.StartupProbe = probe(tunnelControlPort, tunnel.StartedPath, 1, 120)
	sidecar.LivenessProbe = livenessProbe(tunnelControlPort, tunnel.LivePath)
	// Older hosts do not look for a named port among the sidecars.
	main.Ports = append(main.Ports, corev1.ContainerPort{Name: spec.TunnelContainer, ContainerPort: tunnel.DefaultPort})
	pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 1, sidecar)
}

// tunnelServicePort goes by a name, so that it leads only to the API servers that have a tunnel server.
func (b Builder) tunnelServicePort(settings v1alpha1.Tunnel) corev1.ServicePort {
	port := servicePort(spec.TunnelContainer, tunnel.DefaultPort)
	port.TargetPort = intstr.FromString(spec.TunnelContainer)
	switch serviceType := b.Plane.ServiceType(); {
	case serviceType == corev1.ServiceTypeNodePort:
		port.NodePort = cmp.Or(settings.Port, b.Plane.Endpoint.TunnelNodePort)
	case !b.Plane.SharesAddress():
		port.Port = cmp.Or(settings.Port, port.Port)
	}
	return port
}
