package local_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/test/harness"
)

// statusOf is zero if no answer comes.
func statusOf(config *tls.Config, method, url string) int {
	client := http.Client{
		Timeout: harness.Patience, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true},
	}
	request, _ := http.NewRequest(method, url, nil)
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

func testSecurity(t *testing.T, m *harness.Machine) {
	keys, status := m.Keys(), m.Status()
	member, err := control.ParseAddress(status.Members[0].Address)
	harness.Must(t, err)
	certified := func(issuer, trusted pki.Authority, identity pki.Identity) *tls.Config {
		config := issuer.ClientTLS(identity)
		config.RootCAs = trusted.Trust().RootCAs
		return config
	}
	anonymous, etcdAnonymous := keys.Cluster.Trust(), keys.Etcd.Trust()
	node := certified(keys.Cluster, keys.Cluster, pki.Client("system:node:a", "system:nodes"))
	etcdClient := certified(keys.Etcd, keys.Etcd, pki.Client("test"))
	for name, c := range map[string]struct {
		tls         *tls.Config
		method, url string
		want        int
	}{
		"anonymous health":  {anonymous, "GET", status.Endpoint + "/readyz", 200},
		"anonymous version": {anonymous, "GET", status.Endpoint + "/version", 401},
		"anonymous API":     {anonymous, "GET", status.Endpoint + "/api/v1/namespaces", 401},
		"a user with no role": {
			certified(keys.Cluster, keys.Cluster, pki.Client("nobody")), "GET", status.Endpoint + "/api/v1/namespaces",
			403,
		},
		"a node's own object": {node, "GET", status.Endpoint + "/api/v1/nodes/a", 404},
		"a node and Secrets":  {node, "GET", status.Endpoint + "/api/v1/secrets", 403},
		"an etcd key at the API": {
			certified(keys.Etcd, keys.Cluster, pki.Admin), "GET", status.Endpoint + "/api/v1/namespaces", 401,
		},
		"anonymous drain":         {etcdAnonymous, "POST", "https://" + member.Control() + "/drain", 401},
		"anonymous member status": {etcdAnonymous, "GET", "https://" + member.Control() + "/status", 401},
		"certified member status": {etcdClient, "GET", "https://" + member.Control() + "/status", 200},
		"anonymous peer":          {etcdAnonymous, "GET", member.PeerURL().String() + "/members", 0},
		"an admin as a peer": {
			certified(keys.Cluster, keys.Etcd, pki.Admin), "GET", member.PeerURL().String() + "/members", 0,
		},
		"certified peer": {etcdClient, "GET", member.PeerURL().String() + "/members", 200},
	} {
		if got := statusOf(c.tls, c.method, c.url); got != c.want {
			t.Errorf("%s: got status %d, want %d", name, got, c.want)
		}
	}

	conn, err := tls.Dial("tcp", member.Client(), &tls.Config{
		RootCAs: etcdAnonymous.RootCAs, NextProtos: []string{"h2"},
	})
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	if !strings.Contains(fmt.Sprint(err), "certificate required") {
		t.Errorf("etcd's client port without a certificate: got %v", err)
	}

	const password = "plain-to-see"
	m.Cluster().Kubectl("create", "secret", "generic", "login", "--from-literal=password="+password).OK()
	stored := rawValue(t, member.Client(), etcdClient, "/registry/secrets/default/login")
	if !bytes.HasPrefix(stored, []byte("k8s:enc:")) || bytes.Contains(stored, []byte(password)) {
		t.Errorf("a Secret is stored as %q", stored)
	}

	for _, instance := range harness.Instances(status) {
		address, err := netip.ParseAddrPort(instance.Address)
		if instance.Address != "" && (err != nil || !address.Addr().IsLoopback()) {
			t.Errorf("%s listens on %s", instance.Name, instance.Address)
		}
	}
	wantPrivate(t, m.Path())
}

func rawValue(t *testing.T, address string, config *tls.Config, key string) []byte {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{address}, TLS: config, Logger: zap.NewNop()})
	harness.Must(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	response, err := client.Get(ctx, key)
	if err != nil || len(response.Kvs) != 1 {
		t.Fatalf("cannot read %s from etcd: %v", key, err)
	}
	return response.Kvs[0].Value
}

func wantPrivate(t *testing.T, dir string) {
	harness.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && (!entry.IsDir() || path == dir) && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		content, _ := os.ReadFile(path)
		if strings.HasSuffix(path, ".log") && bytes.Contains(content, []byte("PRIVATE KEY")) {
			t.Errorf("%s holds a key", path)
		}
		return nil
	}))
}
