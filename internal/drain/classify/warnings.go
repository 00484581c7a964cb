package classify

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// Warnings names the harm that a drain will do, which is for its user to weigh and does not hold it up.
func Warnings(s *cluster.Snapshot, request Request) (warnings []Blocker) {
	j := newJudge(s, request, History{}, newLedger(s))
	for _, pod := range j.podsToGo() {
		if cluster.Finished(pod) || pod.DeletionTimestamp != nil || j.returning(pod) != nil {
			continue
		}
		if w := j.warning(pod); w != nil {
			w.Pod, w.Since = cluster.Key(pod), pod.CreationTimestamp
			warnings = append(warnings, *w)
		}
	}
	return append(warnings, j.presumedQuorums()...)
}

func (j *judge) warning(pod *corev1.Pod) *Blocker {
	workload, controller := j.WorkloadOf(pod).Ref, metav1.GetControllerOfNoCopy(pod)
	switch {
	case workload.Group == v1alpha1.GroupVersion.Group:
		return nil
	case j.localVolume(pod) != nil:
		return &Blocker{
			Class: LocalVolume, Object: cluster.Volume.Ref(j.localVolume(pod)),
			Message: "its volume is on this node alone, so it cannot run until the node is back",
			Next:    Say("before removing the node for good, move the data"),
		}
	case controller == nil:
		return nil
	case cluster.Job.Controller(pod) != nil:
		return &Blocker{
			Class: JobInterrupted, Object: workload, WaitingCanHelp: true,
			Message: "its Job loses the work so far, and may use up a retry",
			Next:    Say("if that matters, let the Job finish first"),
		}
	case !builtInController(pod):
		return &Blocker{
			Class: NonWorkloadOwner, Object: workload,
			Message: fmt.Sprintf("only the operator of %s can recreate it", workload),
			Next:    Say("check that it does"),
		}
	}
	if why := j.noRoom(pod); why != "" {
		return &Blocker{
			Class: ReplacementUnschedulable, Object: workload,
			Message: "no other node seems able to take its replacement: " + why,
			Next:    Say("make room first, unless an autoscaler will"),
		}
	}
	return nil
}

func (j *judge) localVolume(pod *corev1.Pod) *corev1.PersistentVolume {
	for _, v := range j.VolumesOf(pod) {
		reaches := func(node *corev1.Node) bool {
			return node.Name != j.request.Node && volume.CheckNodeAffinity(v, node.Labels) == nil
		}
		if v.Spec.Local != nil || v.Spec.HostPath != nil {
			return v
		}
		if v.Spec.NodeAffinity != nil && j.Nodes.Full("") && !slices.ContainsFunc(j.Nodes.In(""), reaches) {
			return v
		}
	}
	return nil
}
