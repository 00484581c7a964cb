package doctor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// followMachine finds what holds a Machine that is being deleted.
func (e *exam) followMachine(subject ref, machine *cluster.Machine) {
	state := "it has been deleting" + e.lasted(*machine.DeletionTimestamp)
	var hooks []string
	for _, stage := range slices.Sorted(maps.Keys(machine.Spec.LifecycleHooks)) {
		for _, hook := range machine.Spec.LifecycleHooks[stage] {
			hooks = append(hooks, "the "+stage+" hook "+hook.Name+" of "+hook.Owner)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(machine.Annotations)) {
		if strings.Contains(key, ".delete.hook.machine.cluster.x-k8s.io/") {
			hooks = append(hooks, "the hook "+key)
		}
	}
	node, deleted := machine.Status.NodeRef.Name, machine.DeletionTimestamp.Time
	if node != "" && (e.followNode(subject, node, state) || e.reportReturning(subject, node, deleted)) {
		return
	}
	deleting := e.age(*machine.DeletionTimestamp)
	if awaitsDetach(machine) && deleting >= slow && e.reportMachineVolumes(subject, machine) || deleting < maintenance {
		return
	}
	summary := subject.String() + " has been deleting" + e.lasted(*machine.DeletionTimestamp) +
		", and no pod is known to hold it"
	f := e.report(Warning, subject, summary, "Read the log of its machine controller.")
	e.cite(f, subject, state)
	if len(hooks) > 0 {
		f.Summary = subject.String() + " is stalled by " + strings.Join(hooks, " and ")
		f.Remedy = "See what the hook's owner is waiting for."
	}
	for _, condition := range machine.Status.Conditions {
		if condition.Message != "" && condition.Status != "True" {
			e.cite(f, subject, condition.Type+": "+condition.Message)
		}
	}
}

// awaitsDetach says whether a Machine's conditions show that its deletion waits for volumes.
func awaitsDetach(machine *cluster.Machine) bool {
	return slices.ContainsFunc(machine.Status.Conditions, func(c cluster.Condition) bool {
		return c.Reason == "WaitingForVolumeDetach"
	})
}

// reportMachineVolumes finds what keeps a volume on a Machine's node after its drain. It says whether it has.
func (e *exam) reportMachineVolumes(subject ref, machine *cluster.Machine) bool {
	node := machine.Status.NodeRef.Name
	attachments := where(e.Attachments.In(""), func(a *storagev1.VolumeAttachment) bool {
		return a.Spec.NodeName == node
	})
	holders := where(e.PodsOn(node), func(pod *corev1.Pod) bool {
		return !cluster.Finished(pod) && len(cluster.Claims(pod)) > 0
	})
	giveUp := "To delete the Machine with the volume attached, set its spec.nodeVolumeDetachTimeout."
	var f *Finding
	switch {
	case len(holders) > 0:
		holder := holders[0]
		keeper, claim := e.of[holder].ref, cluster.Claims(holder)[0]
		f = cmp.Or(e.findingOf(keeper), &Finding{})
		if f.Check != e.check {
			summary := keeper.String() + " keeps the volume of " + claim + " attached to " + node + ", so " +
				subject.String() + " cannot be deleted"
			f = e.report(Critical, keeper, summary, "No drain evicts its pod. Take the pod off the node, as with a "+
				"node label that its nodeAffinity excludes. "+giveUp)
		}
		e.cite(f, cluster.Pod.Ref(holder), "it runs on "+node+", and mounts the PersistentVolumeClaim "+claim)
		f.affects(cluster.Pod.Ref(holder))
	case len(attachments) > 0:
		summary := "A volume that no pod uses stays attached to " + node + ", so " + subject.String() +
			" cannot be deleted"
		f = e.report(Critical, cluster.Attachment.Ref(attachments[0]), summary,
			"Read the log of the driver "+attachments[0].Spec.Attacher+" to see why it does not detach. "+giveUp)
	default:
		return false
	}
	e.cite(f, subject, "it has been deleting"+e.lasted(*machine.DeletionTimestamp)+", and waits for volumes to detach")
	f.affects(subject, cluster.Node.Named("", node))
	for _, attachment := range attachments {
		f.affects(cluster.Attachment.Ref(attachment))
	}
	f.then(subject.String() + " is stalled")
	return true
}
