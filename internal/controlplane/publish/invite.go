package publish

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	bootstrap "k8s.io/cluster-bootstrap/token/api"
	tokens "k8s.io/cluster-bootstrap/token/util"
)

// joinGroup is the one that kubeadm token create gives, so that its tokens work too.
const joinGroup = "system:bootstrappers:kubeadm:default-node-token"

// Invitation is what a machine needs in order to join a cluster.
type Invitation struct {
	Command    string    `json:"command"`
	Endpoint   string    `json:"endpoint"`
	Token      string    `json:"token"`
	CACertHash string    `json:"caCertHash"`
	Expires    time.Time `json:"expires"`
}

// ForUpdate returns the invitation with another command, which is for a node that has joined with kubeadm.
// That makes the node trust only some CAs, and has its kubelet ask for a new certificate.
func (i Invitation) ForUpdate(authorities []byte) Invitation {
	const script = `sh -ec 'umask 077; cd /etc/kubernetes; pem=/var/lib/kubelet/pki/kubelet-client-current.pem; ` +
		`echo %s > bootstrap-kubelet.conf; cp pki/ca.crt pki/ca.crt.old; echo %s | base64 -d > pki/ca.crt; ` +
		`for old in kubelet.conf $pem; do [ ! -e $old ] || mv $old $old.old; done; systemctl restart kubelet; ` +
		`timeout 120 sh -c "until [ -e $pem ]; do sleep 1; done" || ` +
		`{ echo the kubelet has no new certificate yet: see journalctl -u kubelet; exit 1; }; ` +
		`rm bootstrap-kubelet.conf; echo the node is updated'`
	encoded := base64.StdEncoding.EncodeToString(authorities)
	kubeconfig := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Config", "current-context": "c",
"contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}], "users": [{"name": "c", "user": {"token": %q}}],
"clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority-data": %q}}]}`,
		i.Token, "https://"+i.Endpoint, encoded)
	i.Command = fmt.Sprintf(script, base64.StdEncoding.EncodeToString(kubeconfig)+" | base64 -d", encoded)
	return i
}

// Invite makes a bootstrap token in the cluster of an admin kubeconfig.
func Invite(ctx context.Context, kubeconfig []byte, validity time.Duration) (Invitation, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return Invitation{}, err
	}
	config.Timeout = 15 * time.Second
	endpoint, badURL := url.Parse(config.Host)
	authorities, badAuthority := cert.ParseCertsPEM(config.CAData)
	client, noClient := coreclient.NewForConfig(config)
	token, noToken := tokens.GenerateBootstrapToken()
	if err := errors.Join(badURL, badAuthority, noClient, noToken); err != nil {
		return Invitation{}, err
	}
	if OnLoopback(config.Host) {
		return Invitation{}, fmt.Errorf("no other machine can reach %s; a plane for nodes is created with --listen",
			endpoint.Host)
	}

	i := Invitation{
		Endpoint: endpoint.Host, Token: token, Expires: time.Now().Add(validity).UTC().Truncate(time.Second),
		CACertHash: fmt.Sprintf("sha256:%x", sha256.Sum256(authorities[0].RawSubjectPublicKeyInfo)),
	}
	i.Command = fmt.Sprintf("kubeadm join %s --token %s --discovery-token-ca-cert-hash %s",
		i.Endpoint, i.Token, i.CACertHash)
	id, secret := token[:bootstrap.BootstrapTokenIDBytes], token[bootstrap.BootstrapTokenIDBytes+1:]
	_, err = client.Secrets(metav1.NamespaceSystem).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: tokens.BootstrapTokenSecretName(id)},
		Type:       bootstrap.SecretTypeBootstrapToken,
		StringData: map[string]string{
			bootstrap.BootstrapTokenIDKey: id, bootstrap.BootstrapTokenSecretKey: secret,
			bootstrap.BootstrapTokenExpirationKey:       i.Expires.Format(time.RFC3339),
			bootstrap.BootstrapTokenExtraGroupsKey:      joinGroup,
			bootstrap.BootstrapTokenUsageAuthentication: "true", bootstrap.BootstrapTokenUsageSigningKey: "true",
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return Invitation{}, fmt.Errorf("cannot make a token: %w", err)
	}
	return i, nil
}

// OnLoopback says whether an endpoint's URL can be reached only from its own machine, so that no node can join.
func OnLoopback(endpoint string) bool {
	parsed, err := url.Parse(endpoint)
	return err == nil && (net.ParseIP(parsed.Hostname()).IsLoopback() || parsed.Hostname() == "localhost")
}
