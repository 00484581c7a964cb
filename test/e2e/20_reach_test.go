//go:build e2e

package e2e_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/sleep"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// readyPods returns the addresses of the ready endpoints of the plane's Service.
func (p plane) readyPods(ctx context.Context) (addresses []string, _ error) {
	var slices discoveryv1.EndpointSliceList
	err := p.client.List(ctx, &slices, client.InNamespace(namespace),
		client.MatchingLabels{discoveryv1.LabelServiceName: p.name + "-api"})
	for _, slice := range slices.Items {
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, false) {
				addresses = append(addresses, endpoint.Addresses[0]+":6443")
			}
		}
	}
	return addresses, err
}

// slowBalancer sends each connection to a pod that was in the Service some time ago, as a cloud's balancer does.
func (p plane) slowBalancer(lag time.Duration) (server string) {
	ctx := p.t.Context()
	first, err := p.readyPods(ctx)
	harness.Must(p.t, err)
	var targets atomic.Pointer[[]string]
	targets.Store(&first)
	go func() {
		for sleep.For(ctx, 200*time.Millisecond) {
			if now, err := p.readyPods(ctx); err == nil {
				time.AfterFunc(lag, func() { targets.Store(&now) })
			}
		}
	}()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(p.t, err)
	p.t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go relay(conn, *targets.Load())
		}
	}()
	return "https://" + listener.Addr().String()
}

func relay(conn net.Conn, targets []string) {
	defer conn.Close()
	if len(targets) == 0 {
		return
	}
	pod, err := net.DialTimeout("tcp", targets[rand.N(len(targets))], time.Second)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(pod, conn)
		pod.Close()
	}()
	_, _ = io.Copy(conn, pod)
}

func TestARollBehindASlowBalancerNeedsALongerShutdownDelay(t *testing.T) {
	const lag, delay = 30 * time.Second, `"shutdownDelay": "35s"`
	p := ownPlane(t, "balanced")
	p.apply(single, "")
	p.awaitSettled(single)
	balanced := p.cluster().At(p.slowBalancer(lag))
	roll := func(fields string) func() {
		return func() {
			p.patch(`{"apiServer": {` + fields + `}}`).OK()
			p.awaitSettled(single)
		}
	}
	// The roll that sets the delay stops a server that still has the default.
	if report, _ := balanced.Drill(roll(delay), "--settle=1m"); report.Failed == 0 {
		t.Error("no request failed with the default delay, so this test shows nothing")
	}
	time.Sleep(lag)
	balanced.Undisturbed(roll(`"extraArgs": ["--v=2"]`))
}

func TestABackupGoesToS3OverHTTPSWithAPrivateCA(t *testing.T) {
	p := shared(t, single)
	s3 := harness.StartS3(t, testbed.HubAddress)
	plain, err := url.Parse(s3.URL)
	harness.Must(t, err)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(plain))
	front.Listener.Close()
	front.Listener, err = net.Listen("tcp", testbed.HubAddress+":0")
	harness.Must(t, err)
	authority := serveAs(t, front, testbed.HubAddress)

	p.storeS3Credentials()
	p.allowBackupsTo(front.URL)
	t.Cleanup(func() { p.patch(`{"backup": null}`).OK() })
	p.patch(scheduleTo(front.URL)).OK()
	harness.Eventually(t, func() error { return p.garboard("status").Err("BackupFailed", "unknown authority") })
	p.kubectl("patch", "secret", "s3", "-p", fmt.Sprintf(`{"stringData": {"ca.crt": %q}}`, authority)).OK()
	// A changed spec is tried at once.
	p.patch(`{"backup": {"s3": {"region": "us-east-1"}}}`).OK()
	s3.AwaitRotated()
	p.host.Garboard("list", "--hosted", "-n", namespace).OK("LAST-BACKUP", "s\n")
}

// serveAs starts a server with a certificate from a new CA, and returns that CA.
func serveAs(t *testing.T, server *httptest.Server, host string) (authorityPEM []byte) {
	authority, err := pki.NewAuthority("private", time.Now())
	harness.Must(t, err)
	pair, err := authority.Issue(pki.Identity{Name: host, Hosts: []string{host}}, time.Now())
	harness.Must(t, err)
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	harness.Must(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return authority.Cert
}
