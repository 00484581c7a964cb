package pki

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"sync/atomic"
	"time"
)

// Identity is whom a certificate speaks for.
type Identity struct {
	Name   string
	Groups []string
	// Client lets the holder authenticate. Hosts are the names and addresses that it may serve under.
	Client bool
	Hosts  []string
	// Lifetime is zero for the usual Validity.
	Lifetime time.Duration
}

// Client is the identity of a user or a program that only makes requests.
func Client(name string, groups ...string) Identity {
	return Identity{Name: name, Groups: groups, Client: true}
}

// Issue makes a new key and its certificate.
func (a Authority) Issue(identity Identity, now time.Time) (Pair, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return Pair{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: identity.Name, Organization: identity.Groups},
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(cmp.Or(identity.Lifetime, Validity)),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	if identity.Client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	if len(identity.Hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, host := range identity.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.signer)
	if err != nil {
		return Pair{}, err
	}
	return Pair{Cert: encodeCertificate(der), Key: keyPEM}, nil
}

// ClientTLS trusts this authority alone, and presents a certificate that never touches a disk. That is
// renewed half way through its life, since a supervisor can run for years.
func (a Authority) ClientTLS(identity Identity, now time.Time) (*tls.Config, error) {
	var current atomic.Pointer[tls.Certificate]
	renew := func(now time.Time) (*tls.Certificate, error) {
		pair, err := a.Issue(identity, now)
		if err != nil {
			return nil, err
		}
		certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
		if err == nil {
			current.Store(&certificate)
		}
		return &certificate, err
	}
	config := a.Trust()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if certificate := current.Load(); time.Until(certificate.Leaf.NotAfter) > Validity/2 {
			return certificate, nil
		}
		return renew(time.Now())
	}
	_, err := renew(now)
	return config, err
}

// Trust trusts this authority alone, and presents no certificate.
func (a Authority) Trust() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(a.certificate)
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}
