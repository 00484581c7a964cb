package local_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"syscall"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

func TestAHighlyAvailablePlaneHealsByItself(t *testing.T) {
	t.Parallel()
	m := up(t, "--availability", "ha")
	m.Cluster().Lossless(func() {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			for _, victim := range harness.Victims {
				// Followers and schedulers hang as leaders and controller-managers do, and each hang takes 10 s.
				if signal == syscall.SIGSTOP && (victim.Name == "follower" || victim.Name == "scheduler") {
					continue
				}
				instance := victim.In(t, m.Status())
				t.Logf("%s (%s): %s", instance.Name, victim.Name, signal)
				harness.Signal(t, instance, signal)
				m.AwaitReplaced(instance, 3)
			}
		}

		t.Log("The leader's folder is deleted while it runs.")
		leader := harness.Member(t, m.Status(), v1alpha1.Leader)
		harness.Must(t, os.RemoveAll(m.Path("members", leader.Name)))
		m.AwaitReplaced(leader, 3)

		t.Log("All three folders are.")
		old := m.Status().Members
		for _, member := range old {
			harness.Must(t, os.RemoveAll(m.Path("members", member.Name)))
		}
		for _, member := range old {
			m.AwaitReplaced(member.InstanceStatus, 3)
		}

		t.Log("A follower's database is overwritten.")
		follower := harness.Member(t, m.Status(), v1alpha1.Follower)
		damage(m, follower, func(db []byte) []byte { return bytes.Repeat([]byte("garbage!"), len(db)/8) })
		awaitSetAside(m, follower)

		t.Log("One value in a follower's database is altered, which etcd itself does not notice.")
		follower = harness.Member(t, m.Status(), v1alpha1.Follower)
		damage(m, follower, func(db []byte) []byte {
			return bytes.ReplaceAll(db, []byte(storedText), bytes.ToUpper([]byte(storedText)))
		})
		awaitSetAside(m, follower)
	})
	wantStored(m)
	t.Run("with two members gone it keeps all that is left", func(t *testing.T) { testQuorumLost(t, m.In(t)) })
	t.Run("and on request it rebuilds from the third", func(t *testing.T) { testRecover(t, m.In(t)) })
}

// testAPIServerKilled sends a request while the only API server starts again, on the port that it had before.
func testAPIServerKilled(t *testing.T, m *harness.Machine) {
	api, err := coreclient.NewForConfig(m.Cluster().Config())
	harness.Must(t, err)
	killed := m.Status().APIServers[0]
	harness.Signal(t, killed, syscall.SIGKILL)
	harness.Eventually(t, func() error {
		if now := m.Status().APIServers[0].PID; now == 0 || now == killed.PID {
			return errors.New("the API server has not been started again")
		}
		return nil
	})
	harness.Eventually(t, func() error {
		_, err := api.Namespaces().Get(t.Context(), metav1.NamespaceDefault, metav1.GetOptions{})
		if apierrors.IsForbidden(err) {
			t.Fatal(err)
		}
		return err
	})
	m.AwaitSettled(1)
}

// damage changes a member's database while the member is frozen, and then kills it.
func damage(m *harness.Machine, member v1alpha1.InstanceStatus, change func([]byte) []byte) {
	path := m.Path("members", member.Name, "member", "snap", "db")
	harness.Signal(m.T, member, syscall.SIGSTOP)
	db, err := os.ReadFile(path)
	harness.Must(m.T, err)
	harness.Must(m.T, os.WriteFile(path, change(db), 0o600))
	harness.Signal(m.T, member, syscall.SIGKILL)
}

func awaitSetAside(m *harness.Machine, member v1alpha1.InstanceStatus) {
	m.T.Helper()
	harness.Eventually(m.T, func() error {
		_, err := os.Stat(m.Path("set-aside", member.Name, "member"))
		return err
	})
	m.AwaitSettled(3)
}

func testQuorumLost(t *testing.T, m *harness.Machine) {
	before := m.Status()
	gone := before.Members[:2]
	for _, member := range gone {
		harness.Signal(t, member.InstanceStatus, syscall.SIGSTOP)
	}
	for _, member := range gone {
		harness.Must(t, os.Rename(m.Path("members", member.Name), m.Path(member.Name+".away")))
		harness.Signal(t, member.InstanceStatus, syscall.SIGKILL)
	}
	harness.Eventually(t, func() error { return harness.Condition(m.Status(), v1alpha1.Available, "QuorumLost") })
	m.Garboard("status").Exits(1, "quorum is lost", gone[0].Name+" has lost its data")
	m.Garboard("set", "--availability", "single").Exits(1, "quorum is lost")
	m.Garboard("up", "--availability", "ha").Exits(1, "quorum is lost")
	sameName := func(a, b v1alpha1.MemberStatus) bool { return a.Name == b.Name }
	if after := m.Status(); !slices.EqualFunc(after.Members, before.Members, sameName) {
		t.Errorf("the members changed from %+v to %+v", before.Members, after.Members)
	}
	wantOneDataFolder(m)

	// One folder that comes back is enough.
	harness.Must(t, os.Rename(m.Path(gone[0].Name+".away"), m.Path("members", gone[0].Name)))
	m.AwaitSettled(3)
	wantStored(m)
}

func testRecover(t *testing.T, m *harness.Machine) {
	belongings, members := m.Cluster().Belongings(), m.Status().Members
	for _, member := range members[:2] {
		harness.Signal(t, member.InstanceStatus, syscall.SIGSTOP)
	}
	for _, member := range members[:2] {
		harness.Must(t, os.RemoveAll(m.Path("members", member.Name)))
		harness.Signal(t, member.InstanceStatus, syscall.SIGKILL)
	}
	m.Garboard("recover").Exits(2, "rebuilds from "+members[2].Name, "may be missing", "add --yes")
	m.Garboard("backup", "--to", t.TempDir()).OK("had no quorum")
	m.Garboard("recover", "--yes").OK("rebuilt from "+members[2].Name, "may be missing")
	harness.Must(t, harness.Settled(m.Status(), 3))
	belongings.WantBack()
	m.Garboard("recover", "--yes").Exits(2, "has not lost its quorum")
}
