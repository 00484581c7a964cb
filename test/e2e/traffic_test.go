//go:build e2e

package e2e_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/garboard/garboard/internal/sleep"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

// runTalker starts a pod that prints a line all the time.
func runTalker(tenant harness.Cluster, on testbed.Node) {
	tenant.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: talker}, spec: {nodeName: ` + on.Name() + `,
	  terminationGracePeriodSeconds: 0, containers: [{name: main, image: ` + testbed.ToolboxImage + `,
	  command: [sh, -c, "while sleep 0.2; do echo still here; done"]}]}}`).OK()
}

// says runs kubectl until it has printed a phrase and then has done something, or until ctx ends.
func says(ctx context.Context, cmd *exec.Cmd, phrase string, then func() error) error {
	output, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	end := func() { _ = cmd.Process.Kill() }
	defer func() { end(); _ = cmd.Wait() }()
	defer context.AfterFunc(ctx, end)()
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if said = append(said, lines.Text()); strings.Contains(lines.Text(), phrase) {
			return then()
		}
	}
	return fmt.Errorf("no %q in %q", phrase, said)
}

// tryTraffic tries each way in which an API server calls into its cluster, and returns each one's error.
func tryTraffic(tenant harness.Cluster, worker testbed.Node, limit time.Duration) map[string]error {
	ctx, cancel := context.WithTimeout(tenant.T.Context(), limit)
	defer cancel()
	forwarded := harness.FreeAddress(tenant.T)
	_, port, _ := net.SplitHostPort(forwarded)
	const proxied = "/api/v1/namespaces/kube-system/%s/proxy/apis/greetings.test/v1"
	results := map[string]error{}
	var mu sync.Mutex
	var trying sync.WaitGroup
	for kind, call := range map[string]struct{ line, phrase string }{
		"logs":           {"logs talker", "still here"},
		"exec":           {"exec talker -- cat /proc/version", "Linux version"},
		"attach":         {"attach talker", "still here"},
		"port-forward":   {"port-forward -n kube-system extension " + port + ":8443", "Forwarding from"},
		"pod proxy":      {"get --raw " + fmt.Sprintf(proxied, "pods/https:extension:8443"), "APIResourceList"},
		"Service proxy":  {"get --raw " + fmt.Sprintf(proxied, "services/https:extension:443"), "APIResourceList"},
		"node proxy":     {"get --raw /api/v1/nodes/" + worker.Name() + "/proxy/configz", "kubeletconfig"},
		"webhook":        {"create quota q --dry-run=server", "the extension says no"},
		"aggregated API": {"get --raw /apis/greetings.test/v1/hello", "hello garboard-admin"},
	} {
		then := func() error { return nil }
		if kind == "port-forward" {
			then = func() error { return shakeHands(ctx, forwarded) }
		}
		args := append([]string{"--tls-server-name=kubernetes"}, strings.Fields(call.line)...)
		cmd := tenant.Command(harness.Tool(tenant.T, "kubectl"), args...)
		trying.Go(func() {
			err := says(ctx, cmd, call.phrase, then)
			mu.Lock()
			defer mu.Unlock()
			results[kind] = err
		})
	}
	trying.Wait()
	return results
}

func shakeHands(ctx context.Context, address string) error {
	// Any server's handshake shows that bytes pass both ways.
	conn, err := (&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(ctx, "tcp", address)
	if err == nil {
		conn.Close()
	}
	return err
}

func wantTraffic(tenant harness.Cluster, worker testbed.Node) {
	tenant.T.Helper()
	for kind, err := range tryTraffic(tenant, worker, time.Minute) {
		if err != nil {
			tenant.T.Errorf("%s: %v", kind, err)
		}
	}
}

// extensionCalls are the calls of a cluster's users that depend on its webhooks and its aggregated API.
func extensionCalls(tenant harness.Cluster) map[string]func(context.Context) error {
	config := tenant.Config()
	config.QPS, config.Timeout = -1, 15*time.Second
	api, err := kubernetes.NewForConfig(config)
	harness.Must(tenant.T, err)
	return map[string]func(context.Context) error{
		"a write that a fail-closed webhook admits": func(ctx context.Context) error {
			written := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
				GenerateName: "admitted-", Labels: map[string]string{"admit": "true"},
			}}
			_, err := api.CoreV1().ConfigMaps("default").Create(ctx, written, metav1.CreateOptions{})
			return err
		},
		"a write that a fail-open webhook refuses": func(ctx context.Context) error {
			forbidden := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "forbidden"}}
			_, err := api.CoreV1().ResourceQuotas("default").Create(ctx, forbidden,
				metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			if err == nil {
				return errors.New("it was let in")
			} else if strings.Contains(err.Error(), "the extension says no") {
				return nil
			}
			return err
		},
		"a call to the aggregated API": func(ctx context.Context) error {
			return api.RESTClient().Get().AbsPath("/apis/greetings.test/v1/hello").Do(ctx).Error()
		},
	}
}

// extensionsUndisturbed makes those calls without a pause while something happens. None may fail.
func extensionsUndisturbed(tenant harness.Cluster, during func()) {
	t := tenant.T
	t.Helper()
	going, stop := context.WithCancel(t.Context())
	var calling sync.WaitGroup
	var calls, failures atomic.Int32
	began := time.Now()
	defer func() {
		stop()
		calling.Wait()
		t.Logf("%d calls through the extension in %.0f s: %d failed", calls.Load(), time.Since(began).Seconds(),
			failures.Load())
	}()
	for name, call := range extensionCalls(tenant) {
		calling.Go(func() {
			for sleep.For(going, 100*time.Millisecond) {
				calls.Add(1)
				if err := call(t.Context()); err != nil && failures.Add(1) <= 5 {
					t.Errorf("%s failed at %s: %v", name, time.Now().Format(time.StampMilli), err)
				}
			}
		})
	}
	during()
}
