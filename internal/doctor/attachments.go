package doctor

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// awaitsVolume says whether a pod's events show that it waits for a volume, and so for no sandbox yet.
func (e *exam) awaitsVolume(pod *corev1.Pod) bool {
	return e.sandboxFailure(pod) == "" &&
		cmp.Or(e.LastEvent(pod, "FailedAttachVolume"), e.LastEvent(pod, "FailedMount")) != nil
}

// attachmentsOf lists where the volume of a claim is attached.
func (e *exam) attachmentsOf(claim *corev1.PersistentVolumeClaim) []*storagev1.VolumeAttachment {
	if e.attached == nil {
		e.attached = map[string][]*storagev1.VolumeAttachment{}
		for _, attachment := range e.Attachments.In("") {
			if volume := attachment.Spec.Source.PersistentVolumeName; volume != nil && attachment.Status.Attached {
				e.attached[*volume] = append(e.attached[*volume], attachment)
			}
		}
	}
	if claim == nil {
		return nil
	}
	return e.attached[claim.Spec.VolumeName]
}

// heldVolume is a claim that a pod waits for, and that another node has.
type heldVolume struct {
	claim ref
	node  string
	// holder is the pod there that uses it, and attachment the record. Either may be nil.
	holder     *corev1.Pod
	attachment *storagev1.VolumeAttachment
}

// heldElsewhere is nil unless one of a pod's volumes can be on only one node, and is on another.
func (e *exam) heldElsewhere(pod *corev1.Pod) *heldVolume {
	refusal := e.LastEvent(pod, "FailedAttachVolume")
	multiAttach := refusal != nil && strings.Contains(refusal.Message, "Multi-Attach")
	for _, name := range cluster.Claims(pod) {
		claim := e.Claims.Get(pod.Namespace, name)
		exclusive := claim != nil && !slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteMany) &&
			!slices.Contains(claim.Spec.AccessModes, corev1.ReadOnlyMany)
		if !exclusive && (claim != nil || !multiAttach) {
			continue
		}
		held := heldVolume{claim: cluster.Claim.Named(pod.Namespace, name)}
		for _, attachment := range e.attachmentsOf(claim) {
			if attachment.Spec.NodeName != pod.Spec.NodeName {
				held.attachment, held.node = attachment, attachment.Spec.NodeName
			}
		}
		for _, other := range e.usersOf(held.claim) {
			elsewhere := other.Spec.NodeName != "" && other.Spec.NodeName != pod.Spec.NodeName
			if elsewhere && other.Status.Phase == corev1.PodRunning {
				held.holder, held.node = other, other.Spec.NodeName
			}
		}
		if held.attachment != nil || held.holder != nil && multiAttach {
			return &held
		}
	}
	if multiAttach && len(cluster.Claims(pod)) > 0 {
		return &heldVolume{claim: cluster.Claim.Named(pod.Namespace, cluster.Claims(pod)[0])}
	}
	return nil
}

func (e *exam) volumeAttachedElsewhere() {
	for _, pod := range e.unexplained(e.pods) {
		if !cluster.WithoutSandbox(pod) || !e.persists(pod) {
			continue
		}
		held := e.heldElsewhere(pod)
		if held == nil {
			continue
		}
		f := cmp.Or(e.explained[held.holder], e.lostNodes[held.node], e.findingOf(e.subjectOf(held)))
		if f == nil {
			f = e.reportHeldVolume(held, pod)
		}
		why := held.claim.String() + " is still attached to " + cmp.Or(held.node, "another node")
		e.cite(f, cluster.Pod.Ref(pod), "it cannot start on "+pod.Spec.NodeName+", because "+why)
		f.affects(held.claim)
		if held.attachment != nil {
			f.affects(cluster.Attachment.Ref(held.attachment))
		}
		f.atLeast(e.severityFor(e.explainWorkloads(f, pod)))
	}
}

func (e *exam) subjectOf(held *heldVolume) ref {
	switch {
	case held.holder != nil:
		return e.of[held.holder].ref
	case held.attachment != nil:
		return cluster.Attachment.Ref(held.attachment)
	}
	return held.claim
}

func (e *exam) reportHeldVolume(held *heldVolume, waiting *corev1.Pod) *Finding {
	node := cmp.Or(held.node, "another node")
	summary := "The volume of " + held.claim.String() + " is attached to " + node
	f := e.report(Warning, e.subjectOf(held), summary+", where no pod uses it",
		"Read the log of the CSI driver's attacher to see why it does not detach. If "+node+
			" is off for certain, delete the VolumeAttachment; on a node that still writes, that can corrupt the data.")
	switch {
	case held.holder != nil && e.of[held.holder] == e.of[waiting]:
		f.Summary = summary + " for one pod of " + f.Subject.String() + ", so its next pod cannot start elsewhere"
		f.Remedy = "The volume can be on only one node. Run one replica with `strategy: {type: Recreate}`, " +
			"or use a ReadWriteMany volume."
	case held.holder != nil:
		f.Summary = summary + " for the pod " + held.holder.Name + ", so " + waiting.Name + " cannot start elsewhere"
		f.Remedy = "The volume can be on only one node. Stop one of the two pods, or run both on one node."
	case held.attachment != nil && held.attachment.Status.DetachError != nil:
		f.Summary = summary + ", and cannot be detached: " + plaintext.Cause(held.attachment.Status.DetachError.Message)
		e.cite(f, *f.Subject, held.attachment.Status.DetachError.Message)
	}
	return f
}
