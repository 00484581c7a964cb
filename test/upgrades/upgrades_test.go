//go:build e2e

// Package upgrades_test takes one plane through every minor version, which is too slow for CI.
package upgrades_test

import (
	"flag"
	"regexp"
	"strconv"
	"testing"

	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/test/harness"
)

var policy = flag.String("policy", "single", "the size of the plane")

func TestMain(m *testing.M) { harness.Main(m) }

func TestEachMinorVersionIsEmulatedRolledBackAndFinished(t *testing.T) {
	m := harness.NewMachine(t)
	// With no watch cache for ConfigMaps, the drill's lists reach etcd.
	m.Garboard("up", "--availability", *policy, "-f",
		harness.SpecFile(t, "  apiServer: {extraArgs: ['--watch-cache-sizes=configmaps#0']}")).OK(harness.Version)
	cluster := m.Cluster()
	belongings := cluster.Belongings()
	run := func(verb string, args ...string) harness.Result {
		// The version is the value of the first flag.
		return m.Run(verb, append(args, "--binaries", harness.Binaries(t, args[1]))...)
	}
	cluster.Undisturbed(func() {
		for from := harness.Version; from != kubeversion.Default; {
			to := kubeversion.RowOf(kubeversion.MinorOf(from) + 1).Version
			cluster.UpgradeBothWays(run, from, to)
			from = to
		}
		t.Log("The members hand over while lists are streamed from them.")
		m.Garboard("restart").OK()
	}, "--samplers=read-new,read-reused,list,write-new,write-reused")

	// Each new API server lists ConfigMaps a few times by itself.
	if count := streamedLists(m); count < 20 {
		t.Errorf("only %d lists were streamed from etcd since the restart, so the drill's were not", count)
	} else {
		t.Logf("%d lists were streamed from etcd since the restart", count)
	}
	belongings.WantKept()
}

var streamed = regexp.MustCompile(`etcd_requests_total{[^}]*operation="listStream"[^}]*resource="configmaps"} (\d+)`)

func streamedLists(m *harness.Machine) (count int) {
	for _, server := range m.Status().APIServers {
		metrics := m.Cluster().At("https://"+server.Address).Kubectl("get", "--raw", "/metrics").OK().Stdout
		if found := streamed.FindStringSubmatch(metrics); found != nil {
			own, err := strconv.Atoi(found[1])
			harness.Must(m.T, err)
			count += own
		}
	}
	return count
}
