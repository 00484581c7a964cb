package leftover

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
)

// JobName is that of the Job that made a pod, by its owner or else its labels.
func JobName(pod *corev1.Pod) (name string, ofJob bool) {
	if owner := cluster.Job.Controller(pod); owner != nil {
		return owner.Name, true
	}
	name = cmp.Or(pod.Labels[batchv1.JobNameLabel], pod.Labels["job-name"])
	// Anyone may have called a label job-name.
	proof := cmp.Or(
		pod.Labels[batchv1.JobNameLabel], pod.Labels[batchv1.ControllerUidLabel], pod.Labels["controller-uid"])
	return name, len(pod.OwnerReferences) == 0 && proof != ""
}

func (f *Findings) judgePod(s *cluster.Snapshot, pod *corev1.Pod) {
	name, ofJob := JobName(pod)
	if !ofJob {
		return
	}
	owner, job := cluster.Job.Controller(pod), s.Jobs.Get(pod.Namespace, name)
	if job != nil && !belongsTo(pod, job) {
		job = nil
	}
	l := Leftover{Object: cluster.Pod.Ref(pod), Target: pod, Since: finishedAt(pod)}
	tracked := slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
	switch {
	case job != nil:
		end, finished := ending(job)
		builtIn := ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) == batchv1.JobControllerName
		if !tracked || !finished || !builtIn || Kept(job) || cronJobKeeps(s, job) {
			return
		}
		l.Class, l.Since = TrackingFinalizer, latest(l.Since, end.LastTransitionTime.Time)
		l.Reason = "its Job " + name + " has finished, and it still has the tracking finalizer"
	case pod.DeletionTimestamp != nil && tracked:
		grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
		l.Class, l.Since = TrackingFinalizer, pod.DeletionTimestamp.Add(-grace)
		l.Reason = "it is deleted, and held by the tracking finalizer of a Job that has gone"
	case pod.DeletionTimestamp != nil, len(pod.OwnerReferences) > 1:
		return
	case owner == nil && cluster.Finished(pod):
		l.Class, l.Reason = OrphanedPod, "it has finished, and was orphaned by its Job "+name
	case owner == nil:
		l.Class = RunningOrphan
		l.Reason = "it was orphaned by its Job " + name + " and has not finished, which may be meant"
	case cluster.Finished(pod):
		l.Class, l.Reason = FinishedPod, "it has finished, and its Job "+name+" has gone"
	default:
		// Nothing shows when the Job went.
		l.Class, l.Since = UnfinishedPod, time.Time{}
		l.Reason = "its Job " + name + " has gone, as when a CronJob replaces a run; it is deleted gracefully"
	}
	f.add(l)
}

// belongsTo says whether a pod is a Job's own, or an orphan that the Job will adopt because its selector matches.
func belongsTo(pod *corev1.Pod, job *batchv1.Job) bool {
	if owner := cluster.Job.Controller(pod); owner != nil {
		return cluster.SameUID(job.UID, owner.UID)
	}
	return cluster.Selects(job.Spec.Selector, pod.Labels)
}

// finishedAt is the last sign of life, since a pod has no field for its end.
func finishedAt(pod *corev1.Pod) time.Time {
	var last time.Time
	for _, container := range cluster.Containers(pod) {
		if ended := container.State.Terminated; ended != nil {
			last = latest(last, ended.FinishedAt.Time)
		}
	}
	if last.Unix() <= 0 {
		for _, condition := range pod.Status.Conditions {
			last = latest(last, condition.LastTransitionTime.Time)
		}
	}
	return latest(last, pod.CreationTimestamp.Time)
}
