package pki

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/garboard/garboard/api/v1alpha1"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// intermediate returns a CA below a root, as its certificates and its key in PEM.
func intermediate(root Authority, edit func(*x509.Certificate)) (chain, keyPEM []byte) {
	key, keyPEM, _ := newKey()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "planes"}, IsCA: true, BasicConstraintsValid: true,
		KeyUsage:  x509.KeyUsageCertSign,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(90 * 24 * time.Hour),
	}
	edit(template)
	der := sure(x509.CreateCertificate(rand.Reader, template, root.certificate, key.Public(), root.signer))
	return append(encodeCertificate(der), root.Cert...), keyPEM
}

func rotated(b Bundle, own *OwnCA) Bundle {
	return sure(sure(b.WithNext(AllKeys, own, time.Now())).Switched(time.Now()))
}

func serves(server, client Bundle) bool {
	return sure(server.Parse()).Cluster.ForServers(time.Now()).isTrustedBy(sure(client.Parse()).Cluster.Trusted,
		time.Now()) == nil
}

func admits(server, client Bundle) bool {
	return sure(client.Parse()).Cluster.isTrustedBy(sure(server.Parse()).Cluster.Trusted, time.Now()) == nil
}

func TestOldClientsWorkUntilTheirCAIsRetired(t *testing.T) {
	now, root := time.Now(), sure(NewAuthority("company", time.Now()))
	own := func(pathLengthZero bool) *OwnCA {
		chain, key := intermediate(root, func(c *x509.Certificate) { c.MaxPathLenZero = pathLengthZero })
		return sure(ParseOwnCA(chain, key, now))
	}
	for name, c := range map[string]struct {
		first, second *OwnCA
		steps         int
	}{
		"generated": {nil, nil, 1}, "renewed with a new key": {own(false), own(false), 1},
		"with a path length of zero": {own(true), own(true), 2},
	} {
		first := sure(NewBundleWith(c.first, now))
		second := rotated(first, c.second)
		third := rotated(second, nil)
		for _, client := range []Bundle{first, second, third} {
			if !serves(third, client) || !admits(third, client) || !serves(second, first) {
				t.Errorf("%s: a client is locked out before the rotation is finished", name)
			}
		}
		last, steps := third, 0
		for complete := false; !complete; steps++ {
			before := last
			if last, complete = last.Retired(AllKeys); !serves(before, last) || !serves(last, before) {
				t.Errorf("%s: the servers of two steps do not work together", name)
			}
		}
		if admits(last, first) || admits(last, second) || !admits(last, third) || steps != c.steps {
			t.Errorf("%s: after %d steps, the wrong clients are admitted", name, steps)
		}
		if !slices.Equal(slices.Sorted(maps.Keys(last)), slices.Sorted(slices.Values(BundleFiles))) {
			t.Errorf("%s: it keeps %v", name, slices.Sorted(maps.Keys(last)))
		}
	}
}

func TestEachStepKeepsEveryEncryptionKeyAndNoOldPrivateKey(t *testing.T) {
	first := sure(NewBundle(time.Now()))
	trusting := sure(first.WithNext([]Key{v1alpha1.KeyEncryption}, nil, time.Now()))
	was, both := sure(first.Parse()).Encryption, sure(trusting.Parse()).Encryption
	now := sure(sure(trusting.Switched(time.Now())).Parse()).Encryption
	if was[0].Name != "key1" || !reflect.DeepEqual(both, []SecretKey{was[0], now[0]}) ||
		!reflect.DeepEqual(now[1], was[0]) {
		t.Error("the keys are not in the order old, new and then new, old")
	}
	if changed := trusting.Differs(first); !slices.Equal(changed, []Key{v1alpha1.KeyEncryption}) {
		t.Errorf("%v have changed", changed)
	}
	for name, content := range rotated(first, nil) {
		if strings.HasPrefix(name, oldPrefix) && bytes.Contains(content, []byte("PRIVATE")) {
			t.Errorf("%s has a private key", name)
		}
		if !IsOptionalFile(name) && !slices.Contains(BundleFiles, name) {
			t.Errorf("%s would not be read from a folder", name)
		}
	}
}

func TestAnIntermediateTrustsNoOtherCertificateOfItsRootAndIssuesNoneBeyondItsEnd(t *testing.T) {
	now, root := time.Now(), sure(NewAuthority("company", time.Now()))
	chain, key := intermediate(root, func(*x509.Certificate) {})
	unrelated := sure(NewAuthority("unrelated", now))
	keys := sure(sure(NewBundleWith(sure(ParseOwnCA(append(chain, unrelated.Cert...), key, now)), now)).Parse())
	if unrelated.IsAmong(keys.Cluster.Roots) {
		t.Error("clients would trust a CA that is no issuer")
	}
	if root.isTrustedBy(keys.Cluster.Trusted, now) == nil {
		t.Error("a certificate from the root could log in")
	}
	if err := keys.Cluster.ForServers(now).isTrustedBy(root.Cert, now); err != nil ||
		!root.IsAmong(keys.Cluster.Roots) {
		t.Errorf("a client that needs the root cannot verify the server: %v", err)
	}
	leaf := sure(cert.ParseCertsPEM(sure(keys.Cluster.Issue(Admin, now)).Cert))[0]
	if end := keys.Cluster.Expires(); !leaf.NotAfter.Equal(end) || !keys.TermFrom(now).Expires.Equal(end) {
		t.Errorf("a certificate lasts until %s, and its CA until %s", leaf.NotAfter, end)
	}
	if _, err := keys.Cluster.Issue(Admin, now.AddDate(1, 0, 0)); !errors.As(err, &ExpiredError{}) {
		t.Errorf("after its end: %v", err)
	}
}

func TestAnUnusableCAIsRefusedByItsFault(t *testing.T) {
	root := sure(NewAuthority("company", time.Now()))
	for want, edit := range map[string]func(*x509.Certificate){
		"not a CA's":       func(c *x509.Certificate) { c.IsCA = false },
		"keyCertSign":      func(c *x509.Certificate) { c.KeyUsage = x509.KeyUsageDigitalSignature },
		"expired at":       func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) },
		"not valid before": func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Hour) },
		"not permitted":    func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"example.com"} },
		"key usage": func(c *x509.Certificate) {
			c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
		},
	} {
		chain, key := intermediate(root, edit)
		if _, err := ParseOwnCA(chain, key, time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, otherKey := intermediate(root, func(*x509.Certificate) {})
	if _, err := ParseOwnCA(root.Cert, otherKey, time.Now()); err == nil {
		t.Error("another's key passes")
	}
	fromWindows := "\ufeffBag Attributes\r\n" + strings.ReplaceAll(string(root.Key)+string(root.Cert), "\n", "\r\n")
	if _, err := ParseOwnCA([]byte(fromWindows), []byte(fromWindows), time.Now()); err != nil {
		t.Error(err)
	}
}

func TestAClientThatHasRunForYearsPresentsAValidCertificate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := sure(NewAuthority("a", time.Now())).ClientTLS(Admin)
		for range 3 {
			if presented := sure(config.GetClientCertificate(nil)); presented.Leaf.NotAfter.Before(time.Now()) {
				t.Errorf("it expired at %s", presented.Leaf.NotAfter)
			}
			time.Sleep(2 * Validity)
		}
	})
}
