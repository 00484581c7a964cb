package pod

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// settledAfter is how long a node must have been ready before a healthy instance is moved to it.
const settledAfter = 30 * time.Second

// domain is a kind of thing that fails as one, and the label by which a node says which it is in.
type domain struct{ noun, label string }

var failureDomains = []domain{{"zone", corev1.LabelTopologyZone}, {"node", corev1.LabelHostname}}

// spread is where the instances of one part run.
type spread struct {
	nodes Nodes
	pods  v1alpha1.Pods
	// placed has each instance's node, by the instance's name.
	placed map[string]*corev1.Node
	now    time.Time
}

// crowding says whether an instance shares a zone or a node with a peer, while the host has one with none.
// Each move fills an empty zone or node and empties no other, so the moves come to an end.
func (s spread) crowding(instance string) (blocked *plan.Relocation) {
	for _, d := range failureDomains {
		move := s.crowdingIn(d, instance)
		if move != nil && move.Obstacle == "" {
			return move
		}
		blocked = cmp.Or(blocked, move)
	}
	return blocked
}

func (s spread) crowdingIn(d domain, instance string) *plan.Relocation {
	own, peer, occupied := s.placed[instance].Labels[d.label], "", map[string]bool{"": true}
	for _, name := range slices.Sorted(maps.Keys(s.placed)) {
		value := s.placed[name].Labels[d.label]
		occupied[value] = true
		if value == own && name != instance {
			peer = name
		}
	}
	if own == "" || peer == "" {
		return nil
	}
	// empty has the zones or nodes with no instance, and whether one could start there now.
	empty := map[string]bool{}
	for at := range s.nodes {
		node := &s.nodes[at]
		if value := node.Labels[d.label]; !occupied[value] && isMeantFor(node, s.pods) {
			settled := s.now.Sub(readiness(node).LastTransitionTime.Time) >= settledAfter
			empty[value] = empty[value] || settled && stateOf(node, s.pods, nil) == nodeFree
		}
	}
	if len(empty) == 0 {
		return nil
	}
	move := &plan.Relocation{Why: fmt.Sprintf("it shares the %s %s with %s", d.noun, own, peer), Key: d.label}
	names := slices.Sorted(maps.Keys(empty))
	move.Values = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !empty[name] })
	// A few are enough to choose from, and the list is stored.
	const enough = 20
	move.Values = move.Values[:min(len(move.Values), enough)]
	if len(move.Values) == 0 {
		move.Obstacle = fmt.Sprintf("that waits until the %s %s is ready and takes pods", d.noun,
			strings.Join(names[:min(len(names), 3)], " or "))
	}
	return move
}

// crowding judges an instance's place once its part has all its replicas, and no more.
func (p *Platform) crowding(plane *state.Plane, i state.Instance, now time.Time) *plan.Relocation {
	peers := plane.Of(i.Part)
	if !slices.Contains(plan.Relocatable, i.Part) || len(peers) != component.Of(i.Part).Replicas {
		return nil
	}
	s := spread{nodes: p.nodes, pods: plane.Spec.Pods, placed: map[string]*corev1.Node{}, now: now}
	for _, peer := range peers {
		pod := p.pods[peer.Name]
		if pod == nil || p.nodes.find(pod.Spec.NodeName) == nil {
			return nil
		}
		s.placed[peer.Name] = p.nodes.find(pod.Spec.NodeName)
	}
	return s.crowding(i.Name)
}

// isTiedInVain is true of a pod that still waits for the destination of a relocation that has ended.
func isTiedInVain(plane *state.Plane, pod *corev1.Pod) bool {
	name, tied := pod.Annotations[objects.AnnotationSucceeds]
	if !tied || pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
		return false
	}
	predecessor := plane.Find(name)
	return predecessor == nil || predecessor.Relocating == nil
}
