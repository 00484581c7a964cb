package local_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/test/harness"
)

// encryptedWith counts the Secrets in etcd whose value is from a key.
func encryptedWith(m *harness.Machine, key pki.SecretKey) (count int) {
	stored, err := m.Etcd().Get(m.T.Context(), "/registry/secrets/", clientv3.WithPrefix())
	harness.Must(m.T, err)
	for _, secret := range stored.Kvs {
		if bytes.HasPrefix(secret.Value, []byte(key.Prefix())) {
			count++
		}
	}
	return count
}

func TestAllKeysAreRotatedWithNoFailedRequest(t *testing.T) {
	m := up(t, "--availability", *policy)
	c, file := m.Cluster(), filepath.Join(t.TempDir(), "before.tar")
	old, oldKeys, belongings := c.Frozen(), m.Keys(), c.Belongings()
	oldToken, lasting := c.Token(), c.TokenSecret("lasting")
	c.Kubectl("create", "namespace", "guarded").OK()
	c.Kubectl("create", "secret", "generic", "stubborn", "-n", "guarded", "--from-literal=a="+storedText).OK()
	var allowed atomic.Bool
	c.Webhook("guard.example.test", "guarded", "UPDATE", "secrets", func(*admissionv1.AdmissionRequest) string {
		return map[bool]string{false: "no updates here"}[allowed.Load()]
	})
	m.Garboard("backup", "--to", file).OK()

	t.Log("The drill and the tokens are from before the rotation.")
	old.Undisturbed(func() { m.Garboard("rotate-keys").OK("default/lasting", "guarded/stubborn", "no updates here") })
	oldToken.WhoAmI().OK()
	lasting.WhoAmI().OK()
	fresh, freshToken := c.Frozen(), c.Token()
	m.Garboard("rotate-keys", "--finish").Exits(1, "default/lasting", "guarded/stubborn", "are kept")
	old.Kubectl("get", "namespaces").OK()

	t.Log("Force retires all but the key that a Secret needs.")
	fresh.Undisturbed(func() {
		m.Garboard("rotate-keys", "--finish", "--force").Exits(1, "the old key encryption is kept")
	})
	for _, retired := range []harness.Cluster{old, oldToken, lasting} {
		retired.WhoAmI().Exits(1, "must be logged in")
	}
	freshToken.WhoAmI().OK()
	if stale := encryptedWith(m, oldKeys.Encryption[0]); stale != 1 {
		t.Errorf("%d Secrets have the old key", stale)
	}
	allowed.Store(true)
	m.Garboard("rotate-keys", "--finish").OK("has retired its old keys")
	c.Kubectl("get", "secrets", "-A", "-o", "yaml").OK(base64.StdEncoding.EncodeToString([]byte(storedText)))
	if stale := encryptedWith(m, oldKeys.Encryption[0]); stale > 0 {
		t.Errorf("%d Secrets have the old key", stale)
	}
	trusted := c.Kubectl("get", "configmap", "-n", "kube-system", "extension-apiserver-authentication", "-o",
		"jsonpath={.data.client-ca-file}{.data.requestheader-client-ca-file}").OK().Stdout
	if oldKeys.Cluster.IsAmong([]byte(trusted)) || oldKeys.FrontProxy.IsAmong([]byte(trusted)) {
		t.Error("aggregated API servers still trust an old CA")
	}
	wantNoFileWith(t, m.Path(), oldKeys.Cluster.Key, oldKeys.Etcd.Key, oldKeys.FrontProxy.Key, oldKeys.ServiceAccount,
		[]byte(base64.StdEncoding.EncodeToString(oldKeys.Encryption[0].Secret)))

	t.Log("A backup from before brings its own keys back.")
	m.Garboard("restore", "--from", file, "--yes", "--availability=single").OK()
	belongings.WantBack()
	old.Kubectl("get", "secrets", "-A").OK("stubborn")
}

func TestARotationFinishesThoughTheMemberThatItReadsFromIsLost(t *testing.T) {
	m := up(t)
	m.Garboard("rotate-keys", "--only", "encryption").OK()
	m.Garboard("set", "--availability", "ha").OK()
	leader := harness.Member(t, m.Status(), v1alpha1.Leader)

	// To finish, Garboard reads the Secrets from the leader, and waits some seconds before it compacts etcd.
	m.Garboard("rotate-keys", "--finish", "--wait=false").OK()
	harness.Eventually(t, func() error { return harness.Condition(m.Status(), v1alpha1.Progressing, "RotatingKeys") })
	harness.Must(t, os.Rename(m.Path("members", leader.Name), filepath.Join(m.Home, "lost")))
	harness.Signal(t, leader, syscall.SIGKILL)

	harness.Eventually(t, func() error {
		if keys := m.Status().Keys; keys.Phase == v1alpha1.RotationAwaitingFinish {
			return fmt.Errorf("want the old key retired, got %+v", keys)
		}
		return nil
	})
}

func wantNoFileWith(t *testing.T, dir string, secrets ...[]byte) {
	t.Helper()
	harness.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		// A running plane may have just deleted it.
		content, _ := os.ReadFile(path)
		for at, secret := range secrets {
			if bytes.Contains(content, secret) {
				t.Errorf("%s has secret %d", path, at)
			}
		}
		return nil
	}))
}

func TestAnIntermediateCAIsUsedAndReplaced(t *testing.T) {
	t.Parallel()
	chain, key, fromRoot := harness.Intermediate(t, "CA:true,pathlen:0")
	m := harness.NewMachine(t)
	m.Garboard("up", "--ca-cert", chain, "--ca-key", fromRoot[3]).Refuses("does not belong")
	m.Garboard("up", "--ca-cert", chain, "--ca-key", key).OK()
	old := m.Cluster().Frozen()
	// curl uses OpenSSL, which needs the root.
	roots := harness.File(t, "roots", string(old.Config().CAData))
	curl := append([]string{"-s", "--noproxy", "*", "--cacert", roots, m.Status().Endpoint + "/api"}, fromRoot...)
	harness.Run(t, exec.Command(harness.Tool(t, "curl"), curl...)).OK("Unauthorized")
	m.Garboard("rotate-keys", "--only", "ca").Refuses("is your own")

	chain, key, _ = harness.Intermediate(t, "CA:true")
	m.Garboard("up", "--ca-cert", chain, "--ca-key", key).OK("the old key ca is still trusted")
	old.Kubectl("get", "namespaces").OK()
	fresh := m.Cluster().Frozen()
	m.Garboard("rotate-keys", "--finish").OK()
	old.WhoAmI().Exits(1, "must be logged in")

	t.Log("The other keys rotate without it.")
	fresh.Undisturbed(func() { m.Garboard("rotate-keys").OK("the key ca is left out") })
}
