//go:build e2e

package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509/pkix"
	"encoding/base64"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"github.com/garboard/garboard/internal/doctor"
	"github.com/garboard/garboard/test/harness"
)

// create adds an object of the whole cluster for as long as the test runs.
func create(cluster harness.Cluster, name, manifest string) {
	cluster.Apply(manifest).OK()
	cluster.T.Cleanup(func() { cluster.Kubectl("delete", name).OK() })
}

// requestKubeletCertificate asks for a serving certificate, which nothing in Kubernetes approves.
func requestKubeletCertificate(cluster harness.Cluster) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Must(cluster.T, err)
	subject := &pkix.Name{CommonName: "system:node:node-1", Organization: []string{"system:nodes"}}
	request, err := certutil.MakeCSR(key, subject, []string{"node-1"}, nil)
	harness.Must(cluster.T, err)
	create(cluster, "csr/serving", fmt.Sprintf(`{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest,
  metadata: {name: serving}, spec: {signerName: kubernetes.io/kubelet-serving,
  usages: [digital signature, server auth], request: %s}}`, base64.StdEncoding.EncodeToString(request)))
}

// provokeRefusals sets up the incidents in which Kubernetes refuses or waits for something.
func provokeRefusals(cluster harness.Cluster) {
	gated, limited := newSpace(cluster, "gated"), newSpace(cluster, "limited")
	stored, unconfigured := newSpace(cluster, "stored"), newSpace(cluster, "unconfigured")
	create(cluster, "validatingwebhookconfiguration/gate", `{apiVersion: admissionregistration.k8s.io/v1,
  kind: ValidatingWebhookConfiguration, metadata: {name: gate}, webhooks: [{name: gate.example.test,
  admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {namespace: gated, name: gate}},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gated}},
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}]}`)
	limited.apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 0, secrets: 9}}}")
	limited.await("pods", "get", "resourcequota/few", "-o=jsonpath={.status.used}")
	gated.apply(gated.workload("Deployment", 1, podSpec("", "")))
	limited.apply(limited.workload("Deployment", 1, podSpec("", "")))

	stored.apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: fsat, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
		stored.workload("Deployment", 1,
			podSpec("", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],")))
	spec := podSpec("", "")
	unconfigured.apply(unconfigured.workload("Deployment", 1,
		spec[:len(spec)-len("}]}")]+", envFrom: [{configMapRef: {name: settings}}]}]}"))

	create(cluster, "apiservice/v1.gone.example.test", `{apiVersion: apiregistration.k8s.io/v1, kind: APIService,
  metadata: {name: v1.gone.example.test}, spec: {group: gone.example.test, version: v1, insecureSkipTLSVerify: true,
  groupPriorityMinimum: 100, versionPriority: 100, service: {namespace: gated, name: gone}}}`)
	cluster.Kubectl("wait", "apiservice/v1.gone.example.test", "--for=condition=Available=false").OK()
	cluster.Kubectl("create", "namespace", "leaving").OK()
	cluster.Kubectl("delete", "namespace", "leaving", "--wait=false").OK()
}

// wantSymptoms is nil if a report has just these causes, each with its symptom.
func wantSymptoms(r harness.Result, symptoms map[string]string) error {
	if err := wantCauses(r, slices.Collect(maps.Keys(symptoms))); err != nil {
		return err
	}
	for _, f := range harness.Decode[doctor.Report](r).Findings {
		if !strings.Contains(fmt.Sprint(f.Affected), symptoms[f.ID]) {
			return fmt.Errorf("want %s among the symptoms of %s, got %v", symptoms[f.ID], f.ID, f.Affected)
		}
	}
	return nil
}

func TestDoctorNamesRefusalsAlikeLiveAndFromAGather(t *testing.T) {
	_, cluster := host(t)
	// A request counts as ignored only after a minute, so it comes first.
	requestKubeletCertificate(cluster)
	harness.Eventually(t, func() error { return cluster.Garboard("doctor", "--skip=replicas-colocated").Err() })
	provokeRefusals(cluster)
	symptoms := map[string]string{
		"webhook-down:ValidatingWebhookConfiguration/gate": "Deployment gated/app",
		"apiservice-down:APIService/v1.gone.example.test":  "Namespace leaving",
		"csr-pending:CertificateSigningRequest/serving":    "",
		"quota-exhausted:ResourceQuota/limited/few":        "Deployment limited/app",
		"claim-unbound:PersistentVolumeClaim/stored/data":  "Deployment stored/app",
		"config-missing:ConfigMap/unconfigured/settings":   "Deployment unconfigured/app",
	}
	harness.Eventually(t, func() error { return wantSymptoms(cluster.Garboard("doctor", "-o", "json"), symptoms) })
	archive := filepath.Join(t.TempDir(), "gather.tar.gz")
	cluster.Garboard("gather", "--to", archive).OK()
	harness.Must(t, wantSymptoms(cluster.Garboard("doctor", "-o", "json", archive), symptoms))
	harness.Run(t, exec.Command("tar", "-tzf", archive)).OK("/pods/garboard-operator-")
}
