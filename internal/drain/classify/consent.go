package classify

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// consentsNeeded lists what evicting a pod would destroy, and the request does not allow.
func (j *judge) consentsNeeded(pod *corev1.Pod) (needed []Blocker) {
	if cluster.Finished(pod) {
		return nil
	}
	workload := j.WorkloadOf(pod).Ref
	add := func(class, message string, next Advice) {
		needed = append(needed, Blocker{
			Class: class, Object: workload, Since: pod.CreationTimestamp, Message: message, Next: next,
		})
	}
	switch {
	case j.daemon(pod):
		// A NodeDrain always skips these pods, so only the command line gets this advice.
		add(DaemonSetPod, "its DaemonSet would recreate it at once", Say("leave out `--ignore-daemonsets=false`"))
		return needed
	case j.request.Force || metav1.GetControllerOfNoCopy(pod) != nil:
	case len(pod.OwnerReferences) == 0:
		add(BarePod, "it has no owner, so nothing would recreate it",
			offer("move it yourself, or accept its loss with ", Consent{Force: true}))
	default:
		add(NonWorkloadOwner,
			fmt.Sprintf("its owner, %s, is not its controller, so it may not be recreated", workload),
			offer("if that owner's operator recreates it, or it can go, add ", Consent{Force: true}))
	}
	var scratch []string
	for _, volume := range pod.Spec.Volumes {
		if volume.EmptyDir != nil {
			scratch = append(scratch, volume.Name)
		}
	}
	if len(scratch) > 0 && !j.request.DeleteEmptyDirData {
		add(EmptyDirData, "the data in its emptyDir volumes would be lost: "+strings.Join(scratch, ", "),
			offer("save the data, or accept its loss with ", Consent{DeleteEmptyDirData: true}))
	}
	return needed
}

// wave puts off a pod that the others need in order to leave, and says why.
func (j *judge) wave(pod *corev1.Pod) (int, string) {
	if cluster.Key(pod) == j.request.Self {
		return 2, "it runs this drain"
	}
	for _, hook := range j.hooks {
		if hook.Service == nil || hook.Service.Namespace != pod.Namespace || !hook.OnEviction() {
			continue
		}
		endpoints, _ := j.Endpoints(pod.Namespace, hook.Service.Name)
		for _, endpoint := range endpoints {
			if endpoint.TargetRef != nil && endpoint.TargetRef.UID == pod.UID {
				return 1, "it serves the eviction webhook " + hook.Name
			}
		}
	}
	if nodePlugin(pod) {
		return 1, "it is a storage or network plugin of the node"
	}
	return 0, ""
}

func nodePlugin(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
		if volume.HostPath == nil {
			return false
		}
		path := volume.HostPath.Path
		return strings.Contains(path, "/kubelet/plugins") || strings.Contains(path, "/cni/")
	})
}
