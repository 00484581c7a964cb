//go:build e2e

package e2e_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/test/harness"
	"github.com/garboard/garboard/test/testbed"
)

var lateness = flag.Duration("lateness", 0, "how long the host takes to supply a node, a volume or an image")

// keepsProgressing fails the test if the plane halts or is degraded while its host is late.
func (p plane) keepsProgressing(reason string) {
	p.t.Helper()
	p.awaitCondition(v1alpha1.Progressing, reason)
	for deadline := time.Now().Add(*lateness); ; time.Sleep(time.Second) {
		status := p.status()
		harness.Must(p.t, harness.Condition(status, v1alpha1.Progressing, reason))
		harness.Must(p.t, harness.Condition(status, v1alpha1.Degraded, "Healthy"))
		if time.Now().After(deadline) {
			return
		}
	}
}

func (p plane) awaitUnschedulable(count int) {
	p.t.Helper()
	p.host.Await("["+strings.Repeat("Unschedulable", count)+"]", "get", "pods", "-n", namespace, "-o",
		`jsonpath=[{range .items[*]}{.status.conditions[?(@.type=="PodScheduled")].reason}{end}]`)
}

// addNode is what an autoscaler does. The node goes when the test ends.
func (p plane) addNode(number int) {
	node := p.bed.Node(number)
	harness.Must(p.t, node.Add())
	p.t.Cleanup(func() {
		harness.Must(p.t, node.PowerOff())
		p.host.Kubectl("delete", "node", node.Name()).OK()
	})
}

func TestAPlaneOnAFullHostAsksForNodes(t *testing.T) {
	p := shared(t, single)
	home := p.status().Members[0].Node
	// Other nodes are taken away by a taint, which leaves the pods that are there alone.
	others := "kubernetes.io/hostname!=" + home
	p.host.Kubectl("taint", "nodes", "-l", others, "full=true:NoSchedule").OK()
	t.Cleanup(func() { p.host.Kubectl("taint", "nodes", "-l", "kubernetes.io/os", "full-") })
	var set *harness.Started
	p.undisturbed(func() {
		set = harness.Start(t, p.command("set", "--availability=ha"))
		p.awaitUnschedulable(2)
		p.keepsProgressing("WaitingForNode")
		if members := p.status().Members; len(members) != 1 {
			t.Errorf("etcd's membership changed before there was room: %+v", members)
		}
		// The tenant's worker has the number before these.
		p.addNode(testbed.Nodes + 2)
		p.addNode(testbed.Nodes + 3)
		t.Cleanup(func() { p.garboard("delete", "--yes").OK() })
		set.Wait().OK("is HighlyAvailable")
	})
	p.awaitSettled(ha)
	p.kubectl("get", "pods", "-l", "garboard.dev/part=placeholder").OK("No resources found")
}

func TestAPlaneLeavesANodeThatAnAutoscalerTaints(t *testing.T) {
	p := shared(t, single)
	p.undisturbed(func() {
		for _, taint := range []string{"karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler"} {
			node := p.status().Members[0].Node
			p.host.Kubectl("taint", "node", node, taint+":NoSchedule").OK()
			// An autoscaler retries evictions, and never cordons.
			harness.Eventually(t, func() (left error) {
				for _, pod := range p.pods() {
					if pod.Spec.NodeName == node {
						left = fmt.Errorf("%s is still on %s", pod.Name, node)
						p.evict(pod.Name)
					}
				}
				return left
			})
			p.awaitSettled(single)
			p.host.Kubectl("taint", "node", node, taint+"-").OK()
		}
	})
}

func TestAPlaneWaitsForALateVolumeAndALateImage(t *testing.T) {
	const class, image = "late", "late.test/toolbox:test"
	p := ownPlane(t, "patient")
	up := harness.Start(t, p.command("up", "-f", harness.File(t, "plane.yaml", p.manifest(single,
		"  storage: {className: "+class+"}\n  apiServer: {sidecars: [{name: late, image: "+image+
			", command: [/usr/local/bin/garboard, placeholder]}]}"))))
	p.keepsProgressing("Pending")
	p.garboard("status").Exits(1, "PersistentVolumeClaims")
	harness.Must(t, p.bed.Node(1).AddVolume("late", class, "8Gi"))

	harness.Eventually(t, func() error { return p.garboard("status").Ended(1, image+" cannot be pulled") })
	p.keepsProgressing("Pending")
	harness.Must(t, p.bed.Distribute(image, harness.Build(t, "cmd/garboard"), p.bed.First(testbed.Nodes)...))
	up.Wait().OK("is up at")
}

func zonesOf(instances []v1alpha1.InstanceStatus) []string {
	var zones []string
	for _, i := range instances {
		zones = append(zones, i.Zone)
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

// isSpread says why a plane is not at rest with a voter and an API server in each of three zones.
func (p plane) isSpread() error {
	status := p.status()
	var voters []v1alpha1.InstanceStatus
	for _, member := range status.Members {
		voters = append(voters, member.InstanceStatus)
	}
	if len(zonesOf(voters)) != 3 || len(zonesOf(status.APIServers)) != 3 || len(status.Warnings) > 0 {
		return fmt.Errorf("the plane is not spread: %+v", status)
	}
	return harness.Settled(status, 3)
}

func TestAPlaneSpreadsOutAgainWhenAZoneReturns(t *testing.T) {
	p := shared(t, ha)
	t.Cleanup(p.uncordonAll)
	harness.Eventually(t, p.isSpread)
	// It is the only node in its zone.
	lone := p.bed.Node(3)
	p.undisturbed(func() {
		p.drain(lone.Name(), "3m").OK()
		harness.Eventually(t, func() error {
			return p.garboard("status").Err("Warning: etcd-", "Warning: apiserver-", "shares the zone",
				lone.Zone()+" is ready")
		})
		p.awaitSettled(ha)
		p.uncordonAll()
		harness.Eventually(t, p.isSpread)
	})
	p.garboard("logs").OK("move etcd-", "move apiserver-")
}

func TestAMemberThatIsAwayGetsItsNodeBack(t *testing.T) {
	p := shared(t, ha)
	t.Cleanup(p.uncordonAll)
	member := harness.Member(t, p.status(), v1alpha1.Follower)
	p.host.Kubectl("drain", member.Node, "--pod-selector=garboard.dev/part=etcd", "--timeout=1m").OK()
	p.awaitUnschedulable(1)
	p.uncordonAll()
	p.awaitSettled(ha)
	returned := func(pod corev1.Pod) bool { return pod.Name == p.podOf(member) && pod.Spec.NodeName == member.Node }
	if !slices.ContainsFunc(p.pods(), returned) {
		t.Errorf("%s is not back on %s", member.Name, member.Node)
	}
}
