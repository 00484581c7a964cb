//go:build e2e

package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
)

// keepsWrites fails the test if an acknowledged write is gone after a fault. A watch may have to start over.
func (p plane) keepsWrites(fault func()) {
	p.t.Helper()
	report, _ := p.cluster().Drill(func() {
		fault()
		p.awaitSettled(ha)
	}, "--rate=20", "--settle=2m", "--request-timeout=5s")
	p.t.Logf("%d requests in %.0f s: %d failed", report.Requests, report.DurationSeconds, report.Failed)
	if report.AcknowledgedWrites == 0 || report.LostWrites+report.UnverifiedWrites > 0 {
		p.t.Errorf("of %d acknowledged writes, %d are lost and %d unverified (%s)",
			report.AcknowledgedWrites, report.LostWrites, report.UnverifiedWrites, report.VerifyError)
	}
}

func (p plane) awaitReplaced(member v1alpha1.InstanceStatus) {
	p.t.Helper()
	harness.Eventually(p.t, func() error {
		if status := p.status(); harness.HasMember(status, member.Name) {
			return fmt.Errorf("%s is still a member: %+v", member.Name, status)
		}
		return nil
	})
}

func TestAPartitionedLeaderIsSucceededAndRejoins(t *testing.T) {
	p := shared(t, ha)
	p.keepsWrites(func() {
		leader := harness.Member(t, p.status(), v1alpha1.Leader)
		node := p.node(leader.Node)
		harness.Must(t, node.Partition())
		defer func() { harness.Must(t, node.Reconnect()) }()
		harness.Eventually(t, func() error {
			succeeds := func(m v1alpha1.MemberStatus) bool { return m.Role == v1alpha1.Leader && m.Name != leader.Name }
			if !slices.ContainsFunc(p.status().Members, succeeds) {
				return errors.New("no other member leads")
			}
			return nil
		})
		p.wantRow(`HighlyAvailable +1\.[\d.]+ +2/3 +True +True`)
	})
}

func TestAMemberThatLosesItsVolumeIsReplaced(t *testing.T) {
	p := shared(t, ha)
	p.keepsWrites(func() {
		t.Log("The leader's files go while it runs.")
		leader := harness.Member(t, p.status(), v1alpha1.Leader)
		harness.Must(t, os.RemoveAll(p.dataDir(leader)))
		p.awaitReplaced(leader)

		t.Log("A follower's claim and pod are deleted.")
		follower := harness.Member(t, p.awaitSettled(ha), v1alpha1.Follower)
		p.kubectl("delete", "pvc/"+p.podOf(follower), "pod/"+p.podOf(follower), "--wait=false").OK()
		p.awaitReplaced(follower)
	})
}

func TestAPlaneOutlivesItsPodsAndItsObject(t *testing.T) {
	p := shared(t, ha)
	before := p.status()
	p.keepsWrites(func() {
		t.Log("All etcd pods are deleted at once.")
		p.kubectl("delete", "pods", "-l", "garboard.dev/control-plane=shared,garboard.dev/part=etcd").OK()
		p.awaitSettled(ha)

		t.Log("The ControlPlane is deleted, and applied again.")
		p.deleteDocument()
		p.garboard("status").Exits(1, "the plane is down")
		p.apply(ha, "")
	})
	p.kubectl("annotate", "secret", "shared-state", "garboard.dev/allow-adoption=true").OK()
	sameName := func(a, b v1alpha1.MemberStatus) bool { return a.Name == b.Name }
	after := p.status()
	if after.Endpoint != before.Endpoint || !slices.EqualFunc(after.Members, before.Members, sameName) {
		t.Errorf("it came back as %+v, and was %+v", after, before)
	}
}

func TestAMemberOnAPoweredOffNodeIsReplaced(t *testing.T) {
	p := shared(t, ha)
	leader := harness.Member(t, p.status(), v1alpha1.Leader)
	node := p.node(leader.Node)
	p.keepsWrites(func() {
		harness.Must(t, node.PowerOff())
		t.Cleanup(func() {
			harness.Must(t, node.PowerOn())
			p.host.Kubectl("wait", "node", node.Name(), "--for=condition=Ready", "--timeout=2m").OK()
		})
		harness.Eventually(t, func() error {
			degraded := meta.FindStatusCondition(p.status().Conditions, v1alpha1.Degraded)
			if !strings.Contains(degraded.Message, "its node "+node.Name()+" is not ready") {
				return errors.New("the node's loss is not reported: " + degraded.Message)
			}
			if !strings.HasPrefix(degraded.Message, leader.Name) {
				t.Errorf("want the voter named first, got %q", degraded.Message)
			}
			return nil
		})
		p.awaitReplaced(leader)
	})
	harness.Must(t, p.IsSetAside(leader))
}

// blockPeers drops what a member and its peers send each other, and leaves its clients alone.
func (p plane) blockPeers(member v1alpha1.InstanceStatus) (unblock func()) {
	nft := func(script string) { harness.Run(p.t, p.node(member.Node).Command("nft", script)).OK() }
	nft(fmt.Sprintf(`table ip isolate { chain peers { type filter hook forward priority -10;
		ip saddr %s tcp dport 2380 drop; ip daddr %[1]s tcp dport 2380 drop; }; }`, member.Address))
	return func() { nft("delete table ip isolate") }
}
