package harness

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/snapshot"
	"go.uber.org/zap"
)

// Kubeadm is a cluster that Garboard has no part in: kubeadm's keys and objects, a stock etcd, and stock programs.
type Kubeadm struct {
	// Cluster has kubeadm's admin.conf.
	Cluster
	// Address is its endpoint.
	Address, PKI, EncryptionConfig string
	// DB is the database file of its etcd.
	DB string

	dir, etcd, prefix string
	stopAPIServer     func()
	stopEtcd          func()
}

// OldServer is the address that the API server of a Kubeadm gives out as its own.
const OldServer = "192.0.2.1"

// OldIssuer is the issuer of its tokens.
const OldIssuer = "https://issuer.test"

// StartKubeadm serves at an address of this machine. etcd names the program, and prefix is where the objects go.
func StartKubeadm(t *testing.T, host, etcd, prefix string) *Kubeadm {
	dir := t.TempDir()
	_, port, _ := net.SplitHostPort(FreeAddress(t))
	k := &Kubeadm{
		Cluster: Cluster{T: t, Kubeconfig: filepath.Join(dir, "admin.conf")}, Address: net.JoinHostPort(host, port),
		PKI: filepath.Join(dir, "pki"), DB: filepath.Join(dir, "etcd", "member", "snap", "db"),
		dir: dir, etcd: "http://" + FreeAddress(t), prefix: prefix,
	}
	peer := "http://" + FreeAddress(t)
	k.stopEtcd = k.run(etcd, "--data-dir=etcd", "--listen-client-urls", k.etcd, "--advertise-client-urls", k.etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster=default="+peer)
	config := File(t, "kubeadm.yaml", fmt.Sprintf(`
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: %s}
nodeRegistration: {name: old, criSocket: "unix:///run/containerd/containerd.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v%s
certificatesDir: %s
controlPlaneEndpoint: %s
networking: {serviceSubnet: 10.100.0.0/16, podSubnet: 10.101.0.0/16, dnsDomain: old.test}
apiServer:
  certSANs: [api.old.test]
  extraArgs: [{name: service-account-issuer, value: %q}, {name: audit-log-maxage, value: "7"}]
`, OldServer, Version, k.PKI, k.Address, OldIssuer))
	phase := func(args ...string) {
		Run(t, exec.Command(Tool(t, "kubeadm"), append([]string{"init", "phase", "--config", config}, args...)...)).OK()
	}
	phase("certs", "all")
	for _, user := range []string{"admin", "super-admin", "controller-manager"} {
		phase("kubeconfig", user, "--kubeconfig-dir", dir)
	}
	k.startAPIServer()
	super := Cluster{T: t, Kubeconfig: filepath.Join(dir, "super-admin.conf")}
	super.Await("ok", "get", "--raw", "/readyz")
	super.Kubectl("create", "clusterrolebinding", "kubeadm:cluster-admins", "--clusterrole=cluster-admin",
		"--group=kubeadm:cluster-admins").OK()
	for _, args := range [][]string{{"upload-config", "all"}, {"bootstrap-token"}} {
		phase(append(args, "--kubeconfig", super.Kubeconfig)...)
	}
	stopControllers := k.run("kube-controller-manager", "--kubeconfig=super-admin.conf", "--secure-port=0",
		"--leader-elect=false", "--controllers=*,bootstrapsigner", "--root-ca-file=pki/ca.crt",
		"--cluster-signing-cert-file=pki/ca.crt", "--cluster-signing-key-file=pki/ca.key",
		"--service-account-private-key-file=pki/sa.key", "--flex-volume-plugin-dir=plugins")
	stopEtcd := k.stopEtcd
	k.stopEtcd = func() { stopControllers(); stopEtcd() }
	k.Await("default", "get", "serviceaccount", "default", "-o", "name")
	return k
}

func (k *Kubeadm) run(program string, args ...string) (stop func()) {
	cmd := exec.Command(Tool(k.T, program), args...)
	cmd.Dir = k.dir
	started := Start(k.T, cmd)
	return sync.OnceFunc(func() {
		Must(k.T, cmd.Process.Kill())
		started.Wait()
	})
}

func (k *Kubeadm) startAPIServer(more ...string) {
	host, port, _ := net.SplitHostPort(k.Address)
	k.stopAPIServer = k.run("kube-apiserver", append(more, "--bind-address", host, "--secure-port", port,
		"--advertise-address", OldServer, "--etcd-servers", k.etcd, "--etcd-prefix", k.prefix,
		"--service-cluster-ip-range=10.100.0.0/16", "--authorization-mode=Node,RBAC", "--enable-bootstrap-token-auth",
		"--client-ca-file=pki/ca.crt", "--tls-cert-file=pki/apiserver.crt", "--tls-private-key-file=pki/apiserver.key",
		"--service-account-issuer", OldIssuer, "--service-account-key-file=pki/sa.pub",
		"--service-account-signing-key-file=pki/sa.key", "--requestheader-client-ca-file=pki/front-proxy-ca.crt",
		"--requestheader-username-headers=X-Remote-User")...)
}

// Encrypt has the Secrets that are written from now on encrypted with a provider. The others stay in the clear.
func (k *Kubeadm) Encrypt(provider string) {
	secret := make([]byte, 32)
	rand.Read(secret)
	k.EncryptionConfig = File(k.T, "encryption.yaml", fmt.Sprintf(`
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources: [{resources: [secrets], providers: [{%s: {keys: [{name: first, secret: %s}]}}, {identity: {}}]}]
`, provider, base64.StdEncoding.EncodeToString(secret)))
	k.stopAPIServer()
	k.startAPIServer("--encryption-provider-config", k.EncryptionConfig)
	k.Await("ok", "get", "--raw", "/readyz")
}

// Etcd is a client of its etcd.
func (k *Kubeadm) Etcd() *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{k.etcd}, Logger: zap.NewNop()})
	Must(k.T, err)
	k.T.Cleanup(func() { client.Close() })
	return client
}

// Stop ends the cluster, and returns a snapshot from after its last write.
func (k *Kubeadm) Stop() (path string) {
	k.stopAPIServer()
	path = filepath.Join(k.dir, "snapshot.db")
	_, err := snapshot.SaveWithVersion(k.T.Context(), zap.NewNop(), clientv3.Config{Endpoints: []string{k.etcd}}, path)
	Must(k.T, err)
	k.stopEtcd()
	return path
}
