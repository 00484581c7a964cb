package objects

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/tunnel"
)

// KindNetworkPolicy is that of the objects of NetworkPolicies.
var KindNetworkPolicy = metav1.GroupKind{Group: networkingv1.GroupName, Kind: "NetworkPolicy"}

type (
	peers       = []networkingv1.NetworkPolicyPeer
	ingressRule = networkingv1.NetworkPolicyIngressRule
	egressRule  = networkingv1.NetworkPolicyEgressRule
)

// NetworkPolicies allow all that the plane needs and no more, so they are also enough under a default deny.
// They select by the plane's label, since planes share namespaces.
func (b Builder) NetworkPolicies() []client.Object {
	wanted := b.Plane.Spec.NetworkPolicy
	if !wanted.Enabled {
		return nil
	}
	const peerPort, controlPort = MemberPort + 1, MemberPort + 2
	members, apiServers := b.podsOf(plan.Etcd, stagedPart), b.podsOf(plan.APIServer)
	toMembers, toAPIServers := peers{{PodSelector: members}}, peers{{PodSelector: apiServers}}
	operator := peers{{
		NamespaceSelector: metav1.SetAsLabelSelector(labels.Set{corev1.LabelMetadataName: b.OperatorNamespace}),
		PodSelector:       metav1.SetAsLabelSelector(labels.Set{"app.kubernetes.io/name": cluster.OperatorName}),
	}}
	// Hosts run their resolver in pods, on nodes or outside. OpenShift's listens on 5353.
	dns := egressRule{Ports: append(ports(corev1.ProtocolUDP, 53, 5353), tcp(53, 5353)...)}
	// The Kubernetes programs call OIDC issuers, webhooks and workers, and a policy cannot name a host.
	outwards := func(needed ...egressRule) []egressRule {
		if wanted.RestrictEgress {
			return append(needed, dns)
		}
		return []egressRule{{}}
	}
	return []client.Object{
		b.policy(SuffixEtcd, members, []ingressRule{
			{From: toMembers, Ports: tcp(MemberPort, peerPort, controlPort)},
			{From: append(toAPIServers, operator...), Ports: tcp(MemberPort, controlPort)},
		}, []egressRule{{To: toMembers}, dns}),
		b.policy(SuffixAPI, apiServers, []ingressRule{
			// Balancers and routers rewrite their clients' addresses, so these ports are open to all.
			{Ports: tcp(state.APIPort, tunnel.DefaultPort)},
			{From: toAPIServers, Ports: tcp(tunnelRelayPort)},
			{From: operator, Ports: tcp(tunnelControlPort)},
		}, outwards(egressRule{To: toMembers}, egressRule{To: toAPIServers})),
		b.policy("controllers", b.podsOf(plan.ControllerManager, plan.Scheduler),
			[]ingressRule{{From: operator, Ports: tcp(ControllerPort)}}, outwards(egressRule{To: toAPIServers})),
		b.policy(SuffixBackups, &metav1.LabelSelector{MatchLabels: labels.Set{LabelBackups: b.Name}},
			[]ingressRule{{From: operator, Ports: tcp(BackupServerPort)}}, nil),
	}
}

func (b Builder) policy(suffix string, pods *metav1.LabelSelector, in []ingressRule, out []egressRule) client.Object {
	return &networkingv1.NetworkPolicy{ObjectMeta: b.Owned(suffix), Spec: networkingv1.NetworkPolicySpec{
		PodSelector: *pods, Ingress: in, Egress: out,
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
	}}
}

func (n Names) podsOf(parts ...plan.Part) *metav1.LabelSelector {
	among := metav1.LabelSelectorRequirement{Key: LabelPart, Operator: metav1.LabelSelectorOpIn}
	for _, part := range parts {
		among.Values = append(among.Values, string(part))
	}
	return &metav1.LabelSelector{
		MatchLabels: labels.Set{LabelPlane: n.Name}, MatchExpressions: []metav1.LabelSelectorRequirement{among},
	}
}

func tcp(numbers ...int32) []networkingv1.NetworkPolicyPort {
	return ports(corev1.ProtocolTCP, numbers...)
}

func ports(protocol corev1.Protocol, numbers ...int32) (all []networkingv1.NetworkPolicyPort) {
	for _, number := range numbers {
		all = append(all, networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(number))})
	}
	return all
}
