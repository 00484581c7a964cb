package pki

import (
	"crypto/rand"
	"crypto/x509"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/garboard/garboard/api/v1alpha1"
)

// A rotation is three changes of a Bundle: WithNext, Switched and Retired. Instances that have two
// neighbouring Bundles work together. A Bundle alone says how far its rotation has come, so one from a
// backup carries on where it was.

// Next lists the keys that have a successor which does not sign yet.
func (b Bundle) Next() []Key { return b.keysWith(nextPrefix) }

// Old lists the keys that have a predecessor which is still trusted.
func (b Bundle) Old() []Key { return b.keysWith(oldPrefix) }

func (b Bundle) keysWith(prefix string) []Key {
	return slices.DeleteFunc(slices.Clone(AllKeys), func(key Key) bool { return len(b.filesOf(prefix, key)) == 0 })
}

// filesOf returns a key's files that have a prefix, without that prefix.
func (b Bundle) filesOf(prefix string, key Key) Bundle {
	files := Bundle{}
	for name, content := range b {
		if strings.HasPrefix(name, prefix+string(key)+".") {
			files[strings.TrimPrefix(name, prefix)] = content
		}
	}
	return files
}

func (b Bundle) drop(prefix string, key Key) {
	for name := range b.filesOf(prefix, key) {
		delete(b, prefix+name)
	}
}

// WithNext adds a successor to some keys. That of the cluster's CA is own, unless that is nil.
func (b Bundle) WithNext(keys []Key, own *OwnCA, now time.Time) (Bundle, error) {
	changed := maps.Clone(b)
	tag := now.UTC().Format("20060102") + "-" + strings.ToLower(rand.Text()[:6])
	for _, key := range keys {
		files, err := generate(key, tag, now)
		if err != nil {
			return nil, err
		}
		if key == v1alpha1.KeyCA && own != nil {
			files = own.Files()
		}
		for name, content := range files {
			changed[nextPrefix+name] = content
		}
	}
	return changed, nil
}

// Switched makes each successor sign. Of an old key that signed, only the public half is kept.
func (b Bundle) Switched(now time.Time) (Bundle, error) {
	changed := maps.Clone(b)
	keep := func(name string, content []byte) {
		if len(content) > 0 {
			changed[oldPrefix+name] = joinLines(content, b[oldPrefix+name])
		}
	}
	for _, key := range b.Next() {
		changed.drop("", key)
		changed.drop(nextPrefix, key)
		maps.Copy(changed, b.filesOf(nextPrefix, key))
		switch name := string(key); key {
		case v1alpha1.KeyEncryption:
			keep(EncryptionKey, b[EncryptionKey])
		case v1alpha1.KeyServiceAccount:
			public, err := publicKeys(b[ServiceAccountKey])
			if err != nil {
				return nil, err
			}
			keep(ServiceAccountKey, public)
		default:
			keep(name+certSuffix, b[name+certSuffix])
			keep(name+issuersSuffix, b[name+issuersSuffix])
		}
	}
	if !slices.Contains(b.Next(), v1alpha1.KeyCA) {
		return changed, nil
	}
	return changed, changed.keepOldClientsWorking(b, now)
}

// keepOldClientsWorking is for clients that trust only an old CA. That CA vouches for the new one. If it
// may not, because of a limit on its path length, it goes on signing the servers' certificates.
func (b Bundle) keepOldClientsWorking(before Bundle, now time.Time) error {
	const name = string(v1alpha1.KeyCA)
	old, noOld := before.parseAuthority(name)
	successor, noSuccessor := b.parseAuthority(name)
	if err := errors.Join(noOld, noSuccessor); err != nil || now.After(old.Expires()) {
		return err
	}
	template := *successor.certificate
	template.SerialNumber, template.SignatureAlgorithm = nil, x509.UnknownSignatureAlgorithm
	template.AuthorityKeyId = old.certificate.SubjectKeyId
	cross, err := x509.CreateCertificate(rand.Reader, &template, old.certificate, template.PublicKey, old.signer)
	if err != nil {
		return err
	}
	b[oldPrefix+name+crossSuffix] = joinLines(encodeCertificate(cross), old.chain)
	if successor, err = b.parseAuthority(name); err != nil {
		return err
	}
	if successor.ForServers(now).isTrustedBy(old.ForServers(now).Cert, now) == nil {
		return nil
	}
	for file, content := range before.filesOf("", v1alpha1.KeyCA) {
		b[oldPrefix+name+servingInfix+strings.TrimPrefix(file, name)] = content
	}
	return nil
}

// isTrustedBy says why a client that has some roots would refuse an API server's certificate.
func (a Authority) isTrustedBy(roots []byte, now time.Time) error {
	pair, err := a.Issue(Identity{Name: "kube-apiserver", Hosts: []string{"kubernetes"}, Client: true}, now)
	if err != nil {
		return err
	}
	chain, err := cert.ParseCertsPEM(pair.Cert)
	if err != nil {
		return err
	}
	options := x509.VerifyOptions{Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), CurrentTime: now}
	options.Roots.AppendCertsFromPEM(roots)
	options.Intermediates.AppendCertsFromPEM(pair.Cert)
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		options.KeyUsages = []x509.ExtKeyUsage{usage}
		if _, err := chain[0].Verify(options); err != nil {
			return err
		}
	}
	return nil
}

// Retired drops the predecessors of some keys. If an old CA still signs for the servers, it only ends
// that, and complete is false: the rest follows when no server has such a certificate.
func (b Bundle) Retired(keys []Key) (_ Bundle, complete bool) {
	changed, serving := maps.Clone(b), v1alpha1.KeyCA+servingInfix
	if len(b.filesOf(oldPrefix, serving)) > 0 {
		changed.drop(oldPrefix, serving)
		return changed, false
	}
	for _, key := range keys {
		changed.drop(oldPrefix, key)
	}
	return changed, true
}

// Differs lists the keys whose files are not the same in another Bundle.
func (b Bundle) Differs(other Bundle) (keys []Key) {
	for _, key := range AllKeys {
		differs := func(prefix string) bool {
			return !maps.EqualFunc(b.filesOf(prefix, key), other.filesOf(prefix, key), slices.Equal)
		}
		if differs("") || differs(nextPrefix) || differs(oldPrefix) {
			keys = append(keys, key)
		}
	}
	return keys
}
