package leftover

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

func (f *Findings) findJobs(s *cluster.Snapshot, filter Filter) {
	for _, kind := range []*cluster.Kind{cluster.Pod, cluster.Job, cluster.CronJob} {
		f.lacks(s, v1alpha1.Jobs, kind, filter.Namespaces...)
	}
	podsOf := map[types.UID][]*corev1.Pod{}
	for _, pod := range s.Pods.All() {
		if owner := cluster.Job.Controller(pod); owner != nil {
			podsOf[owner.UID] = append(podsOf[owner.UID], pod)
		}
		if filter.picks(pod) && s.Jobs.Full(pod.Namespace) && !cluster.Mirror(pod) {
			f.judgePod(s, pod)
		}
	}
	history := pastHistory(s)
	for _, job := range s.Jobs.All() {
		l, over := history[job.UID]
		if ttl, expired := pastTTL(job, s.Now); expired && (!over || ttl.Since.Before(l.Since)) {
			l, over = ttl, true
		}
		if !over || !filter.picks(job) || cronJobKeeps(s, job) {
			continue
		}
		// A Job's pods go with it, so all that could keep one must be known.
		pods := podsOf[job.UID]
		if !s.Pods.Full(job.Namespace) || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return Kept(pod) }) {
			continue
		}
		l.Object, l.Target = cluster.Job.Ref(job), job
		if len(pods) > 0 {
			l.Reason += "; it goes with its " + plaintext.Count(len(pods), "pod")
		}
		switch {
		case job.DeletionTimestamp == nil:
		case slices.Contains(job.Finalizers, metav1.FinalizerDeleteDependents):
			// Deleting it again, in the background, lets it go.
			l.Cause = collector
		default:
			l.Class, l.Reason = JobHeld, fmt.Sprintf("it is deleted, and held by the finalizers %v", job.Finalizers)
		}
		f.add(l)
	}
}

func cronJobKeeps(s *cluster.Snapshot, job *batchv1.Job) bool {
	owner := cluster.CronJob.Controller(job)
	if owner == nil {
		return false
	}
	cron := s.CronJobs.Get(job.Namespace, owner.Name)
	return !s.CronJobs.Full(job.Namespace) || cron != nil && Kept(cron)
}

// ending is the condition that makes a Job finished. Its counters, and the conditions that come before, do not.
func ending(job *batchv1.Job) (batchv1.JobCondition, bool) {
	for _, condition := range job.Status.Conditions {
		final := condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed
		if final && condition.Status == corev1.ConditionTrue {
			return condition, true
		}
	}
	return batchv1.JobCondition{}, false
}

func pastTTL(job *batchv1.Job, now time.Time) (Leftover, bool) {
	end, finished := ending(job)
	if !finished || job.Spec.TTLSecondsAfterFinished == nil || end.LastTransitionTime.IsZero() {
		return Leftover{}, false
	}
	ttl := time.Duration(*job.Spec.TTLSecondsAfterFinished) * time.Second
	expiry := end.LastTransitionTime.Add(ttl)
	reason := fmt.Sprintf("it finished more than its TTL of %s ago", ttl)
	return Leftover{Class: JobPastTTL, Since: expiry, Reason: reason}, !expiry.After(now)
}

// pastHistory works the limits out as the CronJob controller does.
func pastHistory(s *cluster.Snapshot) map[types.UID]Leftover {
	type series struct {
		cron    *batchv1.CronJob
		outcome batchv1.JobConditionType
	}
	runs := map[series][]*batchv1.Job{}
	for _, job := range s.Jobs.All() {
		owner := cluster.CronJob.Controller(job)
		if end, finished := ending(job); finished && owner != nil && s.Jobs.Full(job.Namespace) {
			if cron := s.CronJobs.Get(job.Namespace, owner.Name); cron != nil && cron.UID == owner.UID {
				runs[series{cron, end.Type}] = append(runs[series{cron, end.Type}], job)
			}
		}
	}
	over := map[types.UID]Leftover{}
	for key, jobs := range runs {
		field, limit := "successfulJobsHistoryLimit", int(ptr.Deref(key.cron.Spec.SuccessfulJobsHistoryLimit, 3))
		if key.outcome == batchv1.JobFailed {
			field, limit = "failedJobsHistoryLimit", int(ptr.Deref(key.cron.Spec.FailedJobsHistoryLimit, 1))
		}
		slices.SortFunc(jobs, oldestFirst)
		for at := 0; limit >= 0 && at+limit < len(jobs); at++ {
			own, _ := ending(jobs[at])
			ousting, _ := ending(jobs[at+limit])
			over[jobs[at].UID] = Leftover{
				Class: JobPastHistory, Since: latest(own.LastTransitionTime.Time, ousting.LastTransitionTime.Time),
				Reason: fmt.Sprintf("the CronJob %s has %s %d", key.cron.Name, field, limit),
			}
		}
	}
	return over
}

func oldestFirst(a, b *batchv1.Job) int {
	start := func(job *batchv1.Job) int64 {
		if job.Status.StartTime == nil {
			return math.MaxInt64
		}
		return job.Status.StartTime.Unix()
	}
	return cmp.Or(cmp.Compare(start(a), start(b)), cmp.Compare(a.Name, b.Name))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
