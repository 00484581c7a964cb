package adopt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
)

// kubeadmConfig is what matters of the ClusterConfiguration that kubeadm and Kamaji keep in a cluster.
type kubeadmConfig struct {
	KubernetesVersion string
	Networking        struct{ DNSDomain, PodSubnet, ServiceSubnet string }
	APIServer         struct {
		CertSANs  []string
		ExtraArgs extraArgs
	}
	ControllerManager, Scheduler struct{ ExtraArgs extraArgs }
}

type extraArg struct{ Name, Value string }

// extraArgs is a list in kubeadm's v1beta4, and a map before that.
type extraArgs []extraArg

func (e *extraArgs) UnmarshalJSON(encoded []byte) error {
	var byName map[string]string
	if json.Unmarshal(encoded, &byName) != nil {
		return json.Unmarshal(encoded, (*[]extraArg)(e))
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		*e = append(*e, extraArg{name, byName[name]})
	}
	return nil
}

// describe returns the spec and the endpoint that the cluster's nodes and tokens depend on.
func (c *Cluster) describe(d *data, given v1alpha1.ControlPlaneSpec) (m backup.Manifest, _ error) {
	var kubeadm, kubelet, info corev1.ConfigMap
	var service corev1.Service
	err := cmp.Or(
		d.decode("configmaps/kube-system/kubeadm-config", &kubeadm),
		d.decode("configmaps/kube-system/kubelet-config", &kubelet),
		d.decode("configmaps/kube-public/cluster-info", &info),
		d.decode("services/specs/default/kubernetes", &service))
	if err != nil {
		return m, err
	}
	var config kubeadmConfig
	if err := yaml.Unmarshal([]byte(kubeadm.Data["ClusterConfiguration"]), &config); err != nil {
		return m, fmt.Errorf("its ConfigMap kubeadm-config cannot be read: %w", err)
	}
	s := &m.Spec
	if s.Version, err = chooseVersion(spec.NormalVersion(config.KubernetesVersion), given.Version); err != nil {
		return m, err
	}
	network := config.Networking
	s.Networking = v1alpha1.Networking{
		ServiceCIDR: cmp.Or(network.ServiceSubnet, given.Networking.ServiceCIDR),
		PodCIDR:     cmp.Or(network.PodSubnet, given.Networking.PodCIDR),
		DNSDomain:   cmp.Or(network.DNSDomain, given.Networking.DNSDomain),
	}
	if s.Networking.PodCIDR == "" {
		// The network plugin has ranges of its own.
		s.ControllerManager.ExtraArgs = []string{"--allocate-node-cidrs=false"}
	}
	*s = spec.WithDefaults(*s)
	s.Addons.KubeProxy.Disabled, s.Addons.CoreDNS.Disabled = true, true
	if settings, err := yaml.YAMLToJSON([]byte(kubelet.Data["kubelet"])); err == nil && kubelet.Data["kubelet"] != "" {
		s.Kubelet = &runtime.RawExtension{Raw: settings}
	}
	m.Endpoint.URL, s.Endpoint.ExtraNames = endpointOf(info), config.APIServer.CertSANs
	if endpoint, err := url.Parse(m.Endpoint.URL); err == nil && endpoint.Hostname() != "" {
		s.Endpoint.ExtraNames = joined(s.Endpoint.ExtraNames, []string{endpoint.Hostname()})
	}
	c.carryFlags(s, config)
	m.HighestMinor, m.Unemulated = kubeversion.MinorOf(s.Version), s.Version
	s.AllowUntestedVersion = given.AllowUntestedVersion
	if err := spec.Validate(*s); err != nil {
		return m, err
	}
	return m, checkServiceRange(s.Networking, service)
}

// chooseVersion keeps the minor version, since an upgrade is a change of its own.
func chooseVersion(own, given string) (string, error) {
	own, _, _ = strings.Cut(strings.ReplaceAll(own, "+", "-"), "-")
	switch {
	case own == "" && given == "":
		return "", errors.New("it has no ConfigMap kubeadm-config that names its version of Kubernetes; give --version")
	case own != "" && given != "" && kubeversion.MinorOf(own) != kubeversion.MinorOf(given):
		return "", fmt.Errorf("it is from Kubernetes %s; adopt it with that minor version, and upgrade afterwards", own)
	}
	return cmp.Or(given, own), nil
}

// endpointOf is empty if the cluster does not say where it was.
func endpointOf(info corev1.ConfigMap) string {
	if kubeconfig, err := clientcmd.Load([]byte(info.Data["kubeconfig"])); err == nil {
		for _, cluster := range kubeconfig.Clusters {
			return cluster.Server
		}
	}
	return ""
}

// carriedFlags decide which tokens are valid. The others may name files on the old machines.
var carriedFlags = []string{"service-account-issuer", "api-audiences"}

func (c *Cluster) carryFlags(s *v1alpha1.ControlPlaneSpec, config kubeadmConfig) {
	var dropped []string
	for _, arg := range config.APIServer.ExtraArgs {
		switch {
		case slices.Contains(carriedFlags, arg.Name):
			s.APIServer.ExtraArgs = append(s.APIServer.ExtraArgs, "--"+arg.Name+"="+arg.Value)
		case arg.Name != "encryption-provider-config" && !strings.HasPrefix(arg.Name, "etcd-"):
			dropped = append(dropped, "the API server's --"+arg.Name)
		}
	}
	for _, arg := range config.ControllerManager.ExtraArgs {
		dropped = append(dropped, "the controller-manager's --"+arg.Name)
	}
	for _, arg := range config.Scheduler.ExtraArgs {
		dropped = append(dropped, "the scheduler's --"+arg.Name)
	}
	if len(dropped) > 0 {
		c.warn("the plane has these flags only if its spec gives them: " + plaintext.List(dropped))
	}
}

func checkServiceRange(networking v1alpha1.Networking, kubernetes corev1.Service) error {
	first := spec.Ranges(networking.ServiceCIDR)[0].Addr().Next().String()
	if address := kubernetes.Spec.ClusterIP; address != "" && address != first {
		return fmt.Errorf("its kubernetes Service is at %s, which is not the first address of %s; "+
			"give spec.networking.serviceCIDR with -f", address, networking.ServiceCIDR)
	}
	return nil
}
