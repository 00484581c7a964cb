package component

import (
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
)

// KubeProxyArgs are kube-proxy's flags, other than those that name its node.
func KubeProxyArgs(s v1alpha1.ControlPlaneSpec) []string {
	// Kubernetes means to change the default mode, and an upgrade must not change it under running nodes.
	defaults := flags{"proxy-mode": "iptables"}
	return commandLine(flags{"cluster-cidr": s.Networking.PodCIDR}, defaults, s.Addons.KubeProxy.ExtraArgs)
}

func kubeletPatch(s v1alpha1.ControlPlaneSpec) ([]byte, error) {
	fields, err := embedded("kubelet", s.Kubelet, "kubelet.config.k8s.io/v1beta1", "KubeletConfiguration")
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// KubeletConfiguration merges spec.kubelet into some defaults. Both the defaults and the result are YAML.
func KubeletConfiguration(s v1alpha1.ControlPlaneSpec, defaults string) (string, error) {
	patch, err := kubeletPatch(s)
	if err != nil {
		return "", err
	}
	base, err := yaml.YAMLToJSON([]byte(defaults))
	if err != nil {
		return "", err
	}
	merged, err := jsonpatch.MergePatch(base, patch)
	if err != nil {
		return "", err
	}
	text, err := yaml.JSONToYAML(merged)
	return string(text), err
}
