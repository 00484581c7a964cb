package local_test

import (
	"crypto/tls"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/test/harness"
)

func TestANewHostAndIssuerKeepOldNamesAndTokensWorking(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Garboard("up", "-f", harness.SpecFile(t, "  endpoint: {host: old.test}")).OK("https://old.test:")
	endpoint, err := url.Parse(m.Status().Endpoint)
	harness.Must(t, err)
	admin := m.Cluster().At("https://127.0.0.1:" + endpoint.Port())
	token := func() harness.Cluster {
		return admin.WithToken(strings.TrimSpace(admin.Kubectl("create", "token", "default").OK().Stdout))
	}
	old := token()

	m.Garboard("up", "-f", harness.SpecFile(t, `
  endpoint: {host: localhost}
  apiServer:
    extraArgs: [--service-account-issuer=https://new.test]
    publicIssuerDiscovery: true`)).OK("https://localhost:")
	for _, holder := range []harness.Cluster{old, token()} {
		holder.Kubectl("auth", "whoami", "--tls-server-name=old.test").OK("system:serviceaccount:default:default")
	}
	if names := servingCertificate(m).DNSNames; !slices.Contains(names, "old.test") {
		t.Errorf("the certificate has %v", names)
	}

	t.Log("Anyone can follow the discovery document to the keys.")
	anonymous := m.Cluster().Anonymous()
	discovery := harness.Decode[map[string]any](anonymous.Kubectl("get", "--raw",
		"/.well-known/openid-configuration").OK())
	if discovery["issuer"] != "https://new.test" || discovery["jwks_uri"] != m.Status().Endpoint+"/openid/v1/jwks" {
		t.Errorf("got %v", discovery)
	}
	anonymous.Kubectl("get", "--raw", "/openid/v1/jwks").OK(`"kid"`)
	anonymous.Kubectl("get", "--raw", "/version").Exits(1)
}

func TestALocalPlaneSleepsWithNoProcessAndGivesOutKubeconfigs(t *testing.T) {
	t.Parallel()
	m := up(t)
	before := m.Status()
	m.Garboard("set", "--sleeping").OK("is sleeping")
	wantAllReplaced(m, harness.Instances(before))
	m.Garboard("list").OK("Sleeping")
	steps := m.Garboard("set", "--sleeping=false", "--dry-run").OK("1. start")
	if strings.Contains(steps.Stdout, "hand over") {
		t.Errorf("waking needs no hand-over: %s", steps)
	}
	m.Garboard("backup", "--to", t.TempDir()).Refuses("is sleeping")

	m.Garboard("kubeconfig", "--group=a").Refuses("needs --for-user")
	m.Garboard("kubeconfig", "--ttl=1s").Refuses("from 1m")
	issued := m.Garboard("kubeconfig", "--for-user=jane", "--group=a,b", "--group=c", "--ttl=2h").OK().Stdout
	jane := harness.Cluster{T: t, Kubeconfig: harness.File(t, "kubeconfig", issued)}
	pair, err := tls.X509KeyPair(jane.Config().CertData, jane.Config().KeyData)
	harness.Must(t, err)
	if life := time.Until(pair.Leaf.NotAfter); life > 2*time.Hour || life < time.Hour {
		t.Errorf("the certificate lasts %s", life)
	}

	m.Garboard("set", "--sleeping=false").OK()
	if after := m.AwaitSettled(1); after.Endpoint != before.Endpoint ||
		after.Members[0].Name != before.Members[0].Name {
		t.Errorf("it woke as %+v", after)
	}
	wantStored(m)
	jane.Kubectl("auth", "whoami").OK("jane", "c a,b")
	jane.Kubectl("get", "secrets").Exits(1, "Forbidden")
}
