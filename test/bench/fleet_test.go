package bench_test

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/test/harness"
)

const fleetSize = 200

// The host has no kubelet, so nothing may judge its node. It audits all of the operator's writes.
const fleetHost = `
apiVersion: garboard.dev/v1alpha1
kind: ControlPlane
spec:
  addons: {kubeProxy: {disabled: true}, coreDNS: {disabled: true}}
  controllerManager:
    extraArgs: ["--controllers=disruption,clusterrole-aggregation,serviceaccount", --kube-api-qps=200]
  apiServer:
    auditPolicy:
      omitStages: [RequestReceived]
      rules:
      - level: Metadata
        users: ["system:serviceaccount:garboard-system:garboard-operator"]
        verbs: [create, update, patch, delete]
`

// BenchmarkFleet runs the real operator on a real API server, with pods that are simulated.
func BenchmarkFleet(b *testing.B) {
	harness.Once(b)
	m := harness.NewMachine(b)
	m.Garboard("up", "-f", harness.File(b, "host.yaml", fleetHost)).OK()
	host := m.Cluster()
	host.Garboard("install", "--replicas=0", "--wait=false").OK()
	host.Kubectl("wait", "crd/controlplanes.garboard.dev", "--for=condition=Established").OK()
	c := host.Client()
	harness.Must(b, c.Create(b.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "simulated"},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}))
	operator := host.Operator("simulated")()
	harness.Background(b, operator)

	began := time.Now()
	for number := range fleetSize {
		harness.Must(b, c.Create(b.Context(), &v1alpha1.ControlPlane{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("plane-", number)},
		}))
	}
	kubelet := simulatedKubelet{B: b, client: c}
	for settled := 0; settled < fleetSize; time.Sleep(time.Second) {
		kubelet.startPods()
		var planes v1alpha1.ControlPlaneList
		harness.Must(b, c.List(b.Context(), &planes))
		settled = 0
		for _, plane := range planes.Items {
			if err := harness.Settled(plane.Status, 1); err == nil {
				settled++
			} else if time.Since(began) > 2*harness.Patience {
				b.Fatal(err)
			}
		}
	}
	b.ReportMetric(time.Since(began).Seconds(), "settle-s")

	writes := func() int {
		audit, err := os.ReadFile(m.Path("audit", "apiserver-1.log"))
		harness.Must(b, err)
		return bytes.Count(audit, []byte("\n"))
	}
	time.Sleep(15 * time.Second)
	before := writes()
	time.Sleep(time.Minute)
	b.ReportMetric(float64(before)/fleetSize, "writes/new-plane")
	harness.AtMost(b, float64(writes()-before), 0, "writes-at-rest")
	var memory harness.Memory
	memory.Add(b, operator.Process.Pid)
	b.ReportMetric(memory.Resident, "RSS-MiB")
	harness.AtMost(b, memory.Peak, 200, "peak-RSS-MiB")
}

// simulatedKubelet gives each pod a loopback address, at which a stand-in answers with the pod's own certificate.
type simulatedKubelet struct {
	*testing.B
	client  client.Client
	started int
}

func (k *simulatedKubelet) startPods() {
	var pods corev1.PodList
	harness.Must(k, k.client.List(k.Context(), &pods, client.MatchingFields{"spec.nodeName": ""}))
	for _, pod := range pods.Items {
		k.started++
		address := fmt.Sprintf("127.77.%d.%d", k.started/250, 1+k.started%250)
		switch pod.Labels["garboard.dev/part"] {
		case "etcd":
			k.serve(pod, address+":2381", "member", func(w http.ResponseWriter, _ *http.Request) {
				_ = json.NewEncoder(w).Encode(control.Status{
					ID: 1, ClusterID: "simulated", Leader: true, InSync: true, Ready: true, Traffic: control.Serving,
					Members: []control.Peer{{ID: 1, URL: "https://" + pod.Name + ":2380"}},
				})
			})
		case "apiserver":
			k.serve(pod, address+":6443", "serving", answerAsEmptyAPIServer)
		}
		binding := &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: "simulated"},
		}
		harness.Must(k, k.client.SubResource("binding").Create(k.Context(), &pod, binding))
		status := fmt.Sprintf(`{"status": {"phase": "Running", "podIP": %q, "podIPs": [{"ip": %[1]q}], `+
			`"conditions": [{"type": "Ready", "status": "True"}]}}`, address)
		harness.Must(k, k.client.Status().Patch(k.Context(), &pod,
			client.RawPatch("application/merge-patch+json", []byte(status))))
	}
}

// answerAsEmptyAPIServer passes every probe, accepts every write, and finds no object.
func answerAsEmptyAPIServer(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/api") {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(body)
}

func (k *simulatedKubelet) serve(pod corev1.Pod, address, certificate string, handle http.HandlerFunc) {
	var files corev1.Secret
	harness.Must(k, k.client.Get(k.Context(), client.ObjectKeyFromObject(&pod), &files))
	pair, err := tls.X509KeyPair(files.Data["garboard-"+certificate+".crt"], files.Data["garboard-"+certificate+".key"])
	harness.Must(k, err)
	listener, err := tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{pair}})
	harness.Must(k, err)
	server := &http.Server{Handler: handle}
	k.Cleanup(func() { server.Close() })
	go func() { _ = server.Serve(listener) }()
}
