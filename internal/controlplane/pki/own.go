package pki

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/plaintext"
)

// OwnCA is a CA that a user has supplied.
type OwnCA struct {
	Authority
	// Issuers are the certificates above an intermediate CA. No client certificate of theirs is accepted.
	Issuers []byte
}

// ParseOwnCA reads a CA's key, and its certificate among any others, all in PEM.
func ParseOwnCA(certificates, key []byte, now time.Time) (*OwnCA, error) {
	certificates, badText := plaintext.Decode(certificates)
	key, badKey := ParsePrivateKey(key)
	if err := errors.Join(badText, badKey); err != nil {
		return nil, err
	}
	chain, err := cert.ParseCertsPEM(certificates)
	if err != nil {
		return nil, errors.New("there is no certificate in PEM")
	}
	own := &OwnCA{}
	for _, certificate := range chain {
		if matching, err := authorityOf(Pair{Cert: encodeCertificate(certificate.Raw), Key: key}); err == nil {
			own.Authority = matching
			break
		}
	}
	if own.Cert == nil {
		return nil, errors.New("the key does not belong to the certificate")
	}
	own.addIssuersOf(own.certificate, chain)
	if err := own.check(now); err != nil {
		return nil, err
	}
	return own, nil
}

// addIssuersOf leaves out the certificates that have no part in the chain, since clients would trust them.
func (o *OwnCA) addIssuersOf(issued *x509.Certificate, among []*x509.Certificate) {
	for _, issuer := range among {
		if bytes.Equal(issued.RawIssuer, issuer.RawSubject) && !includes(o.Chain(), issuer) {
			o.Issuers = append(o.Issuers, encodeCertificate(issuer.Raw)...)
			o.addIssuersOf(issuer, among)
		}
	}
}

func (o *OwnCA) check(now time.Time) error {
	switch c := o.certificate; {
	case !c.IsCA:
		return errors.New("the certificate is not a CA's; with cert-manager, set isCA")
	case c.KeyUsage != 0 && c.KeyUsage&x509.KeyUsageCertSign == 0:
		return errors.New("the CA may not sign certificates, since its key usage lacks keyCertSign")
	case now.Before(c.NotBefore):
		return fmt.Errorf("the CA is not valid before %s", c.NotBefore.UTC().Format(time.RFC3339))
	}
	if err := o.isTrustedBy(o.Cert, now); err != nil {
		return fmt.Errorf("the CA cannot issue an API server's certificates: %w", err)
	}
	return nil
}

// ParsePrivateKey finds a key in PEM, and returns it alone.
func ParsePrivateKey(content []byte) ([]byte, error) {
	content, err := plaintext.Decode(content)
	if err != nil {
		return nil, err
	}
	key, err := keyutil.ParsePrivateKeyPEM(content)
	if err != nil {
		return nil, errors.New("there is no private key in PEM, or it has a passphrase")
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: der}), err
}

// Files are those that it has in a Bundle, as the cluster's CA.
func (o *OwnCA) Files() Bundle {
	const name = string(v1alpha1.KeyCA)
	files := Bundle{name + certSuffix: o.Cert, name + keySuffix: o.Key}
	if len(o.Issuers) > 0 {
		files[name+issuersSuffix] = o.Issuers
	}
	return files
}

// Chain is its certificate, followed by the issuers'.
func (o *OwnCA) Chain() []byte { return joinLines(o.Cert, o.Issuers) }

// IsIn says whether it is the cluster's CA of a bundle, or is about to become that.
func (o *OwnCA) IsIn(b Bundle) bool {
	const name = string(v1alpha1.KeyCA) + certSuffix
	return o.IsAmong(joinLines(b[name], b[nextPrefix+name]))
}

// NewBundleWith is NewBundle with a user's CA as the cluster's, unless that is nil.
func NewBundleWith(own *OwnCA, now time.Time) (Bundle, error) {
	bundle, err := NewBundle(now)
	if err == nil && own != nil {
		maps.Copy(bundle, own.Files())
	}
	return bundle, err
}
