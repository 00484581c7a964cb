package adopt

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	"k8s.io/apiserver/pkg/storage/value"
	aestransformer "k8s.io/apiserver/pkg/storage/value/encrypt/aes"
	"k8s.io/apiserver/pkg/storage/value/encrypt/secretbox"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/limited"
	"github.com/garboard/garboard/internal/plaintext"
)

// encryptedPrefix begins every encrypted value. PROVIDER:VERSION:KEY-NAME: follows.
const encryptedPrefix = "k8s:enc:"

// providers has the keys of an EncryptionConfiguration, by the prefix of their values. Names can repeat.
type providers map[string][]value.Transformer

func readProviders(path string) (providers, error) {
	all := providers{}
	if path == "" {
		return all, nil
	}
	content, err := limited.ReadFile(path, fileLimit)
	if err == nil {
		content, err = plaintext.Decode(content)
	}
	if err != nil {
		return nil, err
	}
	var config apiserverv1.EncryptionConfiguration
	// The parser's error could quote a key.
	if yaml.Unmarshal(content, &config) != nil || config.Kind != "EncryptionConfiguration" {
		return nil, errors.New("it is not an EncryptionConfiguration")
	}
	for _, resource := range config.Resources {
		for _, provider := range resource.Providers {
			err = cmp.Or(err,
				all.add("aescbc", ptr.Deref(provider.AESCBC, apiserverv1.AESConfiguration{}).Keys),
				all.add("aesgcm", ptr.Deref(provider.AESGCM, apiserverv1.AESConfiguration{}).Keys),
				all.add("secretbox", ptr.Deref(provider.Secretbox, apiserverv1.SecretboxConfiguration{}).Keys))
		}
	}
	return all, err
}

func (p providers) add(provider string, keys []apiserverv1.Key) error {
	for _, key := range keys {
		secret, notBase64 := base64.StdEncoding.DecodeString(key.Secret)
		transformer, unusable := transformerOf(provider, secret)
		if notBase64 != nil || unusable != nil {
			return fmt.Errorf("the %s key %q is not in base64, or has the wrong size", provider, key.Name)
		}
		prefix := encryptedPrefix + provider + ":v1:" + key.Name + ":"
		p[prefix] = append(p[prefix], transformer)
	}
	return nil
}

func transformerOf(provider string, secret []byte) (value.Transformer, error) {
	block, err := aes.NewCipher(secret)
	switch {
	case err != nil:
		return nil, err
	case provider == "aescbc":
		return aestransformer.NewCBCTransformer(block), nil
	case provider == "aesgcm":
		return aestransformer.NewGCMTransformer(block)
	case len(secret) != 32:
		return nil, aes.KeySizeError(len(secret))
	}
	return secretbox.NewSecretboxTransformer([32]byte(secret)), nil
}

// decrypt returns an object as an API server encodes it. AES-GCM binds a value to its key in etcd.
func (p providers) decrypt(key string, stored []byte) ([]byte, error) {
	if !bytes.HasPrefix(stored, []byte(encryptedPrefix)) {
		return stored, nil
	}
	for prefix, transformers := range p {
		for _, transformer := range transformers {
			encrypted, matches := bytes.CutPrefix(stored, []byte(prefix))
			if !matches {
				break
			}
			plain, _,
				err := transformer.TransformFromStorage(context.Background(), encrypted, value.DefaultContext(key))
			// AES-CBC can take a wrong key for the right one.
			if err == nil && (bytes.HasPrefix(plain, []byte("k8s\x00")) || json.Valid(plain)) {
				return plain, nil
			}
		}
	}
	fields := append(strings.SplitN(string(stored[:min(len(stored), 300)]), ":", 6), "", "")
	provider, name := fields[2], fields[4]
	switch {
	case provider == "kms":
		return nil, fmt.Errorf("%s is encrypted by the KMS plugin %q, which only the old cluster can call; "+
			"there, store all that it encrypts with another provider, and take a new snapshot", key, name)
	case len(p) == 0:
		return nil, fmt.Errorf("%s is encrypted with the %s key %q; give --encryption-config", key, provider, name)
	}
	return nil, fmt.Errorf("%s is encrypted with the %s key %q, and no key of the EncryptionConfiguration decrypts it",
		key, provider, name)
}

// encrypt does what Garboard's API servers do with a Secret.
func encrypt(key pki.SecretKey, plain []byte) ([]byte, error) {
	transformer := secretbox.NewSecretboxTransformer([32]byte(key.Secret))
	encrypted, err := transformer.TransformToStorage(context.Background(), plain, value.DefaultContext(nil))
	return append([]byte(key.Prefix()), encrypted...), err
}
