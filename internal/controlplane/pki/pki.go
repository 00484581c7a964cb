// Package pki makes a control plane's authorities and keys, and issues certificates from them.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The files of a Bundle, other than each authority's .crt and .key.
const (
	ServiceAccountKey = "service-account.key"
	EncryptionKey     = "encryption.key"

	clusterCA    = "ca"
	etcdCA       = "etcd-ca"
	frontProxyCA = "front-proxy-ca"

	encryptionKeySize = 32
	// backdate lets a machine whose clock is behind accept a new certificate.
	backdate = 5 * time.Minute
)

// Bundle is a plane's long-lived secrets by file name: a folder on a machine, a Secret in a cluster.
type Bundle map[string][]byte

// BundleFiles names the files of a whole Bundle.
var BundleFiles = []string{
	clusterCA + ".crt", clusterCA + ".key", etcdCA + ".crt", etcdCA + ".key",
	frontProxyCA + ".crt", frontProxyCA + ".key",
	ServiceAccountKey, EncryptionKey,
}

// Keys is a Bundle that has been checked and parsed.
type Keys struct {
	Cluster, Etcd, FrontProxy Authority
	// ServiceAccount signs tokens, and Encryption, in base64, encrypts Secrets in etcd.
	ServiceAccount, Encryption []byte
}

// Authority is a certificate authority.
type Authority struct {
	Pair
	certificate *x509.Certificate
	signer      crypto.PrivateKey
}

// Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key []byte }

// NewBundle makes the secrets of a new plane. Its authorities last ten years.
func NewBundle(now time.Time) (Bundle, error) {
	secret := make([]byte, encryptionKeySize)
	rand.Read(secret)
	_, signingKey, err := newKey()
	if err != nil {
		return nil, err
	}
	bundle := Bundle{ServiceAccountKey: signingKey, EncryptionKey: base64.StdEncoding.AppendEncode(nil, secret)}
	commonNames := map[string]string{clusterCA: "kubernetes", etcdCA: etcdCA, frontProxyCA: frontProxyCA}
	for name, commonName := range commonNames {
		authority, err := NewAuthority(commonName, now)
		if err != nil {
			return nil, err
		}
		bundle[name+".crt"], bundle[name+".key"] = authority.Cert, authority.Key
	}
	return bundle, nil
}

// NewAuthority makes one that lasts ten years.
func NewAuthority(name string, now time.Time) (Authority, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return Authority{}, err
	}
	certificate, err := cert.NewSelfSignedCACert(cert.Config{CommonName: name, NotBefore: now.Add(-backdate)}, key)
	if err != nil {
		return Authority{}, err
	}
	pair := Pair{Cert: encodeCertificate(certificate.Raw), Key: keyPEM}
	return Authority{Pair: pair, certificate: certificate, signer: key}, nil
}

// Parse checks every file of the bundle.
func (b Bundle) Parse() (*Keys, error) {
	keys := &Keys{ServiceAccount: b[ServiceAccountKey], Encryption: b[EncryptionKey]}
	if _, err := keyutil.ParsePrivateKeyPEM(keys.ServiceAccount); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", ServiceAccountKey, err)
	}
	secret, err := base64.StdEncoding.AppendDecode(nil, keys.Encryption)
	if err != nil || len(secret) != encryptionKeySize {
		return nil, fmt.Errorf("%s is damaged: it is not %d bytes in base64", EncryptionKey, encryptionKeySize)
	}
	authorities := map[string]*Authority{clusterCA: &keys.Cluster, etcdCA: &keys.Etcd, frontProxyCA: &keys.FrontProxy}
	for name, authority := range authorities {
		pair := Pair{Cert: b[name+".crt"], Key: b[name+".key"]}
		parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
		if err != nil {
			return nil, fmt.Errorf("%s.crt or %s.key is damaged: %w", name, name, err)
		}
		*authority = Authority{Pair: pair, certificate: parsed.Leaf, signer: parsed.PrivateKey}
	}
	return keys, nil
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, encoded, err
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}
