package classify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// silentAfter is how old a node's Lease is when its kubelet counts as silent, whatever its condition says.
const silentAfter = time.Minute

// WhyItStays classifies a pod that has been deleted, whether or not its node is being drained.
// Its next step names flags.
func WhyItStays(s *cluster.Snapshot, pod *corev1.Pod) v1alpha1.Blocker {
	j := &judge{Snapshot: s, node: s.Nodes.Get("", pod.Spec.NodeName)}
	j.request.Node = pod.Spec.NodeName
	b := j.whyItStays(pod)
	b.Pod = cluster.Key(pod)
	return b.Render(Flags)
}

func (j *judge) judgeTerminating(pod *corev1.Pod) {
	b, overdue := j.whyItStays(pod), cluster.Overdue(pod, j.Now)
	b.Pod = cluster.Key(pod)
	if overdue && !kubeletDone(pod) && cluster.NodeReady(j.node) && !j.leaseStale() {
		j.Stuck = append(j.Stuck, pod)
	}
	if action := j.override(pod); action != "" && overdue {
		j.Tasks = append(j.Tasks, Task{Action: action, Pod: pod, Against: new(b)})
		if refusal := j.history.Pods[pod.UID].Refusal; refusal != nil && refusal.Action == action {
			b = j.overrideRefused(pod, *refusal)
		} else {
			b.WaitingCanHelp, b.Next = true, Say("wait: the drain is allowed to remove it, and will")
		}
	} else {
		b.WaitingCanHelp = b.WaitingCanHelp || j.willBeOverridden(pod)
	}
	left := j.stopsWaiting(pod, *pod.DeletionTimestamp)
	j.hold(pod, b, left)
	if overdue && !left && !b.WaitingCanHelp {
		j.holdAlso(pod, j.alsoKeeps(pod))
	}
}

// alsoKeeps lists what would keep an overdue pod once its first blocker is gone.
func (j *judge) alsoKeeps(pod *corev1.Pod) (more []Blocker) {
	if kubeletDone(pod) || !hasOwnFinalizer(pod) {
		return nil
	}
	if cluster.NodeReady(j.node) && !j.leaseStale() {
		more = append(more, j.stuckOnKubelet(pod))
	}
	return append(more, j.finalizers(pod))
}

// hasOwnFinalizer leaves out the Job controller's, which goes by itself once the kubelet has ended the pod.
func hasOwnFinalizer(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Finalizers, func(name string) bool { return name != batchv1.JobTrackingFinalizer })
}

// stopsWaiting says whether there is consent to leave what has been in the way since a time.
func (j *judge) stopsWaiting(pod *corev1.Pod, since metav1.Time) bool {
	patience := time.Duration(j.request.SkipWaitForDeleteSeconds) * time.Second
	return patience > 0 && j.request.ConsentCovers(pod) && j.age(since) > patience
}

// override is the action that consent allows once a pod is overdue, if any.
func (j *judge) override(pod *corev1.Pod) Action {
	removable := func(name string) bool { return slices.Contains(j.request.RemoveFinalizers, name) }
	switch {
	case !j.request.ConsentCovers(pod):
	case slices.ContainsFunc(pod.Finalizers, removable):
		return RemoveFinalizers
	case j.request.ForceDelete && !kubeletDone(pod) && (needsFencing(pod) == "" || cluster.Fenced(j.node)):
		return ForceDelete
	}
	return ""
}

func (j *judge) willBeOverridden(pod *corev1.Pod) bool {
	return j.override(pod) != "" || j.request.SkipWaitForDeleteSeconds > 0 && j.request.ConsentCovers(pod)
}

func (j *judge) overrideRefused(pod *corev1.Pod, refusal Refusal) Blocker {
	b := Blocker{Class: APIUnavailable, Object: cluster.Pod.Ref(pod), WaitingCanHelp: true, Message: refusal.Message}
	if explained := j.explain(pod, refusal, nil); explained != nil {
		b = *explained
	}
	outage := b.Class == APIUnavailable && refusal.Reason != metav1.StatusReasonInvalid
	if refusal.Action == RemoveFinalizers && !outage && b.Class != Forbidden {
		b.Class, b.WaitingCanHelp = FinalizerUnremovable, false
		b.Message = "its finalizers cannot be removed: " + plaintext.Clip(refusal.Message, 600)
		b.Next = Say("fix the webhook that rejects or alters updates of this pod; " +
			"no kind of deletion gets past a finalizer")
	}
	b.Since = *pod.DeletionTimestamp
	return b
}

// kubeletDone says whether only finalizers hold a pod: a kubelet that has ended one deletes it with no grace.
func kubeletDone(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && ptr.Deref(pod.DeletionGracePeriodSeconds, 0) == 0
}

func (j *judge) whyItStays(pod *corev1.Pod) Blocker {
	overdue, readiness := cluster.Overdue(pod, j.Now), cluster.NodeReadiness(j.node)
	switch {
	case kubeletDone(pod) && len(pod.Finalizers) > 0:
		return j.finalizers(pod)
	case j.unreachable() || overdue && j.leaseStale():
		return j.onUnreachableNode(pod)
	case !overdue:
		return shuttingDown(pod)
	case j.Nodes.Absent("", j.request.Node):
		return Blocker{
			Class: NodeDeleted, Object: j.nodeRef(), Since: *pod.DeletionTimestamp, WaitingCanHelp: true,
			Message: "its Node is gone, so no kubelet will end it",
			Next:    Say("make sure that the machine is off; Kubernetes removes such pods within about a minute"),
		}
	case readiness.Status == corev1.ConditionFalse:
		return Blocker{
			Class: NodeNotReady, Object: j.nodeRef(), Since: readiness.LastTransitionTime,
			Message: "it is overdue, and its node is not ready: " + readiness.Message,
			Next:    Say("repair or reboot the node; or ").then(j.waysOut(pod)),
		}
	case hasOwnFinalizer(pod):
		return j.finalizers(pod)
	}
	return j.stuckOnKubelet(pod)
}

func shuttingDown(pod *corev1.Pod) Blocker {
	b := Blocker{
		Class: ShuttingDown, Object: cluster.Pod.Ref(pod), WaitingCanHelp: true,
		Message: "it is shutting down", Next: Say("wait"),
	}
	if pod.DeletionTimestamp != nil {
		grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
		b.Since = metav1.NewTime(pod.DeletionTimestamp.Add(-grace))
		end := pod.DeletionTimestamp.UTC().Format(time.RFC3339)
		b.Message += fmt.Sprintf(", with a grace period of %s that ends at %s", grace, end)
	}
	return b
}

func (j *judge) finalizers(pod *corev1.Pod) Blocker {
	b := Blocker{
		Class: Finalizer, Object: cluster.Pod.Ref(pod), Since: *pod.DeletionTimestamp,
		WaitingCanHelp: !cluster.Overdue(pod, j.Now),
		Message:        "it is held by the finalizer " + strings.Join(pod.Finalizers, " and "),
		Next: offer("see why the controller behind that has not removed it; or skip its clean-up with ",
			Consent{RemoveFinalizers: pod.Finalizers, For: only(pod)}),
	}
	if !kubeletDone(pod) {
		b.Message += ", and its kubelet has not confirmed that it has stopped"
	}
	return b
}

func (j *judge) unreachable() bool {
	return cluster.NodeReadiness(j.node).Status == corev1.ConditionUnknown
}

func (j *judge) leaseStale() bool {
	lease := j.Leases.Get(corev1.NamespaceNodeLease, j.request.Node)
	return lease != nil && lease.Spec.RenewTime != nil && j.Now.Sub(lease.Spec.RenewTime.Time) > silentAfter
}

func (j *judge) onUnreachableNode(pod *corev1.Pod) Blocker {
	b := Blocker{Class: NodeUnreachable, Object: j.nodeRef(), Since: cluster.NodeReadiness(j.node).LastTransitionTime}
	if !j.unreachable() {
		b.Since = metav1.NewTime(j.Leases.Get(corev1.NamespaceNodeLease, j.request.Node).Spec.RenewTime.Time)
	}
	if cluster.Fenced(j.node) {
		b.WaitingCanHelp, b.Next = true, Say("wait")
		b.Message = "its node is fenced, and Kubernetes is about to remove the pod"
		return b
	}
	b.Message = "its node does not answer, so nothing can confirm that the pod has stopped; the node needs fencing"
	b.Next = Say("make sure that the machine is off, and only then " + j.fence())
	if j.request.ForceDelete && needsFencing(pod) != "" {
		b.Message += "; force-deleting it is refused, since " + needsFencing(pod)
	}
	return b
}

func (j *judge) fence() string {
	return kubectl("", "taint", "node", j.request.Node, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")
}

func (j *judge) stuckOnKubelet(pod *corev1.Pod) Blocker {
	var running []string
	for _, container := range cluster.Containers(pod) {
		if container.State.Terminated == nil {
			running = append(running, container.Name)
		}
	}
	b := Blocker{
		Class: OverdueOnReadyNode, Object: j.nodeRef(), Since: *pod.DeletionTimestamp,
		Message: fmt.Sprintf("it is overdue, and the kubelet on %s has not stopped it", j.request.Node),
		Next:    Say("look at the kubelet and the container runtime there; or ").then(j.waysOut(pod)),
	}
	if j.node != nil {
		b.Message += ", though the node is Ready"
	}
	if len(running) == 0 && len(pod.Status.ContainerStatuses) > 0 {
		b.Class = TeardownStuck
		b.Message = "its containers have ended, and the kubelet on " + j.request.Node +
			" cannot release its volumes or its network"
		for _, other := range j.PodsOn(j.request.Node) {
			if nodePlugin(other) && !cluster.Ready(other) && !cluster.Finished(other) && other != pod {
				b.Message += fmt.Sprintf("; the plugin %s is not ready", cluster.Key(other))
			}
		}
		b.Next = Say("bring back the node's storage or network plugin; or ").then(j.waysOut(pod))
	}
	if failed := j.LastEvent(pod, "FailedKillPod"); failed != nil {
		b.Message += "; it reports: " + plaintext.Clip(failed.Message, 400)
	}
	if owner := cluster.Owner(pod); owner != nil && !ptr.Deref(owner.Controller, false) {
		b.Message += fmt.Sprintf("; the pod belongs to %s", cluster.OwnerRef(pod.Namespace, owner))
	}
	return b
}

// suggestedPatience is the number of seconds that advice suggests waiting before a pod or a volume is left.
const suggestedPatience = 30

func (j *judge) waysOut(pod *corev1.Pod) Advice {
	leave := offer("if the machine is about to be rebooted or destroyed, leave it with ",
		Consent{SkipWaitForDeleteSeconds: suggestedPatience, For: only(pod)})
	if why := needsFencing(pod); why != "" {
		return leave.then(offer(". ", Consent{ForceDelete: true}),
			Say(" is refused, since "+why+", until the machine is off and fenced with "+j.fence()))
	}
	return leave.then(offer("; or remove the object, though it may still run, with ",
		Consent{ForceDelete: true, For: only(pod)}))
}

// needsFencing says why two live copies of a pod would do harm.
func needsFencing(pod *corev1.Pod) string {
	if cluster.StatefulSet.Controller(pod) != nil {
		return "its StatefulSet would start a second copy"
	}
	for _, volume := range pod.Spec.Volumes {
		source := volume.VolumeSource
		// These kinds of volume are never shared with a copy on another node.
		source.ConfigMap, source.Secret, source.Projected, source.DownwardAPI = nil, nil, nil, nil
		source.EmptyDir, source.HostPath, source.Image = nil, nil, nil
		if source != (corev1.VolumeSource{}) {
			return "it may still write to its volume " + volume.Name
		}
	}
	networks, _ := cluster.Networks(pod)
	if len(networks) > 1 || strings.Trim(pod.Annotations[cluster.AnnotationNetworks], "[] ") != "" {
		return "it may still use an address on a secondary network"
	}
	return ""
}
