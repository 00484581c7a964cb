package classify

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/component-helpers/storage/volume"

	"github.com/garboard/garboard/internal/cluster"
)

// noRoom says why no other node could take a pod's successor. It is empty if one might, or that is not known.
// It is rougher than the scheduler, and errs towards a fit.
func (j *judge) noRoom(pod *corev1.Pod) string {
	if !j.Nodes.Full("") {
		return ""
	}
	counts := map[string]int{}
	for _, node := range j.Nodes.In("") {
		if node.Name == j.request.Node {
			continue
		}
		why := j.misfit(pod, node)
		if why == "" {
			return ""
		}
		counts[why]++
	}
	if len(counts) == 0 {
		return "there is no other node"
	}
	var reasons []string
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		verb := "are"
		if counts[why] == 1 {
			verb = "is"
		}
		reasons = append(reasons, fmt.Sprintf("%d %s %s", counts[why], verb, why))
	}
	return "of the other nodes, " + strings.Join(reasons, ", ")
}

func (j *judge) misfit(pod *corev1.Pod, node *corev1.Node) string {
	wanted, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	outOfReach := func(v *corev1.PersistentVolume) bool { return volume.CheckNodeAffinity(v, node.Labels) != nil }
	switch {
	case !cluster.NodeReady(node):
		return "not ready"
	case (node.Spec.Unschedulable || slices.Contains(j.request.Alongside, node.Name)) && !toleratesCordon(pod):
		return "cordoned"
	case !wanted:
		return "outside its node selector or affinity"
	case !cluster.Tolerates(pod.Spec.Tolerations, node.Spec.Taints...):
		return "tainted"
	case slices.ContainsFunc(j.VolumesOf(pod), outOfReach):
		return "out of reach of its volume"
	case j.repelled(pod, node):
		return "ruled out by its anti-affinity"
	}
	for name, needed := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		free := node.Status.Allocatable[name].DeepCopy()
		for _, other := range j.PodsOn(node.Name) {
			if !cluster.Finished(other) {
				free.Sub(resource.PodRequests(other, resource.PodResourcesOptions{})[name])
			}
		}
		if !needed.IsZero() && free.Cmp(needed) < 0 {
			return "short of " + string(name)
		}
	}
	return ""
}

func (j *judge) repelled(pod *corev1.Pod, node *corev1.Node) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		domain, inDomain := node.Labels[term.TopologyKey]
		if !inDomain {
			continue
		}
		for _, other := range j.Pods.In(pod.Namespace) {
			host := j.Nodes.Get("", other.Spec.NodeName)
			if host == nil || host.Name == j.request.Node || host.Labels[term.TopologyKey] != domain {
				continue
			}
			if !cluster.Finished(other) && cluster.Selects(term.LabelSelector, other.Labels) {
				return true
			}
		}
	}
	return false
}
