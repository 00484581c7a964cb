//go:build e2e

package e2e_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

var tenantSpec = `
  deletionPolicy: Delete
  endpoint: {exposure: NodePort, extraNames: [api.tenant.test]}
  pods: {nodeSelector: {kubernetes.io/os: linux}}
  kubelet: {maxPods: 77}
  addons:
    kubeProxy: {extraArgs: [` + strings.Join(testbed.KubeProxyArgs, ", ") + `]}
`

func deleteShared(t *testing.T) {
	if old := newPlane(t, "shared"); old.kubectl("get", "controlplane/shared").Code == 0 {
		old.garboard("delete").Refuses("--yes")
		old.garboard("delete", "--yes").OK()
	}
}

func TestATenantFromUpToDelete(t *testing.T) {
	deleteShared(t)
	p := newPlane(t, "tenant")
	t.Log("A plane that cannot start says why, and starts once its spec is mended.")
	p.apply(single, tenantSpec+"  storage: {className: absent}")
	p.awaitCondition(v1alpha1.Progressing, "Pending")
	p.garboard("status").Exits(1, "PersistentVolumeClaims")
	p.garboard("up", "-f", harness.File(t, "tenant.yaml",
		p.manifest(single, tenantSpec))).OK("is up at https://10.200.0.1", " kubeconfig tenant --hosted")
	tenant := p.cluster()
	tenant.Kubectl("get", "namespaces", "--tls-server-name=api.tenant.test").OK()

	t.Log("A real kubelet joins by kubeadm, and its pod reaches DNS and the API through their Services.")
	worker := p.bed.Node(testbed.Nodes + 1)
	harness.Must(t, worker.JoinAsWorker(p.garboard("join-command").OK("kubeadm join").Stdout))
	t.Cleanup(func() { harness.Must(t, worker.PowerOff()) })
	tenant.Kubectl("run", "greeter", "--image", testbed.ToolboxImage, "--command", "--", "sh",
		"-c", "echo hello from $(hostname); sleep 1000").OK()
	tenant.Kubectl("wait", "pod/greeter", "--for=condition=Ready", "--timeout=3m").OK()
	tenant.Kubectl("logs", "greeter").OK("hello from greeter")
	harness.Eventually(t, func() error {
		return tenant.Kubectl("exec", "greeter", "--", "sh",
			"-c", `echo | nc -w 2 kubernetes.default.svc 443; echo "exit $?"`).Err("exit 0")
	})

	tenant.Kubectl("get", "--raw", "/api/v1/nodes/"+worker.Name()+"/proxy/configz").OK(`"maxPods":77`)
	wantExtensions(t, tenant, p.bed, worker)
	t.Log("A pod can follow the issuer's discovery document to its keys.")
	discovery := harness.Decode[map[string]any](tenant.Kubectl("get", "--raw",
		"/.well-known/openid-configuration").OK())
	keys, err := url.Parse(fmt.Sprint(discovery["jwks_uri"]))
	harness.Must(t, err)
	tenant.At(keys.Scheme+"://"+keys.Host).Kubectl("get", "--raw", keys.Path).OK(`"kid"`)
	tenant.Kubectl("exec", "greeter", "--", "sh", "-c", "echo | nc -w 2 "+keys.Hostname()+" "+keys.Port()).OK()

	t.Log("Keys and state that are deleted come back.")
	p.kubectl("delete", "secret/tenant-keys", "secret/tenant-state").OK()
	harness.Eventually(t, func() error { return p.kubectl("get", "secret/tenant-keys", "secret/tenant-state").Err() })

	t.Log("A paused plane is left alone, and then an add-on is switched off.")
	p.patch(`{"paused": true, "addons": {"coreDNS": {"disabled": true}}}`).OK()
	p.awaitCondition(v1alpha1.Progressing, "Paused")
	tenant.Kubectl("get", "-n", "kube-system", "deployment/coredns").OK()
	p.patch(`{"paused": false}`).OK()
	p.awaitSettled(single)
	tenant.Kubectl("get", "-n", "kube-system", "deployment/coredns").Exits(1, "NotFound")

	t.Log("Bad specs are refused, or halt, while the plane serves.")
	p.garboard("up", "--version=1.33.0").Refuses("cannot go back to 1.33.0")
	p.patch(`{"availabilityPolicy": "Triple"}`).Exits(1, "Unsupported value")
	p.patch(`{"endpoint": {"exposure": "ClusterIP", "nodePort": 30000}}`).Exits(1, "nodePort needs")
	p.patch(`{"networking": {"podCIDR": "10.250.0.0/16"}}`).OK()
	p.awaitCondition(v1alpha1.Degraded, "InvalidSpec")
	p.patch(`{"networking": null, "apiServer": {"extraArgs": ["--no-such-flag=1"]}}`).OK()
	p.awaitCondition(v1alpha1.Degraded, "CannotStart")
	p.garboard("status").OK("unknown flag: --no-such-flag")

	t.Log("It moves behind a load balancer, whose address the certificate then has.")
	const balancer = "10.200.0.200"
	p.patch(`{"apiServer": null, "endpoint": {"exposure": "LoadBalancer", "loadBalancerClass": "garboard.test/a", ` +
		`"loadBalancerSourceRanges": ["10.0.0.0/8"]}}`).OK()
	p.awaitCondition(v1alpha1.Available, "NoEndpoint")
	p.kubectl("get", "service/tenant-api", "-o", "jsonpath={.spec}").OK("garboard.test/a", "10.0.0.0/8")
	p.kubectl("patch", "service/tenant-api", "--subresource=status",
		"-p", fmt.Sprintf(`{"status": {"loadBalancer": {"ingress": [{"ip": %q}, {"ip": "10.200.0.201"}]}}}`,
			balancer)).OK()
	if status := p.awaitSettled(single); status.Endpoint != "https://"+balancer+":6443" {
		t.Errorf("the endpoint is %s", status.Endpoint)
	}
	p.cluster().Kubectl("get", "pod/greeter").OK()
	for _, kind := range []string{"endpoints", "endpointslice"} {
		p.cluster().Kubectl("get", kind, "kubernetes").OK(balancer, "10.200.0.201")
	}

	t.Log("Down keeps the data whatever the policy, and deleting the object follows it.")
	p.garboard("down").OK()
	p.kubectl("get", "secret/tenant-keys", "secret/tenant-state").OK()
	p.host.Garboard("list", "--hosted", "-A").OK("planes/tenant", "Down")
	p.garboard("up", "--wait=false").OK()
	p.awaitCondition(v1alpha1.Available, "NoReadyAPIServer")
	p.kubectl("delete", "controlplane/tenant").OK()
	harness.Eventually(t, func() error {
		return p.kubectl("get", "pods,services,pdb,pvc,secrets").Err("No resources found")
	})
}

func TestUninstallAndHelm(t *testing.T) {
	deleteShared(t)
	_, cluster := host(t)
	cluster.Garboard("uninstall").OK()
	cluster.Kubectl("get", "clusterroles,clusterrolebindings,deployments", "-A",
		"-l", "garboard.dev/installed").OK("No resources found")
	cluster.Kubectl("wait", "crd/controlplanes.garboard.dev", "--for=delete", "--timeout=1m").OK()
	cluster.Garboard("up", "--hosted").Refuses("garboard install")

	helm := func(args ...string) {
		harness.Run(t, cluster.Command(harness.Tool(t, "helm"), append(args, "-n", install.DefaultNamespace)...)).OK()
	}
	helm("install", "garboard", "../../internal/install/chart", "--set", "image="+testbed.GarboardImage, "--wait")
	cluster.Garboard("install").Refuses("Helm release garboard")
	helm("uninstall", "garboard", "--wait")
	// Helm cannot refuse while planes exist, so it must not take their kind away.
	cluster.Kubectl("get", "crd/controlplanes.garboard.dev").OK()
	cluster.Garboard("install", "--image", testbed.GarboardImage).OK()
}
