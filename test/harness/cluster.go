package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/internal/kubeclient"
)

// Cluster is any Kubernetes API that a test has started.
type Cluster struct {
	T          testing.TB
	Kubeconfig string
	// Prefix is a command that clients run under, such as nsenter.
	Prefix []string
}

// Command prepares a client of the cluster.
func (c Cluster) Command(program string, args ...string) *exec.Cmd {
	line := slices.Concat(c.Prefix, []string{program}, args)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+filepath.Join(scratch, "kubectl"))
	return cmd
}

// Kubectl runs the real kubectl.
func (c Cluster) Kubectl(args ...string) Result {
	c.T.Helper()
	return Run(c.T, c.Command(Tool(c.T, "kubectl"), args...))
}

// Garboard runs garboard with the cluster as kubectl's current one.
func (c Cluster) Garboard(args ...string) Result {
	c.T.Helper()
	return Run(c.T, c.Command(Build(c.T, "cmd/garboard"), args...))
}

// Client reads and writes Kubernetes' kinds and Garboard's.
func (c Cluster) Client() client.WithWatch {
	c.T.Helper()
	typed, err := kubeclient.New(c.Config())
	Must(c.T, err)
	return typed
}

// Config is the admin's.
func (c Cluster) Config() *rest.Config {
	c.T.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	Must(c.T, err)
	return config
}

// Operator prepares an operator that runs outside the cluster, with the permissions of the installed one.
func (c Cluster) Operator(image string) func() *exec.Cmd {
	c.T.Helper()
	token := c.Kubectl("create", "token", "garboard-operator", "-n", install.DefaultNamespace).OK().Stdout
	c = c.WithToken(strings.TrimSpace(token))
	program := Build(c.T, "cmd/garboard")
	return func() *exec.Cmd {
		return c.Command(program, "operator", "--image", image, "--leader-elect=false", "--metrics-listen=0")
	}
}

// Apply applies a manifest.
func (c Cluster) Apply(manifest string, args ...string) Result {
	c.T.Helper()
	cmd := c.Command(Tool(c.T, "kubectl"), append([]string{"apply", "--validate=false", "-f", "-"}, args...)...)
	cmd.Stdin = strings.NewReader(manifest)
	return Run(c.T, cmd)
}

// In returns the cluster for use in a subtest.
func (c Cluster) In(t testing.TB) Cluster {
	c.T = t
	return c
}

// Await runs kubectl until it succeeds and prints a phrase.
func (c Cluster) Await(phrase string, args ...string) {
	c.T.Helper()
	Eventually(c.T, func() error { return c.Kubectl(args...).Err(phrase) })
}

// StartGarboard is Garboard in the background.
func (c Cluster) StartGarboard(args ...string) *Started {
	c.T.Helper()
	return Start(c.T, c.Command(Build(c.T, "cmd/garboard"), args...))
}

// At returns the cluster as it is reached at another URL.
func (c Cluster) At(server string) Cluster {
	return c.withKubeconfig(func(config *clientcmdapi.Config) {
		config.Clusters[config.CurrentContext].Server = server
	})
}

// WithToken returns the cluster as the holder of a token sees it.
func (c Cluster) WithToken(token string) Cluster {
	return c.withKubeconfig(func(config *clientcmdapi.Config) {
		*userOf(config) = clientcmdapi.AuthInfo{Token: token}
	})
}

// Anonymous returns the cluster as a stranger sees it. kubectl wants some credentials, and the server ignores these.
func (c Cluster) Anonymous() Cluster {
	return c.withKubeconfig(func(config *clientcmdapi.Config) {
		*userOf(config) = clientcmdapi.AuthInfo{Username: "nobody", Password: "none"}
	})
}

func userOf(config *clientcmdapi.Config) *clientcmdapi.AuthInfo {
	return config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
}

// withKubeconfig returns the cluster with an edited copy of its kubeconfig.
func (c Cluster) withKubeconfig(edit func(*clientcmdapi.Config)) Cluster {
	c.T.Helper()
	config, err := clientcmd.LoadFromFile(c.Kubeconfig)
	Must(c.T, err)
	edit(config)
	c.Kubeconfig = File(c.T, "kubeconfig", "")
	Must(c.T, clientcmd.WriteToFile(*config, c.Kubeconfig))
	return c
}

// Frozen has a copy of the kubeconfig as it is now.
func (c Cluster) Frozen() Cluster { return c.withKubeconfig(func(*clientcmdapi.Config) {}) }

// TokenSecret creates a Secret with a token that never expires, and returns a client that has the token.
func (c Cluster) TokenSecret(name string) Cluster {
	c.Apply(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
	  metadata: {name: ` + name + `, annotations: {kubernetes.io/service-account.name: default}}}`).OK()
	read := []string{"get", "secret", name, "-o", "go-template={{.data.token | base64decode}}"}
	c.Await("eyJ", read...)
	return c.WithToken(c.Kubectl(read...).OK().Stdout)
}

// Token returns a client that has a new token of the default ServiceAccount.
func (c Cluster) Token() Cluster {
	return c.WithToken(strings.TrimSpace(c.Kubectl("create", "token", "default").OK().Stdout))
}

// WhoAmI fails unless the API server knows the client. It trusts any server, so that only the credential counts.
func (c Cluster) WhoAmI() Result { return c.Kubectl("auth", "whoami", "--insecure-skip-tls-verify") }
