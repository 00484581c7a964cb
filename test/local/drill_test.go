package local_test

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/garboard/garboard/test/harness"
)

func TestTheDrillCanFail(t *testing.T) {
	m := up(t, "--availability", "ha")

	t.Run("behind HAProxy with a TCP check, where the gateway fails nothing", func(t *testing.T) {
		m := m.In(t)
		config, gateway := "retries 0\nbalance roundrobin\n", harness.FreeAddress(t)
		args := []string{"gateway", "--listen", gateway, "--ca-file", m.Path("pki", "ca.crt")}
		for _, server := range m.Status().APIServers {
			config += fmt.Sprintf("server %s %s check\n", server.Name, server.Address)
			args = append(args, "--backend", server.Address)
		}
		haproxy, _ := harness.HAProxy(t, config)
		harness.Background(t, m.Command(args...))
		harness.AwaitListening(t, gateway)
		restartOne := func() {
			server := m.Status().APIServers[0]
			harness.Signal(t, server, syscall.SIGTERM)
			m.AwaitReplaced(server, 3)
		}

		report, code := m.Cluster().Drill(restartOne, "--server=https://"+haproxy)
		if code != 1 || report.Failed == 0 || len(report.Outages) == 0 || report.LostWrites > 0 {
			t.Errorf("want exit 1 for failed requests alone, got %d and %+v", code, report)
		}
		m.Cluster().Undisturbed(restartOne, "--server=https://"+gateway)
	})

	t.Run("when an acknowledged write is deleted behind its back", func(t *testing.T) {
		cluster := m.In(t).Cluster()
		written := func() []string {
			names := cluster.Kubectl("get", "configmaps", "-l", "garboard.dev/drill", "-o", "name")
			return strings.Fields(names.OK().Stdout)
		}
		report, code := cluster.Drill(func() {
			harness.Eventually(t, func() error {
				if names := written(); len(names) > 0 {
					return cluster.Kubectl("delete", "--wait=false", names[0]).Err()
				}
				return errors.New("the drill has written nothing")
			})
		})
		if code != 1 || report.LostWrites == 0 || len(report.Losses) != 1 {
			t.Errorf("want exit 1 for one loss, got %d and %+v", code, report)
		}
		if left := written(); len(left) > 0 {
			t.Errorf("the drill left %v", left)
		}
	})

	t.Run("but writes nothing when read-only", func(t *testing.T) {
		cluster := m.In(t).Cluster()
		report, code := cluster.Drill(func() {
			cluster.Kubectl("get", "configmaps", "-l", "garboard.dev/drill").OK("No resources found")
		}, "--read-only", "--for=1s")
		if code != 0 || report.Requests == 0 || report.AcknowledgedWrites > 0 {
			t.Errorf("got exit %d and %+v", code, report)
		}
	})
}
