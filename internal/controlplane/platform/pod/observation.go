package pod

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
	"github.com/garboard/garboard/internal/member"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/plaintext"
)

const (
	// nodeDownLimit comes on top of the time that Kubernetes takes to call a node not ready.
	nodeDownLimit = 30 * time.Second
	// A pod is often unschedulable for a moment, while a claim binds or its predecessor ends.
	unschedulableGrace = 20 * time.Second
	// awayLimit is how long a member waits for the node that its volume is tied to.
	awayLimit = time.Minute
	// defaultProgressDeadline is longer than a new node, a new volume or a large image takes.
	defaultProgressDeadline = 10 * time.Minute
	// creatingLimit is longer than a volume takes to move between nodes, or an image to be pulled.
	creatingLimit = 10 * time.Minute
	// overdueLimit is how long a pod may outlast its grace period.
	overdueLimit = 10 * time.Second

	// These are the exit codes of a container that was ended by SIGKILL or by SIGTERM.
	exitKilled, exitTerminated = 137, 143
)

// The kubelet's reasons for a container that it cannot create.
var (
	imageReasons = []string{
		"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError",
		"RegistryUnavailable", "SignatureValidationFailed",
	}
	// No wait helps with these.
	lastingReasons = []string{"InvalidImageName", "ErrImageNeverPull", "SignatureValidationFailed"}
	createReasons  = []string{"CreateContainerError", "CreateContainerConfigError"}
)

// podObservation is one look at an instance's pod.
type podObservation struct {
	state.Instance
	pod *corev1.Pod
	// container is the name of the main one.
	container string
	nodes     Nodes
	now       time.Time
	// deadline is how long the pod may wait for its host.
	deadline time.Duration
}

func podCondition(pod *corev1.Pod, name corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == name {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// IsReady is true of a pod that gets traffic.
func IsReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func (o podObservation) main() corev1.ContainerStatus {
	for _, container := range o.pod.Status.ContainerStatuses {
		if container.Name == o.container {
			return container
		}
	}
	return corev1.ContainerStatus{}
}

// currentEnd is how a container that is not running now has ended, or nil.
func currentEnd(container corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	if container.State.Running != nil {
		return nil
	}
	return cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
}

func (o podObservation) run() platform.Run {
	pod := o.pod
	run := platform.Run{
		ID: string(pod.UID), Hostname: pod.Name, Series: string(pod.UID), Supervised: true,
		Phase: plan.Running, Since: pod.CreationTimestamp.Time, Ready: IsReady(pod),
		Withheld: isWithheld(pod),
		Revision: pod.Annotations[objects.AnnotationRevision],
		Term:     pki.ParseTerm(pod.Annotations[objects.AnnotationTerm]),
		Place:    plan.Place{Node: pod.Spec.NodeName, Address: pod.Status.PodIP},
	}
	if node := o.nodes.find(pod.Spec.NodeName); node != nil {
		run.Place.Zone = node.Labels[corev1.LabelTopologyZone]
	}
	if running := o.main().State.Running; running != nil {
		run.Since = running.StartedAt.Time
	}
	switch {
	case o.Part == plan.Etcd:
		run.Probe = control.Address{Host: pod.Status.PodIP, Port: objects.MemberPort}
	case o.Part == plan.APIServer:
		run.Probe = control.Address{Host: pod.Status.PodIP, Port: state.APIPort}
	case pod.DeletionTimestamp != nil:
		// The kubelet's word is enough for the other parts, but it takes seconds to report that one has ended.
		run.Probe = control.Address{Host: pod.Status.PodIP, Port: objects.ControllerPort}
	}
	if end := currentEnd(o.main()); end != nil {
		run.DataLost = end.ExitCode == member.ExitDataLost
	}
	switch {
	case pod.DeletionTimestamp != nil:
		o.describeDeleted(&run)
	case pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded:
		// The kubelet has given it up, as under pressure or at a shutdown.
		run.Phase, run.Problem, run.Probe = plan.Stopped, pod.Status.Message, control.Address{}
	case pod.Spec.NodeName == "":
		o.describeUnscheduled(&run)
	default:
		o.describeScheduled(&run)
	}
	down := o.nodes.downFor(pod.Spec.NodeName, o.now)
	run.NodeDown, run.NodeLost = down > 0, down > nodeDownLimit
	run.Protected = podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue && !run.NodeDown
	return run
}

func (o podObservation) describeDeleted(run *platform.Run) {
	deadline := o.pod.DeletionTimestamp.Time
	grace := time.Duration(ptr.Deref(o.pod.DeletionGracePeriodSeconds, 0)) * time.Second
	run.Phase, run.Since = plan.Stopping, deadline.Add(-grace)
	if grace == 0 && len(o.pod.Finalizers) > 0 {
		run.Phase, run.Problem = plan.Crashing, "its pod is held by the finalizer "+o.pod.Finalizers[0]
		run.Probe = control.Address{}
	} else if o.now.Sub(deadline) > overdueLimit {
		run.StuckOnNode, run.Problem = true, "its pod on "+o.pod.Spec.NodeName+" does not end"
	}
}

func (o podObservation) describeUnscheduled(run *platform.Run) {
	scheduled := podCondition(o.pod, corev1.PodScheduled)
	verdict, _, _ := strings.Cut(scheduled.Message, " preemption:")
	run.Problem = "its pod has no node: " + cmp.Or(verdict, "it has not been scheduled yet")
	waited := o.now.Sub(o.pod.CreationTimestamp.Time)
	if scheduled.Status == corev1.ConditionFalse && waited > unschedulableGrace {
		run.Blocked, run.StuckOnNode = true, o.Node != "" && waited > awayLimit
		run.Pending = o.withinDeadline()
	}
}

func (o podObservation) describeScheduled(run *platform.Run) {
	main, node := o.main(), o.pod.Spec.NodeName
	hasBudget := o.Part == plan.Etcd || o.Part == plan.APIServer
	run.Cordoned = hasBudget && cordons(o.nodes.find(node), o.pod.Spec.Tolerations)
	run.Exits = int(main.RestartCount)
	if end := cmp.Or(main.State.Terminated, main.LastTerminationState.Terminated); end != nil {
		run.LastExit = describeExit(end)
	}
	if currentEnd(main) != nil {
		run.Phase, run.Exits = plan.Crashing, run.Exits+1
	} else if main.State.Running == nil {
		o.describeUnstarted(run)
	}
	for _, container := range slices.Concat(o.pod.Status.InitContainerStatuses, o.pod.Status.ContainerStatuses) {
		if problem := cannotCreate(container); problem != "" {
			// Its data is not at fault, so it does not count as crashing.
			run.Phase, run.Blocked, run.Problem = plan.Running, true, problem
			run.Pending = o.withinDeadline() && !slices.Contains(lastingReasons, container.State.Waiting.Reason)
		}
	}
	for _, sidecar := range o.pod.Status.InitContainerStatuses {
		if end := currentEnd(sidecar); end != nil && end.ExitCode != 0 && !o.EverReady && sidecar.RestartCount > 1 {
			run.Blocked, run.Pending = true, false
			run.Problem = "its sidecar " + sidecar.Name + " keeps exiting: " + describeExit(end).Reason
		}
	}
}

// describeUnstarted is for a pod that has a node, and whose program has never run.
func (o podObservation) describeUnstarted(run *platform.Run) {
	scheduled := podCondition(o.pod, corev1.PodScheduled)
	if scheduled.Status != corev1.ConditionTrue || o.now.Sub(o.pod.CreationTimestamp.Time) <= unschedulableGrace {
		return
	}
	run.Pending, run.Blocked = o.withinDeadline(), !o.withinDeadline()
	run.StuckOnNode = o.HasData && o.now.Sub(scheduled.LastTransitionTime.Time) > max(creatingLimit, o.deadline)
	run.Problem = "its pod on " + o.pod.Spec.NodeName + " does not have its volumes or its images yet; " +
		"see the pod's Events"
}

func (o podObservation) withinDeadline() bool {
	return o.now.Sub(o.pod.CreationTimestamp.Time) < o.deadline
}

// cannotCreate gives one text for a failed pull and for the pause after it, so that status holds still.
func cannotCreate(container corev1.ContainerStatus) string {
	switch waiting := container.State.Waiting; {
	case waiting == nil:
	case slices.Contains(imageReasons, waiting.Reason):
		return "the image " + container.Image + " cannot be pulled; see the pod's Events, and spec.imageRegistry"
	case slices.Contains(createReasons, waiting.Reason):
		return cmp.Or(plaintext.Line(waiting.Message), waiting.Reason)
	}
	return ""
}

func describeExit(end *corev1.ContainerStateTerminated) platform.Exit {
	signalled := end.ExitCode == exitKilled || end.ExitCode == exitTerminated
	exit := platform.Exit{
		Reason:   fmt.Sprintf("%s, exit code %d", cmp.Or(end.Reason, "it ended"), end.ExitCode),
		Crashed:  end.ExitCode != 0 && !signalled || end.Reason == "OOMKilled",
		DiskFull: end.ExitCode == member.ExitDiskFull,
	}
	// A message of one line is the container runtime's, not the end of a log.
	if only := strings.TrimSpace(end.Message); only != "" && !strings.Contains(only, "\n") {
		exit.Reason = plaintext.Line(only)
	}
	if !signalled {
		exit.Reason = cmp.Or(platform.ExitReason(end.Message), exit.Reason)
	}
	return exit
}

// isWithheld says whether the Service passes over an API server's pod.
func isWithheld(pod *corev1.Pod) bool { return pod.Labels[objects.LabelServing] == "false" }
