package pki

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"time"

	"k8s.io/client-go/util/cert"
)

// Authority is a CA, with the others that are trusted beside it during a rotation.
type Authority struct {
	// Pair is the one that signs.
	Pair
	// Trusted has every CA whose client certificates are accepted, the one that signs first.
	Trusted []byte
	// Roots verify servers. They add the issuers of an intermediate CA, without which OpenSSL trusts nothing.
	Roots []byte

	certificate *x509.Certificate
	signer      crypto.PrivateKey
	// chain is sent after a server's certificate.
	chain []byte
	// stillServing is an old CA that signs for servers, if it may not vouch for this one.
	stillServing *Authority
	// sent follows each certificate that this value issues.
	sent []byte
}

// Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key []byte }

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
	return authorityOf(Pair{Cert: encodeCertificate(certificate.Raw), Key: keyPEM})
}

func authorityOf(pair Pair) (Authority, error) {
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	return Authority{
		Pair: pair, Trusted: pair.Cert, Roots: pair.Cert, certificate: parsed.Leaf, signer: parsed.PrivateKey,
	}, err
}

func (b Bundle) pair(name string) Pair { return Pair{Cert: b[name+certSuffix], Key: b[name+keySuffix]} }

func (b Bundle) parseAuthority(name string) (Authority, error) {
	a, err := authorityOf(b.pair(name))
	if err != nil {
		return a, err
	}
	a.Trusted = b.allOf(name + certSuffix)
	a.Roots = joinLines(a.Trusted, b.allOf(name+issuersSuffix))
	a.chain = joinLines(b[oldPrefix+name+crossSuffix], chainAbove(a.Cert, b[name+issuersSuffix]))
	if serving := oldPrefix + name + servingInfix; b[serving+certSuffix] != nil {
		old, err := b.parseAuthority(serving)
		if a.stillServing = &old; err != nil {
			return a, err
		}
	}
	_, err = cert.ParseCertsPEM(a.Roots)
	return a, err
}

// chainAbove is what a server sends to clients that trust only the root above an intermediate CA.
func chainAbove(intermediate, issuers []byte) []byte {
	if len(issuers) == 0 {
		return nil
	}
	return joinLines(intermediate, issuers)
}

// Expires is when the CA that signs does.
func (a Authority) Expires() time.Time { return a.certificate.NotAfter }

// ExpiresSoon says whether less than a fifth of the CA's life is left, and less than half a year.
func (a Authority) ExpiresSoon(now time.Time) bool {
	return a.Expires().Sub(now) < min(a.Expires().Sub(a.certificate.NotBefore)/5, 182*24*time.Hour)
}

// servingMargin is how long before its end an old CA stops signing for servers.
const servingMargin = time.Hour

// ForServers returns an Authority whose certificates also satisfy clients that trust only an old CA.
func (a Authority) ForServers(now time.Time) Authority {
	if old := a.stillServing; old != nil && now.Before(old.Expires().Add(-servingMargin)) {
		a = *old
	}
	a.sent = a.chain
	return a
}

// ForNodes returns the least that a node must trust once every API server signs with this CA.
func (a Authority) ForNodes() []byte {
	if a.stillServing != nil {
		return joinLines(a.Cert, a.stillServing.Cert)
	}
	return a.Cert
}

// HasSigned says whether the first certificate of a chain in PEM is from the CA that signs.
func (a Authority) HasSigned(chain []byte) bool {
	certificates, err := cert.ParseCertsPEM(chain)
	return err == nil && certificates[0].CheckSignatureFrom(a.certificate) == nil
}

// IsAmong says whether some certificates in PEM include the CA that signs.
func (a Authority) IsAmong(bundle []byte) bool { return includes(bundle, a.certificate) }

func includes(bundle []byte, wanted *x509.Certificate) bool {
	// What cannot be read includes nothing.
	certificates, _ := cert.ParseCertsPEM(bundle)
	for _, certificate := range certificates {
		if certificate.Equal(wanted) {
			return true
		}
	}
	return false
}

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})
}
