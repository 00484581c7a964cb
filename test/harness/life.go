package harness

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/kubebin"
)

// Version is the Kubernetes of the tests' local planes, which is the newest that a package has.
// OlderVersion is the one from which they upgrade. The bed runs the newest that Garboard supports.
const Version, OlderVersion = "1.34.3", "1.33.4"

// Binaries is the folder with a version of Kubernetes.
func Binaries(t testing.TB, version string) string {
	t.Helper()
	set, err := kubebin.Installed(t.Context(), version)
	if err != nil {
		Lacks(t, "Kubernetes "+version+" is not installed; run go run ./hack/kubebin "+version)
	}
	return filepath.Dir(set.APIServer)
}

// Runner runs a garboard command on one plane, local or hosted.
type Runner func(verb string, args ...string) Result

// Run is the default plane's Runner.
func (m *Machine) Run(verb string, args ...string) Result {
	m.T.Helper()
	return m.Garboard(append([]string{verb}, args...)...)
}

// UpgradeBothWays takes a plane to the next minor version under emulation, back, and there for good.
func (c Cluster) UpgradeBothWays(run Runner, from, to string) {
	c.T.Helper()
	older, newer := kubeversion.MinorVersion(kubeversion.MinorOf(from)),
		kubeversion.MinorVersion(kubeversion.MinorOf(to))
	for _, change := range []struct{ version, emulate, minor, proxy string }{
		{to, older, older, from}, {from, "", older, from}, {to, "", newer, to},
	} {
		status := Decode[v1alpha1.ControlPlane](run("set", "--version", change.version, "--emulate", change.emulate,
			"-o", "json").OK("back up: ")).Status
		rolled := status.Version == change.version && status.Schedulers[0].Version == change.version
		if !rolled || status.EmulatedVersion != change.emulate || status.HighestVersion != change.minor {
			c.T.Errorf("after %+v the status is %+v", change, status)
		}
		c.Kubectl("get", "--raw", "/version").OK(`"gitVersion": "v`+change.version,
			`"emulationMinor": "`+change.minor[2:])
		c.Kubectl("get", "daemonset", "kube-proxy", "-n", "kube-system", "-o", "wide").OK("kube-proxy:v" + change.proxy)
	}
}

// Node adds a Node that has only a kubelet's version, and returns what removes it.
func (c Cluster) Node(name, kubelet string) (remove func()) {
	c.T.Helper()
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: kubelet}},
	}
	Must(c.T, c.Client().Create(c.T.Context(), node))
	return func() { c.Kubectl("delete", "node", name).OK() }
}

// Fill stores ConfigMaps of half a MiB each, and returns what deletes them. It stops at the first that is refused.
func (c Cluster) Fill(mebibytes int) (empty func(), refused error) {
	typed, content := c.Client(), make([]byte, 512<<10)
	const namespace = "kube-public"
	ballast := client.MatchingLabels{"ballast": "true"}
	for n := 0; n < 2*mebibytes && refused == nil; n++ {
		rand.Read(content)
		refused = typed.Create(c.T.Context(), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "ballast-", Labels: ballast},
			BinaryData: map[string][]byte{"b": content},
		})
	}
	return func() {
		Must(c.T, typed.DeleteAllOf(c.T.Context(), &corev1.ConfigMap{}, client.InNamespace(namespace), ballast))
	}, refused
}

// Belongings are what a cluster's users had at the time of a backup, and expect to have again.
type Belongings struct {
	Cluster
	objects, token string
	cached         func() []string
}

// Belongings stores a Secret, takes a token and the admin's kubeconfig, and starts an informer that
// runs until the test ends.
func (c Cluster) Belongings() Belongings {
	c.T.Helper()
	kubeconfig, err := os.ReadFile(c.Kubeconfig)
	Must(c.T, err)
	c.Kubeconfig = File(c.T, "kubeconfig", string(kubeconfig))
	c.Kubectl("create", "secret", "generic", "belonging", "--from-literal=a=open sesame").OK()
	c.Kubectl("create", "configmap", "belonging").OK()
	c.Kubectl("create", "serviceaccount", "belonging").OK()
	b := Belongings{Cluster: c, token: strings.TrimSpace(c.Kubectl("create", "token", "belonging").OK().Stdout)}
	source := cache.NewListWatchFromClient(coreclient.NewForConfigOrDie(c.Config()).RESTClient(), "configmaps",
		"default", fields.Everything())
	informer := cache.NewSharedInformer(source, &corev1.ConfigMap{}, 0)
	go informer.RunWithContext(c.T.Context())
	b.cached = informer.GetStore().ListKeys
	b.objects = b.list()
	return b
}

func (b Belongings) list() string {
	b.T.Helper()
	const kinds = "namespaces,configmaps,secrets,serviceaccounts,services,deployments,daemonsets," +
		"clusterroles,clusterrolebindings"
	return b.Kubectl("get", "-A", kinds,
		"-o", `jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.uid}{"\n"}{end}`).OK().Stdout
}

func (b Belongings) awaitCached(has, lacks string) {
	b.T.Helper()
	Eventually(b.T, func() error {
		if cached := b.cached(); !slices.Contains(cached, "default/"+has) || slices.Contains(cached, "default/"+lacks) {
			return fmt.Errorf("the informer should have %s and not %s, and has %s", has, lacks, cached)
		}
		return nil
	})
}

// Diverge makes changes after the backup, which the informer sees.
func (b Belongings) Diverge() {
	b.T.Helper()
	b.Kubectl("create", "configmap", "afterwards").OK()
	b.Kubectl("delete", "configmap", "belonging").OK()
	b.awaitCached("afterwards", "belonging")
}

// WantBack checks a restored plane at the same endpoint, with the old kubeconfig.
func (b Belongings) WantBack() {
	b.T.Helper()
	b.WantAt(b.Config().Host)
	b.awaitCached("belonging", "afterwards")
}

// WantAt checks a restored plane at any endpoint, with the old credentials.
func (b Belongings) WantAt(server string) {
	b.T.Helper()
	b.Cluster = b.At(server)
	b.WantKept()
	var namespaces corev1.NamespaceList
	Must(b.T, b.Client().List(b.T.Context(), &namespaces))
	if revision, _ := strconv.Atoi(namespaces.ResourceVersion); revision < 1_000_000_000 {
		b.T.Errorf("the revision is %d", revision)
	}
}

// WantKept checks that the objects are there, and that the old kubeconfig, Secret and token work.
func (b Belongings) WantKept() {
	b.T.Helper()
	present := b.list()
	for object := range strings.Lines(b.objects) {
		if !strings.Contains(present, object) {
			b.T.Errorf("%s is gone", strings.TrimSpace(object))
		}
	}
	b.Kubectl("get", "secret", "belonging", "-o", "go-template={{.data.a | base64decode}}").OK("open sesame")
	b.WithToken(b.token).Kubectl("auth", "whoami").OK("system:serviceaccount:default:belonging")
}
