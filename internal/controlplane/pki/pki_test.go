package pki

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"
)

// An authority's end follows the real clock, whatever time it is given.
var now = time.Now()

func newKeys(t *testing.T) (Bundle, *Keys) {
	t.Helper()
	bundle, err := NewBundle(now)
	if err != nil {
		t.Fatal(err)
	}
	keys, err := bundle.Parse()
	if err != nil {
		t.Fatal(err)
	}
	return bundle, keys
}

func leaf(t *testing.T, pair Pair) *x509.Certificate {
	t.Helper()
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Leaf
}

func TestACertificateIsGoodOnlyForItsUseNamesAndTime(t *testing.T) {
	_, keys := newKeys(t)
	server := Identity{Name: "server", Hosts: []string{"api.example", "127.0.0.1", "::1"}}
	peer := Identity{Name: "peer", Client: true, Hosts: server.Hosts}
	const serving, calling = x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth
	for name, c := range map[string]struct {
		identity Identity
		use      x509.ExtKeyUsage
		host     string
		after    time.Duration
		valid    bool
	}{
		"server by name":      {server, serving, "api.example", 0, true},
		"server by IPv4":      {server, serving, "127.0.0.1", 0, true},
		"server by IPv6":      {server, serving, "::1", 0, true},
		"server by any other": {server, serving, "other.example", 0, false},
		"server as a client":  {server, calling, "", 0, false},
		"client":              {Admin, calling, "", 0, true},
		"client as a server":  {Admin, serving, "", 0, false},
		"peer as a server":    {peer, serving, "127.0.0.1", 0, true},
		"peer as a client":    {peer, calling, "", 0, true},
		"on a slow clock":     {Admin, calling, "", -4 * time.Minute, true},
		"in its last hour":    {Admin, calling, "", Validity - time.Hour, true},
		"expired":             {Admin, calling, "", Validity + time.Hour, false},
	} {
		pair, err := keys.Cluster.Issue(c.identity, now)
		if err != nil {
			t.Fatal(err)
		}
		_, err = leaf(t, pair).Verify(x509.VerifyOptions{
			Roots: keys.Cluster.Trust().RootCAs, KeyUsages: []x509.ExtKeyUsage{c.use},
			DNSName: c.host, CurrentTime: now.Add(c.after),
		})
		if (err == nil) != c.valid {
			t.Errorf("%s: got %v, want valid=%t", name, err, c.valid)
		}
	}
}

func TestAnAuthorityTrustsOnlyItself(t *testing.T) {
	_, keys := newKeys(t)
	_, others := newKeys(t)
	authorities := map[string]Authority{
		"cluster": keys.Cluster, "etcd": keys.Etcd, "front proxy": keys.FrontProxy, "another plane": others.Cluster,
	}
	for issuer, issuing := range authorities {
		config := issuing.ClientTLS(Admin)
		presented, err := config.GetClientCertificate(nil)
		if err != nil {
			t.Fatal(err)
		}
		for judge, judging := range authorities {
			_, err := presented.Leaf.Verify(x509.VerifyOptions{
				Roots: judging.Trust().RootCAs, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
				CurrentTime: presented.Leaf.NotBefore,
			})
			if (err == nil) != (issuer == judge) {
				t.Errorf("issued by %s and judged by %s: %v", issuer, judge, err)
			}
		}
	}
}

func TestPlanesShareNoSecret(t *testing.T) {
	one, _ := newKeys(t)
	other, _ := newKeys(t)
	for name := range one {
		if bytes.Equal(one[name], other[name]) {
			t.Errorf("two planes have the same %s", name)
		}
	}
}

func TestADamagedFileIsNamed(t *testing.T) {
	whole, _ := newKeys(t)
	if !slices.Equal(slices.Sorted(maps.Keys(whole)), slices.Sorted(slices.Values(BundleFiles))) {
		t.Fatalf("BundleFiles is %v, and a bundle has %v", BundleFiles, slices.Sorted(maps.Keys(whole)))
	}
	check := func(name, damage string, content []byte) {
		bundle := maps.Clone(whole)
		bundle[name] = content
		// By word, since ca.key is also the end of etcd-ca.key.
		if _, err := bundle.Parse(); err == nil || !slices.Contains(strings.Fields(err.Error()), name) {
			t.Errorf("%s %s: got %v", name, damage, err)
		}
	}
	for name, content := range whole {
		check(name, "is empty", nil)
		check(name, "is cut short", content[:len(content)-40])
	}
	check("ca.key", "is another authority's", whole["etcd-ca.key"])
}

func TestKubeconfigIsSelfContained(t *testing.T) {
	_, keys := newKeys(t)
	content, err := keys.Cluster.Kubeconfig("staging", "https://127.0.0.1:6443", Admin, now)
	if err != nil {
		t.Fatal(err)
	}
	var config clientcmd.Config
	if err := yaml.UnmarshalStrict(content, &config); err != nil {
		t.Fatal(err)
	}
	cluster, user, context := config.Clusters[0], config.AuthInfos[0], config.Contexts[0]
	linked := context.Context.Cluster == cluster.Name && context.Context.AuthInfo == user.Name
	if config.CurrentContext != context.Name || !linked {
		t.Errorf("the current context %q does not lead to the cluster and the user: %+v",
			config.CurrentContext, context)
	}
	trusted := bytes.Equal(cluster.Cluster.CertificateAuthorityData, keys.Cluster.Cert)
	if cluster.Cluster.Server != "https://127.0.0.1:6443" || !trusted {
		t.Errorf("wrong server or authority: %+v", cluster)
	}
	subject := leaf(t, Pair{Cert: user.AuthInfo.ClientCertificateData, Key: user.AuthInfo.ClientKeyData}).Subject
	if subject.CommonName != Admin.Name || !slices.Equal(subject.Organization, []string{AdminGroup}) {
		t.Errorf("the user is %s", subject)
	}
}
