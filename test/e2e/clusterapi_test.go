//go:build e2e

package e2e_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

const (
	clusterAPIVersion = "v1.14.2"
	providerVersion   = "v0.2.0"
	// kubeletVersion is that of the bed's machines. A Machine is up to date only if its kubelet has its version.
	kubeletVersion = "1.34.3"
)

// management is the bed's own cluster, after clusterctl has installed Cluster API and Garboard in it.
type management struct {
	harness.Cluster
	bed testbed.Bed
	// repository has the providers' files, and clusterctl's configuration.
	repository string
}

func newManagement(t *testing.T) management {
	deleteShared(t)
	bed, cluster := host(t)
	m := management{Cluster: cluster, bed: bed, repository: t.TempDir()}
	m.Garboard("install", "--image", testbed.GarboardImage, "--components=controlplane,cluster-api").
		Refuses("needs Cluster API")
	m.Garboard("uninstall").OK()
	m.Kubectl("wait", "crd/controlplanes.garboard.dev", "--for=delete", "--timeout=1m").OK()
	// The next operator then need not wait for the Lease to expire.
	m.Kubectl("delete", "leases", "--all", "-n", install.DefaultNamespace).OK()
	m.writeRepository()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.Kubectl("get", "cluster-api,controlplanes,pods", "-A", "-o", "wide"))
			t.Log(m.Kubectl("logs", "-n", "capi-system", "deployment/capi-controller-manager", "--tail=20"))
			t.Log(m.Kubectl("logs", "-n", install.DefaultNamespace, "-l", "app.kubernetes.io/name", "--tail=20"))
		}
		m.clusterctl("delete", "--all").OK()
		m.Garboard("uninstall").OK()
		m.Kubectl("delete", "crd", "-l", "clusterctl.cluster.x-k8s.io").OK()
		m.Garboard("install", "--image", testbed.GarboardImage).OK()
	})
	m.initialize()
	harness.Must(t, bed.AddKubernetes(kubeletVersion, harness.Binaries(t, kubeletVersion)))
	m.Kubectl("wait", "deployments", "-A", "-l", "cluster.x-k8s.io/provider", "--for=condition=Available",
		"--timeout=3m").OK()
	m.Garboard("install").Refuses("use clusterctl")
	runInfrastructure(t, m)
	return m
}

func (m management) releaseFile(name string) string {
	return filepath.Join(m.repository, "control-plane-garboard", providerVersion, name)
}

// writeRepository lays the providers' releases out as a local repository, and loads Cluster API's images.
func (m management) writeRepository() {
	harness.Run(m.T, exec.Command(harness.Build(m.T, "hack/clusterctl"),
		providerVersion, testbed.GarboardImage, m.releaseFile(""))).OK()
	config := fmt.Sprintf("providers:\n- {name: garboard, type: ControlPlaneProvider, url: %q}\n",
		m.releaseFile("control-plane-components.yaml"))
	for _, p := range []struct{ name, kind, program, file, image, prefix string }{
		{
			"cluster-api", "CoreProvider", "capi-core", "cluster-api/%s/core-components.yaml",
			"cluster-api-controller", "capi",
		},
		{
			"kubeadm", "BootstrapProvider", "capi-kubeadm", "bootstrap-kubeadm/%s/bootstrap-components.yaml",
			"kubeadm-bootstrap-controller", "capi-kubeadm-bootstrap",
		},
	} {
		program, image := harness.Tool(m.T, p.program), testbed.Registry+"/"+p.program+":test"
		harness.Must(m.T, m.bed.Distribute(image, program, m.bed.First(testbed.Nodes)...))
		components := strings.NewReplacer(
			"gcr.io/k8s-staging-cluster-api/"+p.image+":main", image,
			"imagePullPolicy: Always", "imagePullPolicy: Never",
			"- /manager\n", "- /usr/local/bin/"+p.program+"\n",
		).Replace(m.read(program + ".yaml"))
		file := filepath.Join(m.repository, fmt.Sprintf(p.file, clusterAPIVersion))
		m.write(file, m.withWebhookCertificate(components, p.prefix))
		m.write(filepath.Join(filepath.Dir(file), "metadata.yaml"),
			m.read(filepath.Join(filepath.Dir(program), "capi-metadata.yaml")))
		config += fmt.Sprintf("- {name: %s, type: %s, url: %q}\n", p.name, p.kind, file)
	}
	m.write(filepath.Join(m.repository, "clusterctl.yaml"), config)
}

func (m management) read(path string) string {
	content, err := os.ReadFile(path)
	harness.Must(m.T, err)
	return string(content)
}

func (m management) write(path, content string) {
	harness.Must(m.T, os.MkdirAll(filepath.Dir(path), 0o755))
	harness.Must(m.T, os.WriteFile(path, []byte(content), 0o644))
}

// openKind is a CRD whose objects may have any fields.
func openKind(group, version, kind string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s, labels: {cluster.x-k8s.io/v1beta2: %[2]s, clusterctl.cluster.x-k8s.io: ""}}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[4]s}
  versions:
    - {name: %[2]s, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, version, kind, strings.ToLower(kind)+"s")
}

// initialize runs clusterctl init. cert-manager's images are not at hand, so only its kinds are installed.
func (m management) initialize() {
	m.Apply(openKind("cert-manager.io", "v1", "Issuer") + openKind("cert-manager.io", "v1", "Certificate")).OK()
	m.Kubectl("wait", "crd", "--all", "--for=condition=Established").OK()
	m.clusterctl("init", "--core", "cluster-api:"+clusterAPIVersion, "--bootstrap", "kubeadm:"+clusterAPIVersion,
		"--control-plane", "garboard:"+providerVersion).OK()
}

// withWebhookCertificate does cert-manager's work on the manifests of one of Cluster API's managers.
func (m management) withWebhookCertificate(manifests, prefix string) string {
	authority, err := pki.NewAuthority(prefix, time.Now())
	harness.Must(m.T, err)
	service := prefix + "-webhook-service"
	identity := pki.Identity{Name: service, Hosts: []string{service + "." + prefix + "-system.svc"}}
	pair, err := authority.Issue(identity, time.Now())
	harness.Must(m.T, err)
	trusting := regexp.MustCompile(`(?m)^( +)clientConfig:$`).ReplaceAllString(manifests,
		"$0\n$1  caBundle: "+base64.StdEncoding.EncodeToString(authority.Cert))
	return trusting + "---\n" + tlsSecret(service+"-cert", pair)
}

func tlsSecret(name string, pair pki.Pair) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {tls.crt: %q, tls.key: %q}\n",
		name, pair.Cert, pair.Key)
}

func (m management) clusterctlCommand(args ...string) *exec.Cmd {
	config := filepath.Join(m.repository, "clusterctl.yaml")
	cmd := m.Command(harness.Tool(m.T, "clusterctl"), append(args, "--config", config)...)
	cmd.Env = append(cmd.Env,
		"CLUSTERCTL_DISABLE_VERSIONCHECK=true", "XDG_CONFIG_HOME="+m.repository, "CLUSTER_TOPOLOGY=true",
		"INFRASTRUCTURE=Bed", "GARBOARD_IMAGE_REGISTRY="+testbed.Registry, "GARBOARD_EXPOSURE=NodePort",
		"GARBOARD_TUNNEL=true", "POD_CIDR=10.203.0.0/16")
	return cmd
}

func (m management) clusterctl(args ...string) harness.Result {
	m.T.Helper()
	return harness.Run(m.T, m.clusterctlCommand(args...))
}
