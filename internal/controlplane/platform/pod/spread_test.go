package pod

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

func TestWhenAnInstanceShouldMove(t *testing.T) {
	node := func(name, zone, spec string) string {
		return fmt.Sprintf(`
- metadata: {name: %s, labels: {kubernetes.io/hostname: %[1]s, topology.kubernetes.io/zone: %q}}
  spec: {%s}
  status: {conditions: [{type: Ready, status: "True", lastTransitionTime: EPOCH}]}`, name, zone, spec)
	}
	twoZones := node("a1", "a", "") + node("a2", "a", "") + node("b1", "b", "")
	apart := []string{"a1", "a2", "b1"}
	for name, c := range map[string]struct {
		nodes, pods string
		placed      []string
		justReady   bool
		want        string
	}{
		"a zone is free": {
			nodes: twoZones + node("c1", "c", ""), placed: apart, want: "it shares the zone a with 1 [c]",
		},
		"there are only two": {nodes: twoZones, placed: apart},
		"its node is new": {
			nodes: twoZones + node("c1", "c", ""), placed: apart, justReady: true,
			want: "it shares the zone a with 1 [], blocked",
		},
		"the zone is drained": {
			nodes:  twoZones + node("c1", "c", "taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]"),
			placed: apart,
			want:   "it shares the zone a with 1 [], blocked",
		},
		"the zone is for others": {
			nodes: twoZones + node("c1", "c", "taints: [{key: gpu, effect: NoSchedule}]"), placed: apart,
		},
		"the zone is not selected": {
			nodes: twoZones + node("c1", "c", ""), placed: apart,
			pods: `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
				{matchExpressions: [{key: topology.kubernetes.io/zone, operator: NotIn, values: [c]}]}]}}}`,
		},
		"a node is free, and no zone": {
			nodes: twoZones + node("c1", "c", "unschedulable: true"), placed: []string{"a1", "a1", "b1"},
			want: "it shares the node a1 with 1 [a2]",
		},
		"there are no zones": {nodes: node("a1", "", "") + node("a2", "", "") + node("b1", "", "") +
			node("c1", "", ""), placed: apart},
	} {
		s := spread{
			nodes: parse[Nodes](t, c.nodes), pods: parse[v1alpha1.Pods](t, "{"+c.pods+"}"),
			placed: map[string]*corev1.Node{}, now: epoch.Add(time.Hour),
		}
		if c.justReady {
			s.now = epoch
		}
		for at, name := range c.placed {
			s.placed[fmt.Sprint(at)] = s.nodes.find(name)
		}
		got := ""
		if move := s.crowding("0"); move != nil {
			if got = fmt.Sprint(move.Why, " ", move.Values); move.Obstacle != "" {
				got += ", blocked"
			}
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyOpenShiftsConstrainedNamespacesAssignAUser(t *testing.T) {
	const uids = "annotations: {openshift.io/sa.scc.uid-range: 1000/10}"
	for metadata, assigned := range map[string]bool{
		"name: planes": false, "name: planes, " + uids: true, "name: default, " + uids: false,
		`name: planes, labels: {openshift.io/run-level: "1"}, ` + uids: false,
	} {
		if user := userFor(parse[corev1.Namespace](t, "{metadata: {"+metadata+"}}")); (user == 0) != assigned {
			t.Errorf("%s: got %d", metadata, user)
		}
	}
}

func TestAllAddressesOfALoadBalancerAreRecorded(t *testing.T) {
	plane := state.New(spec.Defaults)
	plane.Spec.Endpoint.Exposure, plane.Endpoint.Balancer = corev1.ServiceTypeLoadBalancer, "192.0.2.2"
	ingress := parse[[]corev1.LoadBalancerIngress](t, `[{ip: 192.0.2.2}, {ip: "2001:db8::1"}, {ip: 192.0.2.1}]`)
	new(resolver).resolve(t.Context(), plane, ingress)
	got := append([]netip.Addr{plane.Endpoint.Resolved}, plane.Endpoint.AlsoResolved...)
	if fmt.Sprint(got) != "[192.0.2.1 192.0.2.2]" {
		t.Errorf("got %v", got)
	}
}

func TestARangeThatTheHostUsesIsWarnedOf(t *testing.T) {
	for clusterIP, warnings := range map[string]int{"10.96.0.7": 1, "172.30.0.7": 0} {
		plane := state.New(spec.Defaults)
		plane.Endpoint.ClusterIP = clusterIP
		if got := new(Platform).overlapNotices(plane); len(got) != warnings {
			t.Errorf("%s: got %v", clusterIP, got)
		}
	}
}
