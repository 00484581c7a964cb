package local_test

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

func TestARoundOfChangesFailsNoRequest(t *testing.T) {
	m := up(t)
	var leaders int
	report := m.Cluster().Lossless(func() { leaders = m.MostLeaders(m.Round) }, "--samplers=all", "--controllers")
	// Go's HTTP/1.1 client can give a write to a connection just as that closes, which docs/gateway.md lists as
	// a limit. That happens about once in ten rounds, and several times in each round with no hold in the gateway.
	raced := report.Failed == 1 && report.Outages[0].Sampler == "write-keepalive"
	if report.Failed > 0 && !raced {
		t.Errorf("%d of %d requests failed: %+v", report.Failed, report.Requests, report.Outages)
	}
	if leaders != 1 {
		t.Errorf("%d controller-managers led at once", leaders)
	}
	if report.Deferred > 0 || report.Controllers.Changes == 0 {
		t.Errorf("%d requests were deferred, and the controllers acted on %d changes",
			report.Deferred, report.Controllers.Changes)
	}
	if report.Watch.Events == 0 || report.Watch.Restarts == 0 {
		t.Errorf("the watch should have seen events and outlived its API server: %+v", report.Watch)
	}
	wantStored(m)
	wantOneDataFolder(m)
}

func wantOneDataFolder(m *harness.Machine) {
	m.T.Helper()
	entries, err := os.ReadDir(m.Path("members"))
	folders := slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() })
	if err != nil || len(folders) != 1 {
		m.T.Errorf("want one data folder, got %v (%v)", folders, err)
	}
}

func awaitMembers(m *harness.Machine, role v1alpha1.MemberRole, atLeast int) (status v1alpha1.ControlPlaneStatus) {
	m.T.Helper()
	harness.Eventually(m.T, func() error {
		status = m.Status()
		others := func(member v1alpha1.MemberStatus) bool { return member.Role != role }
		if len(slices.DeleteFunc(slices.Clone(status.Members), others)) < atLeast {
			return errors.New("too few members are " + string(role))
		}
		return nil
	})
	return status
}

func TestAChangeThatIsCutShortFailsNoRequest(t *testing.T) {
	m := up(t)
	m.Cluster().Undisturbed(func() {
		t.Log("No second member can start, since a file is where its data folder would be.")
		blockers := make([]string, 30)
		for at := range blockers {
			blockers[at] = m.Path("members", "etcd-"+strconv.Itoa(at+2))
			harness.Must(t, os.WriteFile(blockers[at], nil, 0o600))
		}
		m.Garboard("set", "--availability", "ha").Exits(1, "etcd-2 cannot start", "not a directory", "still serves")
		m.Garboard("status").OK("etcd-2", "not a directory")
		m.Garboard("set", "--availability", "single").OK()
		harness.Must(t, harness.Settled(m.Status(), 1))
		wantOneDataFolder(m)
		for _, blocker := range blockers {
			harness.Must(t, os.RemoveAll(blocker))
		}

		t.Log("The policy is reversed on the way up, and again on the way down.")
		m.Garboard("set", "--availability", "ha", "--wait=false").OK()
		awaitMembers(m, v1alpha1.Follower, 1)
		m.Garboard("set", "--availability", "single", "--wait=false").OK()
		harness.Eventually(t, func() error { return m.Garboard("logs").Err("drain etcd-") })
		m.Garboard("set", "--availability", "ha").OK()
		harness.Must(t, harness.Settled(m.Status(), 3))

		t.Log("The supervisor is killed half way, and the next finishes the change.")
		m.Garboard("set", "--availability", "single", "--wait=false").OK()
		supervisor := *m.Status().Supervisor
		harness.Signal(t, supervisor, syscall.SIGKILL)
		m.AwaitReplaced(supervisor, 1)
	})
	wantStored(m)
	wantOneDataFolder(m)
}
