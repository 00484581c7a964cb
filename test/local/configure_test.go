package local_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/test/harness"
)

// startIssuer serves OIDC discovery, and returns a token of its own for the user "ada".
func startIssuer(t *testing.T) (url, authority, token string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	harness.Must(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	issuer := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"issuer": "https://%s", "jwks_uri": "https://%[1]s/keys", `+
			`"keys": [{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": %q}]}`,
			r.Host, encode(key.N.Bytes()))
	}))
	t.Cleanup(issuer.Close)
	claims := fmt.Appendf(nil, `{"iss": %q, "aud": "garboard", "sub": "ada", "exp": %d}`,
		issuer.URL, time.Now().Add(time.Hour).Unix())
	signed := encode([]byte(`{"alg": "RS256"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(rand.Reader, key, crypto.SHA256, digest[:])
	harness.Must(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})
	return issuer.URL, string(certificate), signed + "." + encode(signature)
}

func TestAChangeOfConfigurationRollsAndABadOneHalts(t *testing.T) {
	m := up(t)
	issuer, authority, token := startIssuer(t)
	good := harness.SpecFile(t, fmt.Sprintf(`
  apiServer:
    extraArgs: [--token-auth-file=tokens.csv]
    files: [{name: tokens.csv, content: "from-a-file,robot,1"}]
    auditPolicy:
      rules: [{level: Metadata, users: ["oidc:ada"]}]
    authentication:
      jwt:
      - issuer: {url: %q, audiences: [garboard], certificateAuthority: %q}
        claimMappings: {username: {claim: sub, prefix: "oidc:"}}
`, issuer, authority))
	before := m.Status()

	m.Cluster().Undisturbed(func() {
		m.Garboard("up", "-f", harness.SpecFile(t, "  apiServer: {extraArgs: [--no-such-flag=1]}")).Exits(1,
			"unknown flag: --no-such-flag", "still serves")
		if halted := m.Status(); halted.APIServers[0] != before.APIServers[0] {
			t.Errorf("the old API server did not go on serving: %+v", halted.APIServers)
		}
		m.Garboard("up", "-f", good).OK()
	})
	after := m.AwaitSettled(1)
	if !slices.Equal(after.Members, before.Members) || !slices.Equal(after.Schedulers, before.Schedulers) {
		t.Errorf("more than the API server rolled: %+v became %+v", before, after)
	}

	bare := harness.Cluster{T: t, Kubeconfig: os.DevNull}
	for user, token := range map[string]string{"oidc:ada": token, "robot": "from-a-file"} {
		harness.Eventually(t, func() error {
			return bare.Kubectl("auth", "whoami", "--server", after.Endpoint,
				"--certificate-authority", m.Path("pki", "ca.crt"), "--token", token).Err(user)
		})
	}
	harness.Eventually(t, func() error {
		audit, _ := os.ReadFile(m.Path("audit", after.APIServers[0].Name+".log"))
		if !strings.Contains(string(audit), "oidc:ada") || strings.Contains(string(audit), "robot") {
			return fmt.Errorf("the audit log does not follow its policy: %s", audit)
		}
		return nil
	})

	m.Garboard("up").OK()
	if kept := m.Status(); !slices.Equal(kept.APIServers, after.APIServers) {
		t.Errorf("a bare up did not keep the spec: %+v", kept.APIServers)
	}
}

func TestTheManualsExampleStarts(t *testing.T) {
	t.Parallel()
	_, example, _ := strings.Cut(harness.Source(t, "docs/controlplane.md"), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	// One of each part is enough to try the example's flags and files.
	example = strings.Replace(example, "HighlyAvailable", "SingleReplica", 1)
	harness.NewMachine(t).Garboard("up", "-f", harness.File(t, "plane.yaml", example)).OK()
}
