//go:build e2e

package e2e_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// enforcePolicies runs kube-router's firewall on the bed's nodes until the test ends.
func enforcePolicies(p plane) {
	router := harness.Tool(p.t, "kube-router")
	harness.Tool(p.t, "ipset")
	for _, node := range p.bed.First(testbed.Nodes) {
		p.t.Cleanup(func() { harness.Run(p.t, node.Command("sh", "-c", "iptables -F; iptables -X")).OK() })
		started := harness.Start(p.t,
			node.Daemon(router, "--run-router=false", "--run-service-proxy=false", "--run-firewall",
				"--kubeconfig", p.host.Kubeconfig, "--hostname-override", node.Name(), "--health-port=0",
				"--service-cluster-ip-range", testbed.ServiceRange))
		started.Await("Starting network policy controller full sync goroutine")
	}
}

// startIssuer is an OIDC issuer outside the host. It returns the lines of a spec that trust it, and a token.
func startIssuer(t *testing.T) (trusting, token string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	harness.Must(t, err)
	issuer := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		// One document serves as both the discovery and the keys.
		fmt.Fprintf(w, `{"issuer": "https://%s", "jwks_uri": "https://%[1]s/keys",
		  "keys": [{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": %q}]}`,
			r.Host, base64.RawURLEncoding.EncodeToString(key.N.Bytes()))
	}))
	issuer.Listener.Close()
	issuer.Listener, err = net.Listen("tcp", testbed.HubAddress+":0")
	harness.Must(t, err)
	authority := serveAs(t, issuer, testbed.HubAddress)
	token, err = jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: issuer.URL, Subject: "someone", Audience: []string{"plane"},
		ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)),
	}).SignedString(key)
	harness.Must(t, err)
	return fmt.Sprintf(`  apiServer:
    authentication: {jwt: [{issuer: {url: %q, audiences: [plane], certificateAuthority: %q},
      claimMappings: {username: {claim: sub, prefix: "oidc:"}}}]}
`, issuer.URL, authority), token
}

func TestPoliciesKeepOthersFromEtcdAndSufficeUnderADefaultDeny(t *testing.T) {
	p := ownPlane(t, "fenced")
	enforcePolicies(p)
	trusting, token := startIssuer(t)
	p.apply(single, noAddons+trusting+"  endpoint: {exposure: NodePort}\n  tunnel: {enabled: true}\n")
	member := p.awaitSettled(single).Members[0]

	// This pod has the labels of another plane's API server, in the same namespace.
	p.host.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: neighbour, namespace: ` + namespace + `,
	  labels: {garboard.dev/control-plane: other, garboard.dev/part: apiserver}},
	  spec: ` + fmt.Sprintf(`{terminationGracePeriodSeconds: 0, containers: [{name: main, image: %s, securityContext: {
	    runAsNonRoot: true, runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
	    seccompProfile: {type: RuntimeDefault}}}]}}`, testbed.ToolboxImage)).OK()
	t.Cleanup(func() { p.kubectl("delete", "pod/neighbour", "networkpolicy/deny", "--ignore-not-found").OK() })
	connects := func(address, port string, want bool) {
		t.Helper()
		harness.Eventually(t, func() error {
			return p.kubectl("exec", "neighbour", "--", "sh", "-c",
				"nc -w 1 "+address+" "+port+" < /dev/null > /dev/null && echo true || echo false").Err(fmt.Sprint(want))
		})
	}
	connects(member.Address, "2379", true)
	p.patch(`{"networkPolicy": {"enabled": true}}`).OK()
	for _, port := range []string{"2379", "2380", "2381"} {
		connects(member.Address, port, false)
	}
	server := p.awaitSettled(single).APIServers[0]
	connects(server.Address, "6443", true)
	connects(server.Address, "6444", false)

	t.Log("Under a default deny the plane grows, backs up, takes OIDC logins and gets its agents.")
	p.host.Apply(`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny, namespace: ` +
		namespace + `}, spec: {podSelector: {}, policyTypes: [Ingress, Egress]}}`).OK()
	connects(server.Address, "6443", false)
	c := &tenant{Cluster: p.cluster(), bed: p.bed, run: p.garboard}
	c.addWorkers(1)
	c.awaitExtension()
	p.undisturbed(func() { p.resize(ha) })
	c.wantTrafficThroughEveryServer()
	p.resize(single)
	c.WithToken(token).Await("oidc:someone", "auth", "whoami")
	p.patch(`{"backup": {"schedule": "@every 1m", "keep": 1}}`).OK()
	harness.Eventually(t, func() error { return p.garboard("status").Err("Last backup") })

	t.Log("With restricted egress the tunnel still works, and a new API server cannot reach the issuer.")
	p.patch(`{"backup": null, "networkPolicy": {"restrictEgress": true}}`).OK()
	p.garboard("restart").OK()
	wantTraffic(c.Cluster, c.workers[0])
	c.WithToken(token).Kubectl("auth", "whoami").Exits(1, "must be logged in")

	p.kubectl("delete", "networkpolicy/deny").OK()
	p.patch(`{"networkPolicy": null}`).OK()
	p.host.Await("No resources found", "get", "networkpolicies", "-n", namespace)
}
