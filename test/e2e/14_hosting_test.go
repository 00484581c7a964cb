//go:build e2e

package e2e_test

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

func TestAStatusThatNoOperatorKeepsIsNotBelieved(t *testing.T) {
	p := shared(t, single)
	server := p.status().APIServers[0]
	withoutOperator(t, p.host)
	p.kubectl("delete", "pod", p.podOf(server)).OK()
	p.garboard("status").Exits(1, "no API server has a ready pod")
	harness.Eventually(t, func() error { return p.garboard("status").Ended(1, "NoOperator", "s old, from 20") })
	p.host.Garboard("list", "--hosted", "-n", namespace).OK("Unavailable", "no operator is acting")
}

func TestAPlaneKeepsItsAddressWhileItsNodePortIsTaken(t *testing.T) {
	p := ownPlane(t, "ported")
	const exposed = "  endpoint: {exposure: NodePort}"
	clusterIP := func() string {
		return p.kubectl("get", "service", "ported-api", "-o", "jsonpath={.spec.clusterIP}").OK().Stdout
	}
	p.apply(single, exposed)
	before, address := p.awaitSettled(single), clusterIP()
	endpoint, err := url.Parse(before.Endpoint)
	harness.Must(t, err)
	p.deleteDocument()

	p.kubectl("create", "service", "nodeport", "squatter", "--tcp=80", "--node-port="+endpoint.Port()).OK()
	t.Cleanup(func() { p.kubectl("delete", "service", "squatter", "--ignore-not-found").OK() })
	p.apply(single, exposed)
	harness.Eventually(t, func() error {
		return p.garboard("status").Ended(1, "NoEndpoint", endpoint.Port(), "already allocated")
	})
	p.kubectl("delete", "service", "squatter").OK()
	if after := p.awaitSettled(single); after.Endpoint != before.Endpoint || clusterIP() != address {
		t.Errorf("it was at %s and %s, and is at %s and %s", before.Endpoint, address, after.Endpoint, clusterIP())
	}
}

func TestAnInvalidHostIsRefusedAndAValidOneCanChange(t *testing.T) {
	p := ownPlane(t, "misnamed")
	p.apply(single, "  endpoint: {host: api..example.test}")
	p.awaitCondition(v1alpha1.Degraded, "InvalidSpec")
	p.patch(`{"endpoint": {"host": "not a host"}}`).Exits(1, "spec.endpoint.host")
	p.patch(`{"endpoint": {"host": "api.example.test"}}`).OK()
	p.awaitSettled(single)
	p.patch(`{"endpoint": {"host": "other.example.test"}}`).OK()
	status := p.awaitSettled(single)
	if status.Endpoint != "https://other.example.test:6443" {
		t.Errorf("the endpoint is %s", status.Endpoint)
	}
	server := p.cluster().At("https://" + status.APIServers[0].Address + ":6443")
	for _, name := range []string{"api.example.test", "other.example.test"} {
		server.Kubectl("get", "namespaces", "--tls-server-name", name).OK()
	}
}

func TestLargeFilesFitTheStateOrAreRefused(t *testing.T) {
	p := ownPlane(t, "large")
	withFile := func(letter string, kibibytes int) string {
		return fmt.Sprintf("  apiServer: {files: [{name: large, content: %s}]}", strings.Repeat(letter, kibibytes<<10))
	}
	p.apply(single, withFile("a", 400))
	scheduler := p.awaitSettled(single).Schedulers[0]

	p.apply(single, withFile("b", 700))
	p.awaitCondition(v1alpha1.Degraded, "InvalidSpec")
	p.garboard("status").OK("the spec is too large")
	t.Log("The plane is still repaired.")
	p.kubectl("delete", "pod", p.podOf(scheduler)).OK()
	p.host.Await("Running", "get", "pod", "-n", namespace, p.podOf(scheduler))
}

// Whoever may create a ControlPlane, and may not read Secrets, must not get a plane's keys or use S3 credentials.
func TestAControlPlaneAloneGivesNoAccessToKeysOrCredentials(t *testing.T) {
	p := ownPlane(t, "victim")
	var requests atomic.Int64
	listener, err := net.Listen("tcp", testbed.HubAddress+":0")
	harness.Must(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusForbidden)
	})}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	endpoint := "http://" + listener.Addr().String()
	awaitRefusal := func(reason string, statusExit int, phrases ...string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if requests.Load() > 0 {
				t.Fatal("the operator called the endpoint")
			}
			return harness.Condition(p.status(), v1alpha1.Degraded, reason)
		})
		p.garboard("status", "-o", "json").Exits(statusExit, phrases...)
	}

	p.storeS3Credentials()
	p.apply(single, "")
	p.awaitSettled(single)
	p.deleteDocument()
	p.apply(single, "")
	p.awaitSettled(single)
	p.patch(scheduleTo(endpoint)).OK()
	awaitRefusal("NotAdopted", 0, "garboard.dev/allow-adoption=true")

	t.Log("An admin's command does not approve that spec unseen.")
	p.garboard("restart").Exits(1, "check its spec")

	t.Log("Nor can the new ControlPlane erase the plane.")
	p.patch(`{"backup": null, "deletionPolicy": "Delete"}`).OK()
	p.host.Await("delete-data", "get", "controlplane", p.name, "-n", namespace, "-o", "jsonpath={.metadata.finalizers}")
	p.deleteDocument()
	p.kubectl("get", "secret/victim-keys", "pvc/victim-etcd-1").OK()

	t.Log("With consent to the adoption, the credentials and the endpoint still need theirs.")
	p.kubectl("annotate", "secret", "victim-state", "garboard.dev/allow-adoption=true").OK()
	p.apply(single, "")
	p.awaitSettled(single)
	p.patch(scheduleTo(endpoint)).OK()
	awaitRefusal("BackupFailed", 0, "--backup-endpoints", "garboard.dev/backup-credentials=true")

	t.Log("Keys that are left without a state need consent too.")
	p.deleteDocument()
	p.kubectl("delete", "secret/victim-state", "pvc/victim-etcd-1").OK()
	p.apply(single, "")
	awaitRefusal("NotAdopted", 1, "the Secret victim-keys already exists")
	p.kubectl("annotate", "secret", "victim-keys", "garboard.dev/allow-adoption=true").OK()
	p.awaitSettled(single)
}

func TestARestoreThatIsCutShortChangesNothing(t *testing.T) {
	m := harness.NewMachine(t)
	file := filepath.Join(t.TempDir(), "other.tar")
	m.Garboard("up").OK()
	m.Garboard("backup", "--to", file).OK()
	m.Garboard("delete", "--yes").OK()

	// Each of these has the host cluster refuse one request of a restore.
	for name, cut := range map[string]func(p plane){
		"state": func(p plane) {
			p.refuse("UPDATE", "secrets", func(name string) bool { return name == p.name+"-state" })
		},
		"upload": func(p plane) {
			p.refuse("CONNECT", "pods/portforward", func(name string) bool { return name != p.name+"-etcd-1" })
		},
	} {
		t.Run("at its "+name, func(t *testing.T) {
			p := ownPlane(t, "cut-"+name)
			p.apply(single, "")
			p.awaitSettled(single)
			belongings := p.cluster().Belongings()
			keys := func() string {
				return p.kubectl("get", "secret", p.name+"-keys", "-o", "jsonpath={.data}").OK().Stdout
			}
			before := keys()

			cut(p)
			restore := p.garboard("restore", "--from", file, "--yes", "--timeout=20s")
			p.host.Kubectl("delete", "validatingwebhookconfiguration", cutter).OK()
			if keys() != before {
				t.Fatal("the keys were replaced")
			}
			belongings.WantKept()
			restore.Exits(1, "nothing was changed")
			p.awaitSettled(single)
		})
	}
}

const cutter = "cutter.garboard.test"

// refuse has the host cluster refuse an operation on the objects of some names.
func (p plane) refuse(operation, resource string, refused func(name string) bool) {
	p.host.Webhook(cutter, namespace, operation, resource, func(request *admissionv1.AdmissionRequest) string {
		if refused(request.Name) {
			return "the test refuses this"
		}
		return ""
	})
}

func TestAMemberThatOnlyItsPeersCannotReachLosesItsClients(t *testing.T) {
	p := shared(t, ha)
	follower := harness.Member(t, p.status(), v1alpha1.Follower)
	defer p.blockPeers(follower)()
	harness.Eventually(t, func() error {
		status := p.status()
		if status.Voters != "2/3" || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.Degraded) {
			return fmt.Errorf("the isolation is not reported: %+v", status)
		}
		return nil
	})
	harness.Eventually(t, func() error {
		return p.garboard("logs", "-c", follower.Name).Err("sending clients to other members")
	})
	p.undisturbed(func() { p.cluster().Kubectl("create", "configmap", "while-isolated").OK() })
}
