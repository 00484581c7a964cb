package doctor

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// unbound is a PersistentVolumeClaim that gets no volume.
type unbound struct {
	claim       *corev1.PersistentVolumeClaim
	pods        []*corev1.Pod
	why, remedy string
}

// usersOf lists the unfinished pods that mount a claim.
func (e *exam) usersOf(claim ref) []*corev1.Pod {
	if e.claimUsers == nil {
		e.claimUsers = map[ref][]*corev1.Pod{}
		for _, pod := range where(e.pods, func(pod *corev1.Pod) bool { return !cluster.Finished(pod) }) {
			for _, name := range cluster.Claims(pod) {
				used := cluster.Claim.Named(pod.Namespace, name)
				e.claimUsers[used] = append(e.claimUsers[used], pod)
			}
		}
	}
	return e.claimUsers[claim]
}

func (e *exam) claimUnbound() {
	var all []unbound
	for _, claim := range e.Claims.All() {
		waits := claim.Status.Phase == corev1.ClaimPending || claim.Status.Phase == corev1.ClaimLost
		if !waits || claim.DeletionTimestamp != nil {
			continue
		}
		u := unbound{claim: claim, pods: e.usersOf(cluster.Claim.Ref(claim))}
		if u.why, u.remedy = e.whyUnbound(claim, u.pods); u.why != "" {
			all = append(all, u)
		}
	}
	for _, alike := range groupBy(all, func(u unbound) string { return u.remedy }) {
		first := alike[0]
		subject := cluster.Claim.Ref(first.claim)
		f := e.report(Warning, subject, subject.String()+" cannot bind: "+first.why, first.remedy)
		for at, u := range alike {
			f.affects(cluster.Claim.Ref(u.claim))
			if at < fewLines {
				e.cite(f, cluster.Claim.Ref(u.claim), e.stateOfClaim(u.claim))
			}
			f.atLeast(e.severityFor(e.explainWorkloads(f, e.unexplained(u.pods)...)))
		}
	}
}

func (e *exam) provisioningEvent(claim *corev1.PersistentVolumeClaim) *corev1.Event {
	return cmp.Or(e.LastEvent(claim, "ProvisioningFailed"), e.LastEvent(claim, "FailedBinding"),
		e.LastEvent(claim, "ExternalProvisioning"))
}

func (e *exam) stateOfClaim(claim *corev1.PersistentVolumeClaim) string {
	state := "it has been " + string(claim.Status.Phase) + e.lasted(claim.CreationTimestamp)
	if event := e.provisioningEvent(claim); event != nil {
		return state + ": " + event.Message
	}
	return state
}

// whyUnbound is empty for a claim that is new, or that waits for a pod as its StorageClass asks.
func (e *exam) whyUnbound(claim *corev1.PersistentVolumeClaim, pods []*corev1.Pod) (why, remedy string) {
	name := volume.GetPersistentVolumeClaimClass(claim)
	class := e.StorageClasses.Get("", name)
	failure := e.LastEvent(claim, "ProvisioningFailed")
	switch {
	case claim.Status.Phase == corev1.ClaimLost:
		return "its PersistentVolume " + claim.Spec.VolumeName + " is gone",
			"Create that PersistentVolume again if its disk still exists, or restore the data into a new claim."
	case name != "" && (e.StorageClasses.Absent("", name) || namesMissingClass(failure, name)) &&
		claim.Spec.VolumeName == "":
		return "its StorageClass " + name + " does not exist", "Create the StorageClass " + name +
			", or create the claim again with a class from " + kubectl("", "get", "storageclasses") + "."
	case e.age(claim.CreationTimestamp) < passing || e.awaitsConsumer(claim, class, pods):
		return "", ""
	case claim.Spec.VolumeName != "":
		return "the PersistentVolume " + claim.Spec.VolumeName + " that it names is missing, taken or does not fit",
			"Check that volume's claimRef, size and class: " +
				kubectl("", "describe", "pv", claim.Spec.VolumeName) + "."
	case name == "":
		return "it has no StorageClass, and no PersistentVolume fits it",
			"Mark a StorageClass as the default, or create a PersistentVolume that fits."
	case class != nil && class.Provisioner == "kubernetes.io/no-provisioner":
		return "no free PersistentVolume of its StorageClass " + name + " fits it",
			"Create a PersistentVolume of the StorageClass " + name + " on a node where the pod may run."
	case failure != nil:
		return "its StorageClass " + name + " fails to provision: " + plaintext.Cause(failure.Message),
			"Fix what the provisioner of the StorageClass " + name + " reports."
	}
	provisioner := claim.Annotations[volume.AnnStorageProvisioner]
	if class != nil {
		provisioner = class.Provisioner
	}
	return strings.TrimSuffix("nothing provisions its StorageClass "+name+", whose provisioner is "+provisioner,
			", whose provisioner is "),
		"Install or start the provisioner of the StorageClass " + name + ", and read its log."
}

func namesMissingClass(failure *corev1.Event, class string) bool {
	return failure != nil && strings.Contains(failure.Message, `"`+class+`" not found`)
}

// awaitsConsumer says whether a claim is unbound only because no pod of it has been given a node.
func (e *exam) awaitsConsumer(
	claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, pods []*corev1.Pod,
) bool {
	blamed := slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		scheduled, _ := cluster.Unschedulable(pod)
		return strings.Contains(scheduled.Message, "unbound immediate") ||
			strings.Contains(scheduled.Message, "available persistent volumes")
	})
	if blamed || claim.Annotations[volume.AnnSelectedNode] != "" || e.provisioningEvent(claim) != nil {
		return false
	}
	if class == nil {
		return volume.GetPersistentVolumeClaimClass(claim) != ""
	}
	return ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}
