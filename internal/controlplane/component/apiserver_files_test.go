package component

import (
	"strings"
	"testing"

	"github.com/garboard/garboard/internal/controlplane/plan"
)

func TestEmbeddedDocumentsAreCompletedAndOtherwiseKept(t *testing.T) {
	const anonymous = `{"anonymous":{"enabled":true,` +
		`"conditions":[{"path":"/healthz"},{"path":"/livez"},{"path":"/readyz"},` +
		`{"path":"/api/v1/namespaces/kube-public/configmaps/cluster-info"}]},`
	plane := newPlane(t)
	for name, c := range map[string]struct{ fields, flag, want string }{
		"no authentication": {``, "authentication-config",
			anonymous + `"apiVersion":"apiserver.config.k8s.io/v1beta1","kind":"AuthenticationConfiguration"}`},
		"OIDC in the user's version": {
			`authentication: {apiVersion: apiserver.config.k8s.io/v1, jwt: [{issuer: {url: a}}]}`,
			"authentication-config",
			anonymous + `"apiVersion":"apiserver.config.k8s.io/v1","jwt":[{"issuer":{"url":"a"}}],` +
				`"kind":"AuthenticationConfiguration"}`,
		},
		"bare audit policy": {`auditPolicy: {rules: [{level: Metadata}]}`, "audit-policy-file",
			`{"apiVersion":"audit.k8s.io/v1","kind":"Policy","rules":[{"level":"Metadata"}]}`},
	} {
		plane.Spec.APIServer = parseSpec(t, "apiServer: {"+c.fields+"}").APIServer
		if got := commandOf(t, plane, plan.APIServer).fileOf(c.flag); string(got) != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestAuditIsOffWithoutAPolicy(t *testing.T) {
	plane := newPlane(t)
	plane.Spec.APIServer.AuditPolicy = nil
	for _, arg := range commandOf(t, plane, plan.APIServer).Args {
		if strings.HasPrefix(arg, "--audit-") {
			t.Errorf("got %s", arg)
		}
	}
}

func TestABadDocumentFailsTheCommand(t *testing.T) {
	plane := newPlane(t)
	plane.Spec.APIServer = parseSpec(t, `apiServer: {authentication: {kind: Pod}}`).APIServer
	if _, err := Render(plan.APIServer, plane.Spec, site, plane.Keys, plane.Now); err == nil {
		t.Error("the API server would start with an empty authentication file")
	}
}
