package doctor

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
)

type controlPlane = *v1alpha1.ControlPlane

// planeCommand is a garboard command for a hosted plane, in backquotes.
func planeCommand(verb string, plane controlPlane) string {
	return "`" + plaintext.Command("garboard", verb, plane.Name, "--hosted", "-n", plane.Namespace) + "`"
}

func conditionOf(plane controlPlane, name string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(plane.Status.Conditions, name), metav1.Condition{})
}

func sleeps(plane controlPlane) bool {
	return conditionOf(plane, v1alpha1.Available).Reason == string(plan.Sleeping)
}

func (e *exam) podsOfPlane(plane controlPlane) []*corev1.Pod {
	return where(e.Pods.In(plane.Namespace), func(pod *corev1.Pod) bool {
		return !cluster.Finished(pod) && e.of[pod].ref == cluster.ControlPlane.Ref(plane)
	})
}

// operatorStopped returns the evidence that no operator acts, and where the operator is. Both are empty if one acts.
func (e *exam) operatorStopped() (evidence string, subject ref) {
	for _, d := range e.Deployments.All() {
		if cluster.IsOperator(d.Spec.Template.Labels) && d.Status.ReadyReplicas == 0 {
			pods := cmp.Or(e.byRef[cluster.Deployment.Ref(d)], &workload{}).pods
			if len(pods) == 0 || !every(pods, e.starting) {
				return "it has no ready pod", cluster.Deployment.Ref(d)
			}
			return "", ref{}
		}
	}
	for _, plane := range e.ControlPlanes.All() {
		namespace := ptr.Deref(plane.Status.Operator, v1alpha1.OperatorStatus{}).LeaseNamespace
		subject = cluster.Deployment.Named(namespace, cluster.OperatorName)
		switch lease := e.Leases.Get(namespace, cluster.OperatorName); {
		case len(plane.Status.Conditions) == 0 && e.age(plane.CreationTimestamp) > passing:
			return "no operator has ever written its status", cluster.ControlPlane.Ref(plane)
		case namespace == "":
		case lease != nil && e.lapsed(lease):
			return "its Lease was last renewed at " + renewed(lease).UTC().Format(time.RFC3339), subject
		case e.Leases.Absent(namespace, cluster.OperatorName):
			return "its Lease is gone", subject
		}
	}
	return "", ref{}
}

func (e *exam) operatorDown() {
	evidence, subject := e.operatorStopped()
	if evidence == "" {
		return
	}
	pods := cmp.Or(e.byRef[subject], &workload{}).pods
	f := cmp.Or(e.sharedCause(pods), e.findingAbout(subject))
	if f == nil {
		f = e.report(Warning, subject, "Garboard's operator is not running, so nothing is repaired or backed up",
			"Start it again: `garboard install` installs it, and scales it up.")
	}
	if unready := e.unexplained(pods); len(unready) > 0 {
		f.Remedy = "Fix its pod: " + e.inspectCommand(unready[0]) + "."
		e.citeTrouble(f, unready)
		e.explain(f, unready...)
	}
	e.cite(f, subject, evidence)
	f.affects(subject)
	for _, plane := range e.ControlPlanes.All() {
		f.affects(cluster.ControlPlane.Ref(plane))
		f.atLeast(Critical)
	}
	e.operatorFinding = f
}

// whyNotServing is empty for a plane that serves. Its status may be old, so its pods have the last word.
func (e *exam) whyNotServing(plane controlPlane, pods []*corev1.Pod) string {
	available := conditionOf(plane, v1alpha1.Available)
	ready := func(part string) bool {
		return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
			return pod.Labels[partLabel] == part && cluster.Ready(pod)
		})
	}
	switch {
	case available.Status == metav1.ConditionFalse:
		return cmp.Or(available.Message, available.Reason)
	case available.Status == "" || !e.Pods.Full(plane.Namespace):
	case !ready(string(plan.Etcd)):
		return "no etcd member has a ready pod"
	case !ready(string(plan.APIServer)):
		return "no API server has a ready pod"
	}
	return ""
}

func (e *exam) planeUnhealthy() {
	for _, plane := range e.ControlPlanes.All() {
		if plane.DeletionTimestamp != nil || sleeps(plane) {
			continue
		}
		pods, degraded := e.podsOfPlane(plane), conditionOf(plane, v1alpha1.Degraded)
		name, down := "The control plane "+cluster.Key(plane), e.whyNotServing(plane, pods)
		isNew := conditionOf(plane, v1alpha1.Progressing).Reason == string(plan.Starting) &&
			degraded.Status != metav1.ConditionTrue && e.age(plane.CreationTimestamp) < slow
		switch {
		case down != "" && isNew:
			e.reportPlane(Info, plane, pods, name+" is starting")
		case down != "":
			e.reportPlane(Critical, plane, pods, name+" is down: "+plaintext.Clip(down, 200))
		case degraded.Status == metav1.ConditionTrue && degraded.Reason != string(plan.BackupFailed):
			e.reportPlane(Warning, plane, pods, name+" is degraded: "+plaintext.Clip(degraded.Message, 200))
		}
	}
}

func (e *exam) reportPlane(severity Severity, plane controlPlane, pods []*corev1.Pod, summary string) {
	subject := cluster.ControlPlane.Ref(plane)
	unready := where(pods, func(pod *corev1.Pod) bool { return !cluster.Ready(pod) })
	f := e.sharedCause(unready)
	if f == nil {
		f = e.report(severity, subject, summary, "See its state in "+planeCommand("status", plane)+
			", and its steps in "+planeCommand("logs", plane)+
			". The manual's page on failure modes says what each reason needs.")
		if e.operatorFinding != nil {
			f.Remedy = "Start Garboard's operator first, which repairs the plane."
		}
	} else {
		f.atLeast(severity)
		f.then(summary)
	}
	for _, name := range []string{v1alpha1.Available, v1alpha1.Progressing, v1alpha1.Degraded} {
		if condition := conditionOf(plane, name); condition.Message != "" &&
			(condition.Type == v1alpha1.Available) != (condition.Status == metav1.ConditionTrue) {
			e.cite(f, subject,
				condition.Type+" is "+string(condition.Status)+", "+condition.Reason+": "+condition.Message)
		}
	}
	if len(f.Evidence) == 0 {
		e.cite(f, subject, "its status does not show this yet")
	}
	f.affects(subject)
	e.citeTrouble(f, e.unexplained(unready))
	e.explain(f, unready...)
}

func (e *exam) backupLate() {
	for _, plane := range e.ControlPlanes.All() {
		subject, degraded := cluster.ControlPlane.Ref(plane), conditionOf(plane, v1alpha1.Degraded)
		failed := degraded.Status == metav1.ConditionTrue && degraded.Reason == string(plan.BackupFailed)
		missed, late := e.missedBackup(plane)
		if !failed && !late {
			continue
		}
		f := e.operatorFinding
		if own := e.findingOf(subject); own != nil && own.Severity == Critical {
			f = own
		}
		if f == nil {
			summary := "The control plane " + cluster.Key(plane) + " has missed its backup"
			if failed {
				summary += ": " + plaintext.Cause(degraded.Message)
			}
			f = e.report(Warning, subject, summary, "Fix the place or the credentials in spec.backup; "+
				planeCommand("logs", plane)+" shows each attempt. Take one now with "+planeCommand("backup", plane)+".")
		}
		if failed {
			e.cite(f, subject, degraded.Message)
		}
		if late {
			e.cite(f, subject, "a backup was due at "+missed.UTC().Format(time.RFC3339))
		}
	}
}

// missedBackup returns when the next scheduled backup was due, and whether that is too long ago. A backup gets
// until the one after it is due, and at most an hour.
func (e *exam) missedBackup(plane controlPlane) (due time.Time, late bool) {
	schedule, err := spec.ParseSchedule(plane.Spec.Backup.Schedule)
	if err != nil || plane.DeletionTimestamp != nil || sleeps(plane) {
		return time.Time{}, false
	}
	last := plane.CreationTimestamp
	if plane.Status.LastBackup != nil {
		last = plane.Status.LastBackup.Time
	}
	due = schedule.Next(last.UTC())
	return due, e.Now.Sub(due) > min(max(schedule.Next(due).Sub(due), passing), time.Hour)
}
