package local_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

func largestDatabase(m *harness.Machine) (mebibytes int64) {
	m.T.Helper()
	for _, member := range m.Status().Members {
		if info, err := os.Stat(m.Path("members", member.Name, "member", "snap", "db")); err == nil {
			mebibytes = max(mebibytes, info.Size()>>20)
		}
	}
	return mebibytes
}

func TestSpaceIsReclaimedWithNoFailedRequest(t *testing.T) {
	m := up(t, "--availability", *policy,
		"-f", harness.SpecFile(t, "  etcd: {quota: 192Mi}\n  apiServer: {extraArgs: [--etcd-compaction-interval=3s]}"))
	members := len(m.Status().Members)
	empty, refused := m.Cluster().Fill(115)
	harness.Must(t, refused)
	full := largestDatabase(m)
	m.Cluster().Undisturbed(func() {
		empty()
		harness.Eventually(t, func() error {
			// How much is freed varies, because it may begin while ballast is still being deleted.
			if size := largestDatabase(m); size >= full {
				return fmt.Errorf("a database has %d MiB", size)
			}
			return harness.Settled(m.Status(), members)
		})
	})
	m.Garboard("logs").OK("defragment etcd-")

	t.Log("The quota is reached, and then there is room again.")
	// A defragmentation packs the pages, so the first alarms are cleared with nothing deleted.
	harness.Eventually(t, func() error {
		if _, refused := m.Cluster().Fill(200); refused == nil {
			t.Fatal("the quota was not enforced")
		}
		return harness.Condition(m.Status(), v1alpha1.Degraded, "NoSpace")
	})
	m.Garboard("status").Exits(1, "NOSPACE", "raise spec.etcd.quota")
	empty()
	m.AwaitSettled(members)
	m.Cluster().Kubectl("create", "configmap", "afterwards").OK()
	wantStored(m)
}
