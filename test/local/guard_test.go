package local_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/garboard/garboard/test/harness"
)

// stockMember is a stock etcd with its guard.
type stockMember struct {
	name, client, peer, guard string
	process                   *exec.Cmd
}

func newStockMember(t *testing.T, name string) *stockMember {
	return &stockMember{
		name:   name,
		client: "http://" + harness.FreeAddress(t),
		peer:   "http://" + harness.FreeAddress(t),
		guard:  harness.FreeAddress(t),
	}
}

func (m *stockMember) start(t *testing.T, etcd, state string, all ...*stockMember) {
	var peers []string
	for _, other := range all {
		peers = append(peers, other.name+"="+other.peer)
	}
	metrics := "http://" + harness.FreeAddress(t)
	m.process = exec.Command(etcd, "--name", m.name, "--data-dir", t.TempDir(),
		"--listen-client-urls", m.client, "--advertise-client-urls", m.client,
		"--listen-peer-urls", m.peer, "--initial-advertise-peer-urls", m.peer, "--listen-metrics-urls", metrics,
		"--initial-cluster", strings.Join(peers, ","), "--initial-cluster-state", state,
		"--strict-reconfig-check=false")
	harness.Background(t, m.process)
	_, port, _ := net.SplitHostPort(m.guard)
	harness.Background(t, exec.Command(harness.Build(t, "cmd/garboard"), "guard", "--member", metrics, "--port", port))
}

func (m *stockMember) askGuard(path string, code int, phrase string) error {
	response, err := http.Get("http://" + m.guard + path)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != code || !strings.Contains(string(body), phrase) {
		return fmt.Errorf("want %d and %q, got %s: %s", code, phrase, response.Status, body)
	}
	return nil
}

func (m *stockMember) awaitGuard(t *testing.T, code int, phrase string) {
	t.Helper()
	harness.Eventually(t, func() error { return m.askGuard("/readyz", code, phrase) })
}

// stockPrograms has an old etcd with no /readyz, and the current one.
func stockPrograms(t *testing.T) map[string]string {
	return map[string]string{"3.4": harness.Tool(t, "etcd"), "current": harness.Build(t, "test/stocketcd")}
}

func TestAGuardIsReadyOnlyForAVoterWithAQuorum(t *testing.T) {
	t.Parallel()
	for version, etcd := range stockPrograms(t) {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			first, second := newStockMember(t, "first"), newStockMember(t, "second")
			first.start(t, etcd, "new", first)
			first.awaitGuard(t, http.StatusOK, "ready")

			admin, err := clientv3.NewFromURL(first.client)
			harness.Must(t, err)
			defer admin.Close()
			added, err := admin.MemberAddAsLearner(t.Context(), []string{second.peer})
			harness.Must(t, err)
			second.start(t, etcd, "existing", first, second)
			second.awaitGuard(t, http.StatusServiceUnavailable, "learner")
			harness.Eventually(t, func() error {
				_, err := admin.MemberPromote(t.Context(), added.Member.ID)
				return err
			})
			second.awaitGuard(t, http.StatusOK, "ready")

			harness.Must(t, first.process.Process.Signal(syscall.SIGKILL))
			first.awaitGuard(t, http.StatusServiceUnavailable, "does not answer")
			t.Log("The second still runs, cut off from its quorum.")
			second.awaitGuard(t, http.StatusServiceUnavailable, "")
		})
	}
}

// awaitMembers asks as the kubelet and the operator do, until the guard reports a size.
func (m *stockMember) awaitMembers(t *testing.T, size int) {
	t.Helper()
	harness.Eventually(t, func() error {
		m.awaitGuard(t, http.StatusOK, "ready")
		return m.askGuard("/members", http.StatusOK, fmt.Sprintln(size))
	})
}

func TestAMemberThatIsDownCountsAndOneThatIsRemovedDoesNot(t *testing.T) {
	t.Parallel()
	for version, etcd := range stockPrograms(t) {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			var all []*stockMember
			for _, name := range []string{"first", "second", "down", "removed"} {
				all = append(all, newStockMember(t, name))
			}
			for _, m := range all {
				m.start(t, etcd, "new", all...)
			}
			all[0].awaitGuard(t, http.StatusOK, "ready")
			admin, err := clientv3.NewFromURL(all[0].client)
			harness.Must(t, err)
			defer admin.Close()
			// A peer appears in the metrics 5 s after the start.
			time.Sleep(6 * time.Second)
			status, err := admin.Status(t.Context(), all[3].client)
			harness.Must(t, err)
			_, err = admin.MemberRemove(t.Context(), status.Header.MemberId)
			harness.Must(t, err)
			harness.Must(t, all[2].process.Process.Signal(syscall.SIGKILL))
			all[0].awaitMembers(t, 3)
		})
	}
}
