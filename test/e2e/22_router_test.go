//go:build e2e

package e2e_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

const routerPort = 8443

// startTraefik runs it on the hub, for the Gateway "shared" and for the IngressClass "nginx".
func startTraefik(cluster harness.Cluster) {
	t := cluster.T
	module := harness.Run(t, exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api")).OK().Stdout
	cluster.Kubectl("apply", "--server-side", "-f",
		filepath.Join(strings.TrimSpace(module), "config/crd/standard")).OK()
	harness.Eventually(t, func() error {
		return cluster.Apply(fmt.Sprintf(`
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: traefik},
 spec: {controllerName: traefik.io/gateway-controller}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: shared, namespace: default},
 spec: {gatewayClassName: traefik, listeners: [{name: planes, port: %d, protocol: TLS, hostname: "*.planes.test",
   tls: {mode: Passthrough}, allowedRoutes: {namespaces: {from: All}}}]}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: nginx},
 spec: {controller: k8s.io/ingress-nginx}}
`, routerPort)).Err()
	})
	address := fmt.Sprint(testbed.HubAddress, ":", routerPort)
	traefik := harness.Start(t, cluster.Command(harness.Tool(t, "traefik"),
		"--global.checkNewVersion=false", "--global.sendAnonymousUsage=false", "--entryPoints.planes.address="+address,

		"--providers.kubernetesGateway", "--providers.kubernetesIngressNGINX",
		"--providers.kubernetesIngressNGINX.publishStatusAddress="+testbed.HubAddress))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(traefik.Said())
		}
	})
	harness.AwaitListening(t, address)
}

func behindRouter(route string) string {
	return fmt.Sprintf("  endpoint: {port: %d, %s}\n", routerPort, route) +
		"  addons: {coreDNS: {disabled: true}, kubeProxy: {extraArgs: [" +
		strings.Join(testbed.KubeProxyArgs, ", ") + "]}}\n"
}

// joinWithoutPodNetwork joins a worker, and has one of its pods reach the API while the node is not Ready.
func joinWithoutPodNetwork(p plane) testbed.Node {
	t, tenant, worker := p.t, p.cluster(), newWorker(p.t, p.bed)
	harness.Must(t, worker.Load(p.bed.Archive("kube-proxy")))
	harness.Must(t, p.bed.Distribute(extensionImage, harness.Build(t, "test/extension"), worker))
	harness.Must(t, worker.SetPodNetwork(false))
	harness.Must(t, worker.Kubeadm(p.garboard("join-command").OK().Stdout))
	const service = "10.96.0.1:443"
	endpoint := spec.NodeLocalAPI(spec.Defaults.Networking).String() + ":6443"
	tenant.Kubectl("get", "endpoints", "kubernetes").OK(endpoint)
	caller := func(name string, hostNetwork bool) {
		tenant.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s},
		  spec: {nodeName: %s, hostNetwork: %t,
		  tolerations: [{operator: Exists}], containers: [{name: main, image: %s, args: [%q, %q]}]}}`,
			name, worker.Name(), hostNetwork, extensionImage, service, endpoint)).OK()
		harness.Eventually(t, func() error {
			return podLog(t, worker, name).Err("reached "+service, "reached "+endpoint)
		})
	}
	caller("installer", true)
	tenant.Kubectl("get", "node", worker.Name()).OK("NotReady")
	harness.Must(t, worker.SetPodNetwork(true))
	caller("caller", false)
	return worker
}

// podLog reads it on the node, which needs no tunnel.
func podLog(t testing.TB, worker testbed.Node, pod string) harness.Result {
	return harness.Run(t, worker.Command("sh", "-c", "cat /var/log/pods/default_"+pod+"_*/main/*.log"))
}

// bytewise sends each byte in a packet of its own.
type bytewise struct{ net.Conn }

func (b bytewise) Write(data []byte) (written int, err error) {
	for ; written < len(data) && err == nil; written++ {
		_, err = b.Conn.Write(data[written : written+1])
	}
	return written, err
}

func wantOwnCertificate(t *testing.T, of harness.Cluster, name string) {
	config, err := rest.TLSConfigFor(of.Config())
	harness.Must(t, err)
	tcp, err := net.Dial("tcp", fmt.Sprint(name, ":", routerPort))
	harness.Must(t, err)
	defer tcp.Close()
	config.ServerName = name
	harness.Must(t, tls.Client(bytewise{tcp}, config).HandshakeContext(t.Context()))
}

func TestTwoPlanesShareOneAddressBehindTraefik(t *testing.T) {
	a, b := ownPlane(t, "a"), ownPlane(t, "b")
	const byTLSRoute = "exposure: TLSRoute, gateway: {name: shared, namespace: default}, host: "
	a.apply(single, behindRouter(byTLSRoute+"a.elsewhere.test")+"  tunnel: {enabled: true}\n")
	b.apply(single, behindRouter("exposure: Ingress, ingressClassName: nginx, host: b.planes.test"))
	harness.Eventually(t, func() error { return a.garboard("status").Ended(1, "the host has no TLSRoute kind") })
	startTraefik(a.host)
	harness.Must(t, a.bed.AllowOnlyPort(routerPort))
	t.Cleanup(func() { harness.Must(t, a.bed.AllowOnlyPort(0)) })

	t.Log("Status gives the Gateway's own verdict on a route.")
	harness.Eventually(t, func() error {
		return a.garboard("status").Ended(1, "refuses the TLSRoute a-api", "NoMatchingListenerHostname")
	})
	a.patch(`{"endpoint": {"host": "a.planes.test"}}`).OK()
	a.awaitSettled(single)
	b.awaitSettled(single)

	t.Log("Each plane has its own certificate there, and refuses the other's credentials.")
	b.cluster().Await("ok", "get", "--raw", "/readyz")
	for at, p := range []plane{a, b} {
		own, name := p.cluster(), testbed.RouterNames[at]
		own.Await("ok", "get", "--raw", "/readyz")
		wantOwnCertificate(t, own, name)
		other := own.At(fmt.Sprintf("https://%s:%d", testbed.RouterNames[1-at], routerPort))
		token := strings.TrimSpace(own.Kubectl("create", "token", "default").OK().Stdout)
		for _, stranger := range []harness.Cluster{other, other.WithToken(token)} {
			stranger.Kubectl("get", "--raw", "/api", "--insecure-skip-tls-verify").Exits(1, "must be logged in")
		}
	}

	worker := joinWithoutPodNetwork(a)
	joinWithoutPodNetwork(b)
	tenant := a.cluster()
	tenant.Await("reached", "logs", "caller")
	api, err := kubernetes.NewForConfig(tenant.Config())
	harness.Must(t, err)

	t.Log("A roll of the API server and of the agent fails no request, from outside or from a pod.")
	before := podLog(t, worker, "caller").OK().Stdout
	a.undisturbed(func() {
		a.garboard("restart").OK()
		quiet, err := api.CoreV1().Secrets("default").Watch(t.Context(), metav1.ListOptions{})
		harness.Must(t, err)
		defer quiet.Stop()
		rollAgents(tenant, a.bed, []testbed.Node{worker}, func() {
			a.patch(`{"tunnel": {"image": "` + nextAgentImage + `"}}`).OK()
		})
		tenant.Kubectl("create", "secret", "generic", "late").OK()
		if _, isSecret := (<-quiet.ResultChan()).Object.(*corev1.Secret); !isSecret {
			t.Error("a quiet watch through the router has ended")
		}
	})
	since := strings.TrimPrefix(podLog(t, worker, "caller").OK().Stdout, before)
	if _, failure, failed := strings.Cut(since, "FAILED"); failed || !strings.Contains(since, "reached") {
		t.Errorf("a pod's calls to the API did not all succeed: %.500s", failure)
	}
	tenant.Kubectl("logs", "caller").OK("reached")

	t.Log("A name that another plane has is refused.")
	b.apply(single, behindRouter(byTLSRoute+"a.planes.test"))
	b.awaitCondition(v1alpha1.Degraded, "RouteRefused")
	wantOwnCertificate(t, tenant, "a.planes.test")
}
