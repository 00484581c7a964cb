package local_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/garboard/garboard/test/harness"
)

func controlPlane(name, spec string) string {
	return fmt.Sprintf("{apiVersion: garboard.dev/v1alpha1, kind: ControlPlane, metadata: {name: %s}, spec: {%s}}",
		name, spec)
}

func TestAdmissionRefusesMistakesAndKeepsStoredObjectsEditable(t *testing.T) {
	t.Parallel()
	c := up(t).Cluster()
	patch := func(name, content string, flags ...string) harness.Result {
		return c.Kubectl(append([]string{"patch", "controlplane", name, "--type=merge", "-p", content}, flags...)...)
	}
	const owned = "scheduler: {extraArgs: [--v=2, --leader_elect=false]}"
	const reported = `{"status": {"conditions": [{"type": "Degraded", "status": "True", "reason": "%s", ` +
		`"message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`
	c.Apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
	  metadata: {name: controlplanes.garboard.dev},
	  spec: {group: garboard.dev, scope: Namespaced, names: {kind: ControlPlane, plural: controlplanes}, versions: [
	    {name: v1alpha1, served: true, storage: true, subresources: {status: {}},
	     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`).OK()
	harness.Eventually(t, func() error {
		return c.Apply(controlPlane("stored", owned+", backup: {schedule: daily}")).Err()
	})
	patch("stored", fmt.Sprintf(reported, "InvalidSpec"), "--subresource=status").OK()

	// This is the apply that stores a copy of the CRD in an annotation, whose size is limited.
	c.Apply(c.Garboard("install", "--dry-run", "--components=controlplane").OK().Stdout).OK()
	for spec, want := range map[string]string{
		owned: "Garboard owns this flag, so remove it: --leader_elect=false",
		"apiServer: {extraArgs: [--oidc-issuer-url=https://a.test]}": "--oidc-issuer-url",
		"addons: {kubeProxy: {extraArgs: [--config=a]}}":             "spec.addons.kubeProxy.extraArgs",
		"backup: {schedule: '61 * * * *', keep: 1}":                  "it is not a schedule",
		"backup: {schedule: '@daily'}":                               "needs keep",
		"backup: {schedule: '@daily', keep: 1, continuous: true}":    "needs a schedule, and to",
		"backup: {recipients: [AGE-SECRET-KEY-1]}":                   "spec.backup.recipients[0]",
		"keys: {rotate: [all]}":                                      "front-proxy-ca",
		"backup: {to: /backups}":                                     "s3://BUCKET/PREFIX",
		"backup: {to: 's3://a'}":                                     "either s3.credentialsSecret",
		"endpoint: {loadBalancerClass: a}":                           "need the exposure LoadBalancer",
		"etcd: {electionTimeout: 10s}":                               "from 100ms to 5s",
		"etcd: {quota: 1Mi}":                                         "from 16Mi to 8Gi",
		"networking: {podCIDR: banana}":                              "it is not a range",
		"etcd: {electionTimeout: soon}":                              "spec.etcd.electionTimeout",
	} {
		harness.Eventually(t, func() error {
			return c.Apply(controlPlane("new", spec), "--dry-run=server").Ended(1, want)
		})
	}
	fresh := harness.Decode[*unstructured.Unstructured](c.Apply(controlPlane("new",
		"scheduler: {extraArgs: [--leader-elect-lease-duration=20s]}, backup: {schedule: '0 3 * * sun', keep: 1}, "+
			"etcd: {quota: 4294967296, electionTimeout: 2s}, networking: {podCIDR: '10.1.0.0/16,fd00::/56'}"),
		"-o", "json").OK())
	if result, err := status.Compute(fresh); err != nil || result.Status != status.InProgressStatus {
		t.Errorf("before the operator has seen a plane, Flux takes it for %+v (%v)", result, err)
	}

	patch("stored", `{"spec": {"availabilityPolicy": "HighlyAvailable"}}`).OK()
	patch("stored", fmt.Sprintf(reported, "Other"), "--subresource=status").OK()
	patch("stored", `{"spec": {"apiServer": {"extraArgs": ["--etcd-servers=a"]}}}`).Exits(1, "--etcd-servers=a")
	patch("stored", `{"spec": {"scheduler": {"extraArgs": ["--v=2"]}}}`).OK()

	t.Log("Sidecars, volumes, env, routes and policies need the right to create the like.")
	c.Kubectl("create", "role", "author", "--verb=get,create,patch", "--resource=controlplanes").OK()
	c.Kubectl("create", "rolebinding", "author", "--role=author", "--user=author").OK()
	const mounting = "scheduler: {volumes: [{name: a, secret: {secretName: other-keys}}]}"
	harness.Eventually(t, func() error {
		return c.Apply(controlPlane("thief", mounting), "--as=author", "--dry-run=server").Ended(1, "may create pods")
	})
	c.Apply(controlPlane("thief", "pods: {labels: {app: other}}"), "--as=author").Exits(1, "may create pods")
	for spec, want := range map[string]string{
		"endpoint: {exposure: Ingress, host: a.test}":                      "may create Ingresses",
		"endpoint: {exposure: TLSRoute, host: a.test, gateway: {name: a}}": "may create TLSRoutes",
		"keys: {caSecret: company-ca}":                                     "may read that Secret",
		"restoreFrom: {location: 'claim://other-backups'}":                 "may read the Secrets",
		"networkPolicy: {enabled: true}":                                   "may create NetworkPolicies",
	} {
		c.Apply(controlPlane("reaching", spec), "--as=author").Exits(1, want)
		c.Apply(controlPlane("reaching", spec), "--dry-run=server").OK()
	}
	c.Apply(controlPlane("plain", ""), "--as=author").OK()
	c.Apply(controlPlane("furnished", mounting)).OK()
	patch("furnished", `{"spec": {"paused": true}}`, "--as=author").OK()
	c.Apply(controlPlane("furnished", strings.Replace(mounting, "other", "more", 1)), "--as=author").Exits(1,
		"may create pods")
}
