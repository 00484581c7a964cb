package pki

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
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

// ExpiredError is the error of a CA that can issue nothing any more.
type ExpiredError struct {
	Name string
	At   time.Time
}

func (e ExpiredError) Error() string {
	return fmt.Sprintf("the CA %q expired at %s", e.Name, e.At.UTC().Format(time.RFC3339))
}

// Issue makes a new key and its certificate, which does not outlive the CA.
func (a Authority) Issue(identity Identity, now time.Time) (Pair, error) {
	if now.After(a.Expires()) {
		return Pair{}, ExpiredError{Name: a.certificate.Subject.CommonName, At: a.Expires()}
	}
	key, keyPEM, err := newKey()
	if err != nil {
		return Pair{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: identity.Name, Organization: identity.Groups},
		NotBefore:             now.Add(-backdate),
		NotAfter:              earlier(now.Add(cmp.Or(identity.Lifetime, Validity)), a.Expires()),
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
	return Pair{Cert: append(encodeCertificate(der), a.sent...), Key: keyPEM}, nil
}

// ClientTLS is Trust with a certificate that never touches a disk. That is issued when it is first needed,
// and renewed half way through its life, since a supervisor can run for years.
func (a Authority) ClientTLS(identity Identity) *tls.Config {
	var current atomic.Pointer[tls.Certificate]
	config := a.Trust()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if known := current.Load(); known != nil && !isHalfSpent(known.Leaf, time.Now()) {
			return known, nil
		}
		pair, err := a.Issue(identity, time.Now())
		if err != nil {
			return nil, err
		}
		certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
		if err == nil {
			current.Store(&certificate)
		}
		return &certificate, err
	}
	return config
}

func isHalfSpent(c *x509.Certificate, now time.Time) bool {
	issued := c.NotBefore.Add(backdate)
	return now.Sub(issued) > c.NotAfter.Sub(issued)/2
}

// Trust trusts this CA and those beside it, and presents no certificate.
func (a Authority) Trust() *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(a.Trusted)
	return &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
}
