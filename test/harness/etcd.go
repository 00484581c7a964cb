package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/controlplane/pki"
)

// Bundle reads the files of the default plane's keys.
func (m *Machine) Bundle() pki.Bundle {
	entries, err := os.ReadDir(m.Path("pki"))
	Must(m.T, err)
	bundle := pki.Bundle{}
	for _, entry := range entries {
		bundle[entry.Name()], err = os.ReadFile(m.Path("pki", entry.Name()))
		Must(m.T, err)
	}
	return bundle
}

// Keys are the default plane's.
func (m *Machine) Keys() *pki.Keys {
	keys, err := m.Bundle().Parse()
	Must(m.T, err)
	return keys
}

// Etcd is a client of the default plane's etcd, through its gateway.
func (m *Machine) Etcd() *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{m.Status().Gateways[1].Address}, TLS: m.Keys().Etcd.ClientTLS(pki.Client("test")),
		Logger: zap.NewNop(),
	})
	Must(m.T, err)
	m.T.Cleanup(func() { client.Close() })
	return client
}

// AgeKey makes a key with the stock age-keygen. It returns the identity's file and its recipient.
func AgeKey(t testing.TB) (identity, recipient string) {
	identity = filepath.Join(t.TempDir(), "key.txt")
	Run(t, exec.Command(Tool(t, "age-keygen"), "-o", identity)).OK()
	return identity, strings.TrimSpace(Run(t, exec.Command(Tool(t, "age-keygen"), "-y", identity)).OK().Stdout)
}

// Intermediate has the stock openssl make a CA below a new root. It returns the files of its chain and its key,
// and curl's flags for a client whose certificate is straight from that root.
func Intermediate(t testing.TB, constraints string) (chain, key string, fromRoot []string) {
	dir := t.TempDir()
	script := exec.Command("sh", "-ec", `
new="openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 90"
$new -subj /CN=company -keyout root.key -out root.crt
$new -subj /CN=planes -keyout ca.key -out ca.crt -CA root.crt -CAkey root.key -addext "basicConstraints=critical,$0"
$new -subj /O=system:masters/CN=other -keyout other.key -out other.crt -CA root.crt -CAkey root.key
cat root.crt >> ca.crt`, constraints)
	script.Dir = dir
	Tool(t, "openssl")
	Run(t, script).OK()
	return filepath.Join(dir, "ca.crt"), filepath.Join(dir, "ca.key"),
		[]string{"--cert", filepath.Join(dir, "other.crt"), "--key", filepath.Join(dir, "other.key")}
}
