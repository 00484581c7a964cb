//go:build e2e

package e2e_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

func (p plane) drain(node, timeout string) harness.Result {
	return p.host.Kubectl("drain", node, "--ignore-daemonsets", "--timeout="+timeout)
}

func (p plane) uncordonAll() { uncordonAll(p.host) }

func testDrainOfEachNode(t *testing.T, policy v1alpha1.AvailabilityPolicy) {
	p := shared(t, policy)
	t.Cleanup(p.uncordonAll)
	p.undisturbed(func() {
		for number := 1; number <= testbed.Nodes; number++ {
			node := p.bed.Node(number).Name()
			p.drain(node, "3m").OK("drained")
			for _, pod := range p.pods() {
				if pod.Spec.NodeName == node {
					t.Errorf("%s is still on %s", pod.Name, node)
				}
			}
			p.host.Kubectl("uncordon", node).OK()
			p.awaitSettled(policy)
		}
	})
}

func TestASingleReplicaPlaneMovesAheadOfEachDrain(t *testing.T) { testDrainOfEachNode(t, single) }

func TestAPlaneWithNowhereToGoStaysAndThenLetsTheDrainPass(t *testing.T) {
	p := shared(t, single)
	t.Cleanup(p.uncordonAll)
	before := p.status()
	p.patch(`{"progressDeadline": "0s"}`).OK()
	t.Cleanup(func() { p.patch(`{"progressDeadline": null}`).OK() })
	// The member's own node goes last, or it would begin to move.
	p.host.Kubectl("cordon", "-l", "kubernetes.io/hostname!="+before.Members[0].Node).OK()
	p.host.Kubectl("cordon", before.Members[0].Node).OK()
	p.awaitCondition(v1alpha1.Degraded, "NoRoom")
	p.evict(p.podOf(before.Members[0].InstanceStatus)).Exits(1, "disruption budget")

	// The minute for which the budget holds is also time to ask for more than there is room for.
	p.garboard("set", "--availability=ha").Exits(1, "needs room for 2 more members", "3 cordoned", "still serves")
	p.wantRow(`HighlyAvailable +1\.[\d.]+ +1/1 +True +True +NoRoom`)
	now := p.status()
	if !slices.Equal(now.Members, before.Members) || !slices.Equal(now.Schedulers, before.Schedulers) {
		t.Errorf("the plane did not stay as it was: %+v", now)
	}
	p.patch(`{"availabilityPolicy": "SingleReplica"}`).OK()

	p.awaitCondition(v1alpha1.Degraded, "BudgetLifted")
	p.host.Kubectl("drain", before.Members[0].Node, "--pod-selector=garboard.dev/part=etcd", "--timeout=1m").OK()
	p.kubectl("wait", "controlplane/shared", "--for=condition=Available=false", "--timeout=1m").OK()
	p.wantRow(`SingleReplica +1\.[\d.]+ +0/1 +False +True`)
	p.uncordonAll()
	p.awaitSettled(single)
}

func (p plane) evict(pod string) harness.Result {
	eviction := harness.File(p.t, "eviction.json",
		`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+pod+`"}}`)
	return p.kubectl("create", "--raw", "/api/v1/namespaces/"+namespace+"/pods/"+pod+"/eviction", "-f", eviction)
}

func TestAHighlyAvailablePlaneServesThroughEachDrain(t *testing.T) { testDrainOfEachNode(t, ha) }

func TestTwoDrainsTakeOneVoterAndItHandsOverWithNoOperator(t *testing.T) {
	p := shared(t, ha)
	t.Cleanup(p.uncordonAll)
	before := p.status()
	voters := []v1alpha1.InstanceStatus{
		harness.Member(t, before, v1alpha1.Leader), harness.Member(t, before, v1alpha1.Follower),
	}
	p.undisturbed(func() {
		codes := make([]int, len(voters))
		var drains sync.WaitGroup
		for at, voter := range voters {
			drains.Go(func() {
				codes[at] = p.host.Kubectl("drain", voter.Node, "--pod-selector=garboard.dev/part=etcd",
					"--timeout=15s").Code
			})
		}
		if drains.Wait(); codes[0]+codes[1] != 1 {
			t.Errorf("one drain should end and the other be held; they exited %v", codes)
		}
		p.uncordonAll()
		leader := harness.Member(t, p.awaitSettled(ha), v1alpha1.Leader)

		withoutOperator(t, p.host)
		p.host.Kubectl("drain", leader.Node, "--pod-selector=garboard.dev/part=etcd", "--timeout=1m").OK("evicted")
	})
}
