package harness

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Webhook judges an operation on a resource in one namespace until the test ends, on loopback. judge
// returns why it refuses, or nothing. With no judge, nothing listens.
func (c Cluster) Webhook(
	name, namespace, operation, resource string, judge func(*admissionv1.AdmissionRequest) string,
) {
	c.T.Helper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		why := judge(review.Request)
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: why == "", Result: &metav1.Status{Message: why},
		}
		_ = json.NewEncoder(w).Encode(review)
	}))
	if c.T.Cleanup(server.Close); judge == nil {
		server.Close()
	}
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{
		Type: "CERTIFICATE", Bytes: server.Certificate().Raw,
	}))
	c.Apply(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %s}
webhooks:
- name: %[1]s
  clientConfig: {url: %q, caBundle: %s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [%s], resources: [%s]}]
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun`, name, server.URL, authority, namespace, operation, resource)).OK()
	c.T.Cleanup(func() { c.Kubectl("delete", "validatingwebhookconfiguration", name, "--ignore-not-found").OK() })
}
