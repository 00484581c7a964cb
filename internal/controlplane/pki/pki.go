// Package pki makes and rotates a control plane's CAs and keys, and issues certificates from them.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"time"

	"k8s.io/client-go/util/keyutil"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/plaintext"
)

// Key names one of a plane's five keys.
type Key = v1alpha1.Key

// AllKeys lists the keys, and authorityKeys those that are CAs.
var (
	AllKeys       = append(authorityKeys, v1alpha1.KeyServiceAccount, v1alpha1.KeyEncryption)
	authorityKeys = []Key{v1alpha1.KeyCA, v1alpha1.KeyEtcdCA, v1alpha1.KeyFrontProxyCA}
)

// A file of a Bundle is named after its key, with a suffix. During a rotation there are also files with a prefix.
const (
	certSuffix, keySuffix = ".crt", ".key"
	// issuersSuffix is for the certificates above an intermediate CA.
	issuersSuffix = ".issuers.crt"
	// crossSuffix is for the certificates by which old CAs vouch for their successors.
	crossSuffix = ".cross.crt"
	// servingInfix comes before the suffixes of an old CA that may not vouch for another, and so keeps signing for
	// servers.
	servingInfix = ".serving"

	// nextPrefix marks a key that is trusted and does not sign yet.
	nextPrefix = "next."
	// oldPrefix marks keys that are trusted and sign no more. Such a file can hold several.
	oldPrefix = "old."
)

// The files of the two keys that are not CAs.
const (
	ServiceAccountKey = string(v1alpha1.KeyServiceAccount) + keySuffix
	EncryptionKey     = string(v1alpha1.KeyEncryption) + keySuffix
)

// backdate lets a machine whose clock is behind accept a new certificate.
const backdate = 5 * time.Minute

// Bundle is a plane's long-lived secrets by file name: a folder on a machine, a Secret in a cluster.
type Bundle map[string][]byte

// BundleFiles names the files that every Bundle has.
var BundleFiles = []string{
	"ca.crt", "ca.key", "etcd-ca.crt", "etcd-ca.key", "front-proxy-ca.crt", "front-proxy-ca.key",
	ServiceAccountKey, EncryptionKey,
}

// Keys is a Bundle that has been checked and parsed.
type Keys struct {
	Cluster, Etcd, FrontProxy Authority
	// ServiceAccount signs tokens. TokenVerifiers has the public half of every key whose tokens are accepted.
	ServiceAccount, TokenVerifiers []byte
	// Encryption has the key that encrypts Secrets in etcd, and then those that only decrypt.
	Encryption []SecretKey
}

// NewBundle makes the secrets of a new plane. Its CAs last ten years.
func NewBundle(now time.Time) (Bundle, error) {
	bundle := Bundle{}
	for _, key := range AllKeys {
		files, err := generate(key, "", now)
		if err != nil {
			return nil, err
		}
		maps.Copy(bundle, files)
	}
	return bundle, nil
}

// generate returns the files of a new key. tag tells it from the keys that it replaces, and is empty for the first.
func generate(key Key, tag string, now time.Time) (Bundle, error) {
	switch key {
	case v1alpha1.KeyEncryption:
		return Bundle{EncryptionKey: newSecretKey(tag)}, nil
	case v1alpha1.KeyServiceAccount:
		_, signingKey, err := newKey()
		return Bundle{ServiceAccountKey: signingKey}, err
	}
	name := string(key)
	if key == v1alpha1.KeyCA {
		name = "kubernetes"
	}
	if tag != "" {
		name += "-" + tag
	}
	authority, err := NewAuthority(name, now)
	return Bundle{string(key) + certSuffix: authority.Cert, string(key) + keySuffix: authority.Key}, err
}

// Parse checks every file of the bundle.
func (b Bundle) Parse() (*Keys, error) {
	keys := &Keys{ServiceAccount: b[ServiceAccountKey]}
	var err error
	if _, err = keyutil.ParsePrivateKeyPEM(keys.ServiceAccount); err == nil {
		keys.TokenVerifiers, err = publicKeys(b.allOf(ServiceAccountKey))
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", ServiceAccountKey, err)
	}
	if keys.Encryption, err = parseSecretKeys(b[EncryptionKey], b.allOf(EncryptionKey)); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", EncryptionKey, err)
	}
	for _, key := range authorityKeys {
		if *keys.authority(key), err = b.parseAuthority(string(key)); err != nil {
			return nil, fmt.Errorf("%s.crt or %[1]s.key is damaged: %w", key, err)
		}
	}
	return keys, nil
}

// allOf joins a file with its next and old versions.
func (b Bundle) allOf(name string) []byte {
	return joinLines(b[name], b[nextPrefix+name], b[oldPrefix+name])
}

func joinLines(files ...[]byte) (joined []byte) {
	for _, file := range files {
		if joined = append(joined, file...); len(file) > 0 && file[len(file)-1] != '\n' {
			joined = append(joined, '\n')
		}
	}
	return joined
}

func (k *Keys) authority(key Key) *Authority {
	switch key {
	case v1alpha1.KeyEtcdCA:
		return &k.Etcd
	case v1alpha1.KeyFrontProxyCA:
		return &k.FrontProxy
	}
	return &k.Cluster
}

// FirstToExpire returns the CA that expires first among those that sign.
func (k *Keys) FirstToExpire() (Key, Authority) {
	first := v1alpha1.KeyCA
	for _, key := range authorityKeys {
		if k.authority(key).Expires().Before(k.authority(first).Expires()) {
			first = key
		}
	}
	return first, *k.authority(first)
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, encoded, err
}

// Names lists keys for a sentence.
func Names(keys []Key) string {
	var names []string
	for _, key := range keys {
		names = append(names, string(key))
	}
	return plaintext.List(names)
}

// IsOptionalFile says whether a Bundle can have a file besides BundleFiles.
func IsOptionalFile(name string) bool {
	inRotation := strings.HasPrefix(name, nextPrefix) || strings.HasPrefix(name, oldPrefix)
	return name == string(v1alpha1.KeyCA)+issuersSuffix ||
		inRotation && (strings.HasSuffix(name, certSuffix) || strings.HasSuffix(name, keySuffix))
}
