package classify

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/guard"
)

// Core is the part of a cluster whose changes move a drain on.
func Core(node string) []cluster.Scope {
	return []cluster.Scope{
		{Kind: cluster.Node, Name: node, Needed: true},
		{Kind: cluster.Pod, Fields: fields.OneTermEqualSelector("spec.nodeName", node).String(), Needed: true},
		{Kind: cluster.Budget},
	}
}

// Causes is what explains the pods of a node, as far as a snapshot shows them. None of it is needed: with fewer
// permissions the reasons are only less exact.
func Causes(s *cluster.Snapshot, request Request) []cluster.Scope {
	j := newJudge(s, request, History{}, newLedger(s))
	scopes := append(guard.Scopes(s),
		cluster.Scope{Kind: cluster.Lease, Namespace: corev1.NamespaceNodeLease, Name: request.Node},
		cluster.Scope{Kind: cluster.ValidatingWebhook}, cluster.Scope{Kind: cluster.MutatingWebhook})
	for _, hook := range j.hooks {
		if hook.Service != nil && hook.OnEviction() {
			scopes = append(scopes,
				cluster.Scope{Kind: cluster.EndpointSlice, Namespace: hook.Service.Namespace},
				cluster.Scope{Kind: cluster.Service, Namespace: hook.Service.Namespace, Name: hook.Service.Name})
		}
	}
	for _, pod := range s.PodsOn(request.Node) {
		scopes = append(scopes, ownerScope(pod)...)
	}
	seen := map[*Account]bool{}
	for _, pod := range j.podsToGo() {
		scopes = append(scopes, cluster.Scope{Kind: cluster.Namespace, Name: pod.Namespace})
		if cluster.Overdue(pod, s.Now) {
			scopes = append(scopes, cluster.EventsScope(pod))
		}
		for _, a := range j.budgets.covering(pod) {
			if !seen[a] {
				seen[a], scopes = true, slices.Concat(scopes, siblingScopes(a), operatorScopes(a, pod))
			}
		}
	}
	if j.node != nil && len(j.node.Status.VolumesAttached) > 0 {
		scopes = append(scopes, cluster.Scope{Kind: cluster.Attachment})
	}
	for _, attachment := range s.Attachments.All() {
		name := ptr.Deref(attachment.Spec.Source.PersistentVolumeName, "")
		if name != "" && attachment.Spec.NodeName == request.Node {
			scopes = append(scopes, cluster.Scope{Kind: cluster.Volume, Name: name})
		}
	}
	return scopes
}

// Outlook is what warnings and predictions need beside Causes. It is read once.
func Outlook(s *cluster.Snapshot, request Request) []cluster.Scope {
	scopes := []cluster.Scope{{Kind: cluster.Node}}
	for _, pod := range PodsToGo(s, request) {
		for _, name := range cluster.Claims(pod) {
			scopes = append(scopes, cluster.Scope{Kind: cluster.Claim, Namespace: pod.Namespace, Name: name})
			if claim := s.Claims.Get(pod.Namespace, name); claim != nil && claim.Spec.VolumeName != "" {
				scopes = append(scopes, cluster.Scope{Kind: cluster.Volume, Name: claim.Spec.VolumeName})
			}
		}
	}
	return scopes
}

func siblingScopes(a *Account) []cluster.Scope {
	scopes := []cluster.Scope{{Kind: cluster.Pod, Namespace: a.Namespace}}
	for _, sibling := range a.Pods() {
		scopes = append(scopes, ownerScope(sibling)...)
		if _, stuck := cluster.Unschedulable(sibling); stuck {
			scopes = append(scopes, cluster.EventsScope(sibling))
		} else if !cluster.Ready(sibling) && sibling.Spec.NodeName != "" {
			scopes = append(scopes, cluster.Scope{Kind: cluster.Node, Name: sibling.Spec.NodeName})
		}
	}
	return scopes
}

// operatorScopes are what shows why an operator does not release a pod.
func operatorScopes(a *Account, pod *corev1.Pod) (scopes []cluster.Scope) {
	manager, managed := a.Manager(pod)
	if !managed || a.Operated() {
		return nil
	}
	for _, kind := range operatorKinds {
		if kind.Group == manager.Group {
			scopes = append(scopes, cluster.Scope{Kind: kind, Namespace: pod.Namespace, Optional: true})
		}
	}
	for _, other := range a.snapshot.Pods.In(pod.Namespace) {
		if !mayBeFailedSibling(other, pod.Spec.NodeName) {
			continue
		}
		scopes = append(scopes, ownerScope(other)...)
		if other.Spec.NodeName != "" {
			scopes = append(scopes, cluster.Scope{Kind: cluster.Node, Name: other.Spec.NodeName})
		}
		if workload := a.snapshot.WorkloadOf(other).Ref; cluster.Deployment.Is(workload) {
			scopes = append(scopes,
				cluster.Scope{Kind: cluster.Deployment, Namespace: pod.Namespace, Name: workload.Name})
		}
	}
	return scopes
}

func ownerScope(pod *corev1.Pod) []cluster.Scope {
	for _, kind := range []*cluster.Kind{cluster.ReplicaSet, cluster.StatefulSet, cluster.DaemonSet, cluster.Job} {
		if owner := kind.Controller(pod); owner != nil {
			return []cluster.Scope{{Kind: kind, Namespace: pod.Namespace, Name: owner.Name}}
		}
	}
	return nil
}
