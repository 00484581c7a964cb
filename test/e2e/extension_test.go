//go:build e2e

package e2e_test

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

const extensionImage = testbed.Registry + "/extension:test"

// runExtension runs two webhooks and an aggregated API behind a Service of a tenant.
func runExtension(tenant harness.Cluster, bed testbed.Bed, worker testbed.Node) {
	t := tenant.T
	harness.Must(t, bed.Distribute(extensionImage, harness.Build(t, "test/extension"), worker))
	tenant.Await("default", "get", "serviceaccount/default", "-n", "kube-system")
	authority, err := pki.NewAuthority("extension", time.Now())
	harness.Must(t, err)
	pair, err := authority.Issue(pki.Identity{Name: "extension", Hosts: []string{"extension.kube-system.svc"}},
		time.Now())
	harness.Must(t, err)
	tenant.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: extension, namespace: kube-system, labels: {app: extension}}
spec:
  nodeName: %s
  containers:
  - name: main
    image: %s
    env:
    - {name: CERT, value: %q}
    - {name: KEY, value: %q}
    - name: PROXY_CA
      valueFrom: {configMapKeyRef: {name: extension-apiserver-authentication, key: requestheader-client-ca-file}}
---
apiVersion: v1
kind: Service
metadata: {name: extension, namespace: kube-system}
spec: {selector: {app: extension}, ports: [{port: 443, targetPort: 8443}]}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.greetings.test}
spec:
  {group: greetings.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
   service: {name: extension, namespace: kube-system}, caBundle: %s}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: extension}
webhooks:
- name: extension.garboard.test
  clientConfig: {service: {name: extension, namespace: kube-system, path: /refuse}, caBundle: %[5]s}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [resourcequotas]}]
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
- name: admit.garboard.test
  clientConfig: {service: {name: extension, namespace: kube-system, path: /admit}, caBundle: %[5]s}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
  objectSelector: {matchLabels: {admit: "true"}}
  admissionReviewVersions: [v1]
  sideEffects: None`,
		worker.Name(), extensionImage, pair.Cert, pair.Key, base64.StdEncoding.EncodeToString(authority.Cert))).OK()
}

// wantExtensions runs the extension and calls it. The tenant's API server can reach its pods, and not its cluster IPs.
func wantExtensions(t *testing.T, tenant harness.Cluster, bed testbed.Bed, worker testbed.Node) {
	runExtension(tenant, bed, worker)
	tenant.Await("hello garboard-admin", "get", "--raw", "/apis/greetings.test/v1/hello")
	harness.Eventually(t, func() error {
		return tenant.Kubectl("create", "quota", "q", "--dry-run=server").Ended(1, "the extension says no")
	})
	tenant.Kubectl("delete", "apiservice/v1.greetings.test", "validatingwebhookconfiguration/extension").OK()
}
