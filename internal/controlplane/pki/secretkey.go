package pki

import (
	"cmp"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"

	"k8s.io/client-go/util/keyutil"
)

const (
	secretKeySize = 32
	// firstKeyName is that of a key whose file names none.
	firstKeyName = "key1"
)

// SecretKey encrypts Secrets with secretbox. Its file has the line [NAME:]BASE64.
type SecretKey struct {
	Name   string
	Secret []byte
}

// Prefix begins each value in etcd that the key has encrypted.
func (k SecretKey) Prefix() string { return "k8s:enc:secretbox:v1:" + k.Name + ":" }

func newSecretKey(tag string) []byte {
	secret, name := make([]byte, secretKeySize), ""
	rand.Read(secret)
	if tag != "" {
		name = "key-" + tag + ":"
	}
	return base64.StdEncoding.AppendEncode([]byte(name), secret)
}

// parseSecretKeys reads all keys, of which the one that encrypts is the first.
func parseSecretKeys(encrypting, all []byte) (keys []SecretKey, _ error) {
	damaged := fmt.Errorf("it is not %d bytes in base64", secretKeySize)
	if len(strings.Fields(string(encrypting))) != 1 {
		return nil, damaged
	}
	for _, line := range strings.Fields(string(all)) {
		colon := strings.IndexByte(line, ':')
		secret, err := base64.StdEncoding.DecodeString(line[colon+1:])
		if err != nil || len(secret) != secretKeySize {
			return nil, damaged
		}
		keys = append(keys, SecretKey{Name: cmp.Or(line[:max(colon, 0)], firstKeyName), Secret: secret})
	}
	return keys, nil
}

// publicKeys returns the public half of each key in PEM.
func publicKeys(keys []byte) (encoded []byte, _ error) {
	parsed, err := keyutil.ParsePublicKeysPEM(keys)
	if err != nil {
		return nil, err
	}
	for _, key := range parsed {
		der, err := x509.MarshalPKIXPublicKey(key)
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, pem.EncodeToMemory(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: der})...)
	}
	return encoded, nil
}
