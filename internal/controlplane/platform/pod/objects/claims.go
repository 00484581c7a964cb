package objects

import (
	"cmp"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/state"
)

const (
	// LabelBackups stands in for LabelPlane, since nothing that ends a plane may touch its backups.
	LabelBackups = "garboard.dev/backups-of"
	// BackupServerPort is where a pod serves a claim with backups.
	BackupServerPort = 2383
	// BackupServerContainer is also the hidden command that it runs.
	BackupServerContainer = "vault"

	// A claim with backups records how to run a pod on it, for when its plane is gone.
	annotationUser, annotationImage = "garboard.dev/user-id", "garboard.dev/image"
)

func (b Builder) claim(suffix string, storage v1alpha1.Storage) *corev1.PersistentVolumeClaim {
	size := cmp.Or(storage.Size, new(resource.MustParse("8Gi")))
	return &corev1.PersistentVolumeClaim{ObjectMeta: b.Unowned(suffix), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		StorageClassName: storage.ClassName,
		Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceStorage: *size},
		},
	}}
}

// MemberClaim holds a member's data.
func (b Builder) MemberClaim(member state.Instance) *corev1.PersistentVolumeClaim {
	storage := b.Plane.SpecOf(member).Storage
	claim := b.claim(member.Name, storage)
	claim.Labels[LabelInstance] = member.Name
	claim.Annotations = map[string]string{AnnotationRevision: Digest(storage)}
	return claim
}

// ClaimOutdated is true of a claim that has never had a volume, and was created for an earlier spec.
func (b Builder) ClaimOutdated(member state.Instance, claim *corev1.PersistentVolumeClaim) bool {
	unbound := claim.Status.Phase == corev1.ClaimPending && claim.Spec.VolumeName == ""
	return unbound && claim.Annotations[AnnotationRevision] != Digest(b.Plane.SpecOf(member).Storage)
}

// BackupClaim holds the plane's backups, unless they go to S3.
func (b Builder) BackupClaim() *corev1.PersistentVolumeClaim {
	claim := b.claim(SuffixBackups, b.Plane.Spec.Storage)
	claim.Labels = map[string]string{LabelBackups: b.Name}
	claim.Annotations = map[string]string{
		annotationUser: strconv.FormatInt(b.Plane.Hosted.UserID, 10), annotationImage: b.Image,
	}
	return claim
}

// BackupServerPod serves a claim with backups. Its certificates are in a Secret of the same name.
// With no image, it runs the one that the claim names.
func BackupServerPod(name, image string, pods v1alpha1.Pods, claim *corev1.PersistentVolumeClaim) *corev1.Pod {
	// Without a user, the cluster assigns one.
	user, _ := strconv.ParseInt(claim.Annotations[annotationUser], 10, 64)
	main := container(pods, backupsResources, cmp.Or(image, claim.Annotations[annotationImage]), []string{
		BackupServerContainer, "--dir=" + volumeDir + "/backups", fmt.Sprint("--listen=:", BackupServerPort),
		"--ca-file=ca.crt", "--cert-file=tls.crt", "--key-file=tls.key",
	})
	main.Name = BackupServerContainer
	listening := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(BackupServerPort)}}
	main.ReadinessProbe = &corev1.Probe{ProbeHandler: listening, PeriodSeconds: 1}
	pod := newPod(metav1.ObjectMeta{
		Namespace: claim.Namespace, Name: name, Labels: map[string]string{LabelBackups: claim.Labels[LabelBackups]},
	}, pods, user)
	mountClaim(pod, &main, claim.Name)
	pod.Spec.Containers = []corev1.Container{main}
	pod.Spec.ActiveDeadlineSeconds = new(int64(backup.TimeLimit.Seconds()))
	return pod
}
