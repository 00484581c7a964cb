package classify

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
)

// judgeAttachments waits for the volumes that no pod of the node uses any longer, since a machine that
// goes off with one attached keeps it from the pod's successor.
func (j *judge) judgeAttachments() {
	for _, attachment := range j.Attachments.All() {
		if attachment.Spec.NodeName != j.request.Node || !attachment.Status.Attached {
			continue
		}
		volume := j.Volumes.Get("", ptr.Deref(attachment.Spec.Source.PersistentVolumeName, ""))
		if volume == nil || volume.Spec.ClaimRef == nil {
			continue
		}
		claim := volume.Spec.ClaimRef
		if slices.ContainsFunc(j.PodsOn(j.request.Node), func(pod *corev1.Pod) bool {
			return pod.Namespace == claim.Namespace && slices.Contains(cluster.Claims(pod), claim.Name)
		}) {
			continue
		}
		b := Blocker{
			Class: VolumeAttached, Object: cluster.Attachment.Ref(attachment),
			WaitingCanHelp: attachment.Status.DetachError == nil,
			Message: fmt.Sprintf("the volume of the claim %s/%s is still attached to the node",
				claim.Namespace, claim.Name),
			Next: offer("if this lasts, look at the driver "+attachment.Spec.Attacher+"; or stop waiting with ",
				Consent{SkipWaitForDeleteSeconds: suggestedPatience}),
		}
		if attachment.DeletionTimestamp != nil {
			b.Since = *attachment.DeletionTimestamp
		}
		if failed := attachment.Status.DetachError; failed != nil {
			b.Message += ": " + failed.Message
		}
		since := cmp.Or(b.Since, j.history.Began)
		j.hold(nil, b, !since.IsZero() && j.stopsWaiting(nil, since))
	}
}
