package local_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/garboard/garboard/test/harness"
)

// digestOf sums every file under some paths.
func digestOf(t *testing.T, paths ...string) string {
	return harness.Run(t,
		exec.Command("find", append(paths, "-type", "f", "-exec", "sha256sum", "{}", "+")...)).OK().Stdout
}

func TestAClusterIsAdopted(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]struct{ etcd, prefix, provider string }{
		"from kubeadm":         {"etcd-3.5", "/registry", "aescbc"},
		"with Kamaji's prefix": {"etcd-3.6", "/tenants_a", "aesgcm"},
	} {
		t.Run(name, func(t *testing.T) {
			old, m := harness.StartKubeadm(t, "127.0.0.1", source.etcd, source.prefix), harness.NewMachine(t)
			old.Kubectl("create", "secret", "generic", "plain", "--from-literal=a=one").OK()
			token, lasting := old.Token(), old.TokenSecret("lasting")
			old.Encrypt(source.provider)
			old.Kubectl("create", "secret", "generic", "encrypted", "--from-literal=a=two").OK()
			old.Kubectl("get", "endpoints", "kubernetes").OK(harness.OldServer)
			_, err := old.Etcd().Put(t.Context(), "/tenants_b/namespaces/kube-system", "another tenant's")
			harness.Must(t, err)
			version := old.Kubectl("get", "namespace", "default", "-o",
				"jsonpath={.metadata.resourceVersion}").OK().Stdout
			adopt := func(snapshot string, more ...string) harness.Result {
				return m.Garboard(append([]string{
					"adopt", "--snapshot", snapshot, "--pki", old.PKI, "--listen", old.Address, "--prefix",
					source.prefix,
				}, more...)...)
			}
			adopt(old.DB).Refuses("an etcd is running on it")
			snapshot := old.Stop()
			if source.prefix != "/registry" {
				// A member's own file has no checksum.
				snapshot = old.DB
			}
			before := digestOf(t, snapshot, old.PKI)

			withKeys := []string{"--encryption-config", old.EncryptionConfig}
			adopt(snapshot).Refuses("/secrets/default/encrypted is encrypted with the "+source.provider,
				"nothing was changed")
			adopt(snapshot, "--prefix", "/other").Refuses("no namespaces under the prefix /other", source.prefix,
				"/tenants_b")
			adopt(snapshot, append(withKeys, "--version", harness.OlderVersion)...).Refuses("with that minor version")
			adopt(snapshot, "--pki", filepath.Join(old.PKI, "etcd")).Refuses("front-proxy-ca.crt")
			adopt(snapshot, append(withKeys, "--pki", withOtherCA(t, old.PKI))...).Refuses("another cluster's")
			content, err := os.ReadFile(snapshot)
			harness.Must(t, err)
			adopt(harness.File(t, "cut.db", string(content[:1<<16])), withKeys...).Refuses("nothing was changed")
			m.Garboard("status").Refuses("default")

			adopt(snapshot, withKeys...).OK("has adopted the cluster", "--audit-log-maxage", "1 key outside")
			old.Kubectl("get", "secrets", "plain", "encrypted", "-o", "jsonpath={..data.a}").OK("b25l dHdv")
			old.Kubectl("get", "namespace", "default", "-o", "jsonpath={.metadata.resourceVersion}").OK(version)
			old.Kubectl("get", "--raw", "/version", "--tls-server-name=api.old.test").OK(harness.Version)
			token.Kubectl("auth", "whoami").OK()
			lasting.Kubectl("auth", "whoami").OK()
			if listed := old.Kubectl("get", "endpoints,endpointslices", "-o",
				"yaml").OK(); strings.Contains(listed.Stdout, harness.OldServer) {
				t.Error("the old API server is still behind the kubernetes Service")
			}
			if count := encryptedWith(m, m.Keys().Encryption[0]); count < 3 ||
				digestOf(t, snapshot, old.PKI) != before {
				t.Errorf("%d Secrets are encrypted, or the source has changed", count)
			}
			adopt(snapshot, withKeys...).Refuses("exists")
			if source.etcd == "etcd-3.5" {
				// A second member copies the converted data.
				m.Garboard("restart").OK()
			}
		})
	}
}

// withOtherCA returns a copy of kubeadm's folder in which the cluster's CA is its etcd's.
func withOtherCA(t *testing.T, dir string) string {
	changed := t.TempDir()
	harness.Run(t, exec.Command("sh", "-ec", `cp "$0"/*.* "$1"; cp "$0"/etcd/ca.* "$1"`, dir, changed)).OK()
	return changed
}
