package classify

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// returnsAllowed is how often a pod that has come back is evicted again. The scheduler may choose better next time.
const returnsAllowed = 1

// Lineage is the same for a pod and the one that is made in its place.
func Lineage(pod *corev1.Pod) string {
	if owner := cluster.Owner(pod); owner != nil {
		return string(owner.UID)
	}
	if pod.GenerateName != "" {
		return pod.Namespace + "/" + pod.GenerateName
	}
	return cluster.Key(pod)
}

// MayReturn says whether a pod's successor could come to the same node after the pod has gone.
func MayReturn(s *cluster.Snapshot, pod *corev1.Pod) bool {
	template := s.WorkloadOf(pod).Template
	return !cluster.Finished(pod) && (template == nil || template.Spec.NodeName != "" || toleratesCordon(pod))
}

func toleratesCordon(pod *corev1.Pod) bool {
	cordon := corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	return cluster.Tolerates(pod.Spec.Tolerations, cordon)
}

// returning is nil for a pod that evicting may get rid of.
func (j *judge) returning(pod *corev1.Pod) *Blocker {
	workload, cameBack := j.WorkloadOf(pod), j.history.Pods[pod.UID].Returns > returnsAllowed
	b := &Blocker{Object: workload.Ref, Since: pod.CreationTimestamp}
	edit := kubectl(pod.Namespace, "edit", strings.ToLower(workload.Ref.Kind), workload.Ref.Name)
	leave := offer(", or leave it there with ", Consent{LeaveReturning: true})
	pinned := workload.Template != nil && workload.Template.Spec.NodeName == j.request.Node
	switch {
	case cluster.Finished(pod) && !cameBack, j.daemon(pod):
		return nil
	case pinned && (workload.Replicas > 0 || cameBack):
		b.Class = PinnedToNode
		b.Message = fmt.Sprintf(
			"the template of %s has this node as its nodeName, so its pods come back whatever the cordon", workload.Ref)
		b.Next = Say("remove nodeName with " + edit).then(leave)
	case builtInController(pod) && toleratesCordon(pod) && (cameBack || j.predicting && j.noRoom(pod) != ""):
		b.Class = ToleratesCordon
		b.Message = fmt.Sprintf("the pods of %s tolerate the cordon, and come back to this node", workload.Ref)
		b.Next = Say("narrow their tolerations with " + edit).then(leave)
	case cameBack:
		b.Class, b.Message = OperatorRecreates, "something recreates it on this node each time that it is evicted"
		if len(pod.OwnerReferences) > 0 {
			b.Message += "; its owner is " + workload.Ref.String()
		}
		b.Next = Say("stop that operator, or wait until the pod's work is done").then(leave)
	default:
		return nil
	}
	return b
}

// builtInController says whether one of Kubernetes' own workloads makes the pod.
func builtInController(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && slices.Contains([]string{"", "apps", "batch"}, cluster.OwnerRef("", owner).Group) &&
		slices.Contains([]string{"ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController"}, owner.Kind)
}
