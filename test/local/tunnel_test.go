package local_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/garboard/garboard/test/harness"
)

func TestOnlyAnAgentsOwnTokenOpensTheTunnel(t *testing.T) {
	t.Parallel()
	// No kubelet keeps these nodes Ready.
	m := up(t, "--tunnel", "-f", harness.SpecFile(t,
		"  controllerManager: {extraArgs: [--node-monitor-grace-period=1h]}\n"))
	c, address := m.Cluster(), m.Status().Tunnel.Address
	api := c.Client()
	good, ofDeleted := c.AgentNode(api, "good"), c.AgentNode(api, "deleted")
	token := func(account string, flags ...string) string {
		args := append([]string{"create", "token", account, "-n", "kube-system"}, flags...)
		return c.Kubectl(args...).OK().Stdout
	}
	const audience = "--audience=garboard-tunnel"
	signature := strings.LastIndex(good, ".")
	refused := map[string]string{
		"invalid audience":         token("garboard-agent", "--bound-object-kind=Pod", "--bound-object-name=good"),
		"not bound to a pod":       token("garboard-agent", audience),
		"invalid subject":          token("kube-proxy", audience),
		"pod has been deleted":     ofDeleted,
		"signature is invalid":     good[:signature] + ofDeleted[strings.LastIndex(ofDeleted, "."):],
		"not an agent's of this p": "banana",
	}
	c.Kubectl("delete", "pod", "deleted", "-n", "kube-system", "--force").OK()
	for why, token := range refused {
		agent := m.Agent(m.AgentOptions(address, token))
		harness.Start(t, agent).Await(why)
		harness.Must(t, agent.Process.Kill())
	}

	t.Log("An agent gets in although a webhook that needs it refuses every write, and every TokenReview.")
	c.Apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: all},
	  webhooks: [{name: all.garboard.test, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 1,
	    clientConfig: {service: {name: absent, namespace: default}},
	    rules: [{apiGroups: [authentication.k8s.io], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]}]}`).OK()
	harness.Eventually(t, func() error {
		review := harness.File(t, "review",
			`{"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": "a"}}`)
		return c.Kubectl("create", "--validate=false", "-f", review).Ended(1, "failed calling webhook")
	})
	harness.Start(t, m.Agent(m.AgentOptions(address, good)))
	harness.Eventually(t, func() error { return m.Garboard("status").Err("Tunnel: 1 of 2 Ready nodes") })
	m.Garboard("logs", "-c", "tunnel").OK("an agent has connected")

	t.Log("The port is fixed while the tunnel is on, and a proxy of the user's own is kept.")
	m.Garboard("up", "-f", harness.SpecFile(t, "  tunnel: {enabled: true, port: 1}\n")).Refuses("switch it off first")
	m.Garboard("up", "--tunnel", "-f", harness.SpecFile(t, fmt.Sprintf(`  apiServer:
    extraArgs: [--egress-selector-config-file=own.yaml]
    files: [{name: own.yaml, content: %q}]
`, `{"apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration", "egressSelections": `+
		`[{"name": "cluster", "connection": {"proxyProtocol": "Direct"}}]}`))).OK()
	m.Garboard("status").OK("the API servers do not use it", "your own --egress-selector-config-file")
}
