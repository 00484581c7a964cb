package adopt

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/golang-jwt/jwt/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/keyutil"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/limited"
	"github.com/garboard/garboard/internal/plaintext"
)

// fileLimit is far more than a key or an EncryptionConfiguration takes.
const fileLimit = 1 << 20

// readKeys takes the cluster's CA, the front proxy's CA and the token key from a folder as kubeadm has it.
// etcd's CA and the encryption key are new, since nothing outside the control plane holds those.
func readKeys(dir string, now time.Time) (pki.Bundle, error) {
	read := func(name string) ([]byte, error) {
		content, err := limited.ReadFile(filepath.Join(dir, name), fileLimit)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", filepath.Join(dir, name), err)
		}
		return content, nil
	}
	authority := func(name string) (*pki.OwnCA, error) {
		certificate, noCertificate := read(name + ".crt")
		key, noKey := read(name + ".key")
		if err := cmp.Or(noCertificate, noKey); err != nil {
			return nil, err
		}
		own, err := pki.ParseOwnCA(certificate, key, now)
		if err != nil {
			return nil, fmt.Errorf("cannot use %s.crt and %[1]s.key in %s: %w", name, dir, err)
		}
		return own, nil
	}
	cluster, noCluster := authority("ca")
	frontProxy, noFrontProxy := authority("front-proxy-ca")
	tokenKey, noTokenKey := read("sa.key")
	if err := cmp.Or(noCluster, noFrontProxy, noTokenKey); err != nil {
		return nil, err
	}
	bundle, err := pki.NewBundleWith(cluster, now)
	if err != nil {
		return nil, err
	}
	bundle["front-proxy-ca.crt"], bundle["front-proxy-ca.key"] = frontProxy.Cert, frontProxy.Key
	if bundle[pki.ServiceAccountKey], err = pki.ParsePrivateKey(tokenKey); err != nil {
		return nil, fmt.Errorf("cannot use sa.key in %s: %w", dir, err)
	}
	return bundle, nil
}

// checkKeys refuses the keys of another cluster, as far as the data shows whose they should be.
func (c *Cluster) checkKeys(d *data, keys *pki.Keys) error {
	var trust corev1.ConfigMap
	if err := d.decode("configmaps/kube-system/extension-apiserver-authentication", &trust); err != nil {
		return err
	}
	for _, ca := range []struct {
		file, field string
		pki.Authority
	}{{"ca.crt", "client-ca-file", keys.Cluster},
		{"front-proxy-ca.crt", "requestheader-client-ca-file", keys.FrontProxy}} {
		if trusted := trust.Data[ca.field]; trusted != "" && !ca.IsAmong([]byte(trusted)) {
			return fmt.Errorf("its cluster has never trusted that %s, so the keys are another cluster's", ca.file)
		}
	}
	verifiers, err := keyutil.ParsePublicKeysPEM(keys.ServiceAccount)
	if err != nil {
		return err
	}
	var void []string
	for _, name := range d.names("secrets/") {
		var secret corev1.Secret
		if err := d.decode(name, &secret); err != nil {
			return err
		}
		token := string(secret.Data[corev1.ServiceAccountTokenKey])
		if secret.Type != corev1.SecretTypeServiceAccountToken || token == "" {
			continue
		}
		signingKey := func(*jwt.Token) (any, error) { return verifiers[0], nil }
		if _, err := jwt.Parse(token, signingKey, jwt.WithoutClaimsValidation()); err != nil {
			void = append(void, secret.Namespace+"/"+secret.Name)
		}
	}
	if len(void) > 0 {
		c.warn("sa.key has not signed the tokens in the Secrets " + plaintext.Some(void) + ", so they will not work")
	}
	return nil
}
