package local_test

import (
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

var policy = flag.String("policy", "single", "the size of the plane in the tests of upgrades and certificates")

// brokenBinaries are of the default version, with an API server that never starts.
func brokenBinaries(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"kube-controller-manager", "kube-scheduler"} {
		harness.Must(t, os.Symlink(harness.Tool(t, name), filepath.Join(dir, name)))
	}
	script := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --version ] || set -- --no-such-flag\nexec %q \"$@\"\n",
		harness.Tool(t, "kube-apiserver"))
	harness.Must(t, os.WriteFile(filepath.Join(dir, "kube-apiserver"), []byte(script), 0o700))
	return dir
}

func TestAnUpgradeAndItsRollbackFailNoRequest(t *testing.T) {
	m := up(t, "--version", harness.OlderVersion, "--binaries", harness.Binaries(t, harness.OlderVersion),
		"--availability", *policy)
	cluster := m.Cluster()
	remove := cluster.Node("old", "v1.30.4")
	m.Garboard("set", "--version", harness.Version).Refuses("the node old has v1.30.4")
	remove()
	m.Garboard("set", "--emulate", "1.34").Refuses("cannot emulate")

	cluster.Undisturbed(func() {
		m.Garboard("set", "--version", harness.Version, "--binaries", brokenBinaries(t)).Exits(1, "no-such-flag",
			"still serves")
		m.Garboard("set", "--version", harness.OlderVersion).OK("discard apiserver-")
		m.Garboard("set", "--version", harness.Version, "--dry-run").OK("1. back up")
		cluster.UpgradeBothWays(m.Run, harness.OlderVersion, harness.Version)
	})
	wantStored(m)

	t.Log("The refusal to go back names the backup that can.")
	wayBack := m.Status().LastBackup.Location
	m.Garboard("set", "--version", harness.OlderVersion).Refuses("it has run as 1.34", wayBack)
	m.Garboard("set", "--emulate", "1.33").Refuses(wayBack)
	m.Garboard("restore", "--from", wayBack, "--yes").OK()
	if status := m.Status(); status.Version != harness.OlderVersion || status.HighestVersion != "1.33" {
		t.Errorf("the restored plane is %+v", status)
	}
	wantStored(m)
}

func servingCertificate(m *harness.Machine) *x509.Certificate {
	m.T.Helper()
	config, err := rest.TLSConfigFor(m.Cluster().Config())
	harness.Must(m.T, err)
	conn, err := tls.Dial("tcp", strings.TrimPrefix(m.Cluster().Config().Host, "https://"), config)
	harness.Must(m.T, err)
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0]
}

// wantAllReplaced fails the test if a process from before is still in the status, or still runs.
func wantAllReplaced(m *harness.Machine, before []v1alpha1.InstanceStatus) {
	m.T.Helper()
	harness.Eventually(m.T, func() error {
		for _, old := range before {
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", old.PID)); len(line) > 0 {
				return fmt.Errorf("%s is still process %d", old.Name, old.PID)
			}
		}
		return nil
	})
}

func TestAnotherBuildAndNewCertificatesFailNoRequest(t *testing.T) {
	m := up(t, "--availability", *policy)
	// Its certificates last so short a time that they fall due within the test.
	const validity = 45 * time.Second
	other := *m
	other.Program = harness.BuildWithValidity(t, validity)
	m.Cluster().Undisturbed(func() {
		first := m.Status()
		other.Garboard("up").OK("hand over api-gateway", "hand over etcd-gateway")
		second := m.Status()
		if left := time.Until(second.CertificatesExpire.Time); left > validity {
			t.Errorf("the members of the other build have certificates for %s", left)
		}
		t.Log("The members' certificates are renewed before they expire.")
		harness.Eventually(t, func() error {
			status := m.Status()
			if err := harness.Settled(status, len(first.Members)); err != nil {
				return err
			}
			if !status.CertificatesExpire.After(second.CertificatesExpire.Time) {
				return fmt.Errorf("they are not renewed: %+v", status)
			}
			return nil
		})
		m.Garboard("up").OK("hand over api-gateway")

		certificate, third := servingCertificate(m), m.Status()
		m.Garboard("rotate-certs").OK("has new certificates")
		if servingCertificate(m).Equal(certificate) {
			t.Error("the endpoint has its old certificate")
		}
		third.Gateways, third.Supervisor = nil, nil
		wantAllReplaced(m, slices.Concat(harness.Instances(first), harness.Instances(second), harness.Instances(third)))
	})
	m.Garboard("status").OK("Certificates expire: " + strconv.Itoa(time.Now().Add(365*24*time.Hour).UTC().Year()))
}

func TestAPlaneStartsAfterItsCertificatesHaveExpired(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	// All that this build issues has expired already, so its plane never comes up.
	expired := *m
	expired.Program = harness.BuildWithValidity(t, -time.Minute)
	m.Garboard("up").OK()
	store(m)
	m.Garboard("down").OK()
	harness.Must(t, os.Remove(m.Path("kubeconfig")))
	expired.Garboard("up", "--wait=false").OK()
	harness.Eventually(t, func() error { return m.Garboard("logs").Err("its certificates have expired") })
	m.Garboard("down").OK()
	m.Garboard("up").OK()
	wantStored(m)
}
