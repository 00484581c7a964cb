package doctor

import (
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/reap/leftover"
)

// A CronJob names each Job after itself and the minute of its run.
var cronRun = regexp.MustCompile(`^(.+)-\d{8,10}$`)

func jobOf(l leftover.Leftover) string {
	if pod, isPod := l.Target.(*corev1.Pod); isPod {
		name, _ := leftover.JobName(pod)
		return name
	}
	return l.Object.Name
}

// maker is the CronJob behind a leftover, or else its namespace.
func maker(l leftover.Leftover) ref {
	if run := cronRun.FindStringSubmatch(jobOf(l)); run != nil {
		return cluster.CronJob.Named(l.Object.Namespace, run[1])
	}
	return cluster.Namespace.Named("", l.Object.Namespace)
}

func (e *exam) jobPodsPilingUp() {
	var unknown []string
	for _, pod := range e.pods {
		_, ofJob := leftover.JobName(pod)
		if ofJob && !e.Jobs.Full(pod.Namespace) && !slices.Contains(unknown, pod.Namespace) {
			unknown = append(unknown, pod.Namespace)
		}
	}
	if why := e.lacks(cluster.Job); why != "" {
		e.skip(why)
	} else if len(unknown) > 0 {
		e.skip("the source lacks the Jobs of " + plaintext.Some(unknown))
	}
	left := where(e.left().Leftovers, func(l leftover.Leftover) bool { return l.Claim == nil })
	left = append(left, e.pastHistoryByPods()...)
	for _, pile := range groupBy(left, func(l leftover.Leftover) string { return l.Behind }) {
		makers := groupBy(pile, maker)
		slices.SortStableFunc(makers, func(a, b []leftover.Leftover) int { return len(b) - len(a) })
		first := makers[0][0]
		summary := are(len(pile), "object") + " left over from Jobs, which " + first.Behind + " should have deleted"
		f := e.report(Info, maker(first), summary, "Delete them with `garboard reap --apply`, and "+first.Cure+".")
		// Each CronJob can drop one Job between the reading of its pods and of the Jobs.
		if slices.ContainsFunc(makers, func(own []leftover.Leftover) bool { return len(groupBy(own, jobOf)) > 1 }) {
			f.Severity = Warning
		}
		cron := e.CronJobs.Get(f.Subject.Namespace, f.Subject.Name)
		if cron != nil && cron.Spec.SuccessfulJobsHistoryLimit != nil {
			e.cite(f, *f.Subject, fmt.Sprintf(
				"successfulJobsHistoryLimit is %d, which counts Jobs and not pods, and concurrencyPolicy is %s",
				*cron.Spec.SuccessfulJobsHistoryLimit, cron.Spec.ConcurrencyPolicy))
		}
		for at, l := range slices.Concat(makers...) {
			f.affects(maker(l), l.Object)
			if at < fewLines {
				e.cite(f, l.Object, l.Reason)
			}
			if pod, isPod := l.Target.(*corev1.Pod); isPod {
				e.explain(f, pod)
			}
		}
		e.citeCollector(f)
		f.then(count(len(pile), "leftover"))
	}
}

// pastHistoryByPods is for a source with no Jobs, which is also how kubectl lists a cluster that has none left.
// Pods of more runs than a CronJob keeps are left over, whether or not those Jobs still exist.
func (e *exam) pastHistoryByPods() (left []leftover.Leftover) {
	for _, pod := range e.pods {
		completedJob := pod.Status.Phase == corev1.PodSucceeded && cluster.Job.Controller(pod) != nil
		if completedJob && !e.Jobs.Full(pod.Namespace) && !leftover.Kept(pod) {
			left = append(left, leftover.Leftover{Object: cluster.Pod.Ref(pod), Target: pod, Cause: leftover.Cause{
				Behind: "the garbage collector or the CronJob controller",
				Cure:   "check that kube-controller-manager runs both",
			}})
		}
	}
	var over []leftover.Leftover
	for _, own := range groupBy(left, maker) {
		cron, runs := e.CronJobs.Get(own[0].Object.Namespace, maker(own[0]).Name), groupBy(own, jobOf)
		if cron == nil || maker(own[0]).Kind != cluster.CronJob.Kind {
			continue
		}
		// A failed Job, or one that is still active, can have pods that succeeded.
		history := ptr.Deref(cron.Spec.SuccessfulJobsHistoryLimit, 3) + ptr.Deref(cron.Spec.FailedJobsHistoryLimit, 1)
		kept := int(history) + len(cron.Status.Active)
		for _, l := range slices.Concat(runs[:max(len(runs)-max(kept, 0), 0)]...) {
			l.Reason = "it has finished, and its CronJob keeps no run that old"
			over = append(over, l)
		}
	}
	return over
}

func (e *exam) citeCollector(f *Finding) {
	for _, pod := range e.pods {
		if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
			return slices.Contains(c.Command, collectorOff) || slices.Contains(c.Args, collectorOff)
		}) {
			e.cite(f, cluster.Pod.Ref(pod), "it runs with "+collectorOff)
		}
	}
}

const collectorOff = "--enable-garbage-collector=false"
