package doctor

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
)

func (e *exam) workloadFailing() {
	for _, w := range e.workloads {
		if sick := where(e.unexplained(w.pods), e.sick); len(sick) > 0 && !e.isGuard(sick[0]) {
			e.reportFailing(w, sick)
		}
	}
	for _, d := range e.Deployments.All() {
		for _, condition := range d.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				e.reportRefused(cluster.Deployment.Ref(d), d.Status.ReadyReplicas, condition.Message)
			}
		}
	}
	// These have no such condition.
	for _, set := range e.StatefulSets.All() {
		short := set.Status.Replicas < ptr.Deref(set.Spec.Replicas, 1)
		if refused := e.LastEvent(set, "FailedCreate"); short && refused != nil && refused.Count > 1 {
			e.reportRefused(cluster.StatefulSet.Ref(set), set.Status.ReadyReplicas, refused.Message)
		}
	}
	for _, set := range e.DaemonSets.All() {
		short := set.Status.CurrentNumberScheduled < set.Status.DesiredNumberScheduled
		if refused := e.LastEvent(set, "FailedCreate"); short && refused != nil && refused.Count > 1 {
			e.reportRefused(cluster.DaemonSet.Ref(set), set.Status.NumberReady, refused.Message)
		}
	}
}

func (e *exam) reportRefused(subject ref, ready int32, why string) {
	for _, f := range e.findings {
		if *f.Subject == subject || f.affected[subject] {
			e.cite(f, subject, why)
			return
		}
	}
	f := e.report(Warning, subject, subject.String()+" cannot make its pods",
		"Clear what refuses them: "+describeCommand(subject)+".")
	e.cite(f, subject, why)
	if ready == 0 {
		f.Severity = Critical
	}
}

func (e *exam) reportFailing(w *workload, sick []*corev1.Pod) {
	first := sick[0]
	remedy := "See " + describeCommand(cluster.Pod.Ref(first)) + "."
	if key, restarted, _ := cluster.Troubled(first); restarted {
		remedy = "See " + kubectl(first.Namespace, "logs", first.Name, "-c", key.Container, "--previous") + "."
	}
	trouble := e.trouble(first)
	summary := fmt.Sprintf("%s has %d of %d pods failing: %s", w.ref, len(sick), len(staying(w.pods)), trouble)
	f := e.report(Warning, w.ref, summary, remedy)
	older := where(w.pods, func(pod *corev1.Pod) bool { return cluster.Ready(pod) && revision(pod) != revision(first) })
	bare := w.ref.Kind == cluster.Pod.Kind && !cluster.Mirror(first)
	switch {
	case len(older) > 0 && older[0].CreationTimestamp.Before(&first.CreationTimestamp) && len(older) == w.ready():
		f.Summary = fmt.Sprintf("The rollout of %s is failing, while the old pods still serve: %s", w.ref, trouble)
		undo := kubectl(w.ref.Namespace, "rollout", "undo", strings.ToLower(w.ref.Kind)+"/"+w.ref.Name)
		f.Remedy += " To go back: " + undo + "."
		e.cite(f, cluster.Pod.Ref(older[0]), "it is of the revision before, and ready")
	case w.ready() == 0 && e.Pods.Full(w.ref.Namespace) && cluster.Job.Controller(first) == nil && !bare:
		f.Severity, f.Summary = Critical, fmt.Sprintf("%s is down: %s", w.ref, trouble)
	case w.ref.Kind == cluster.Pod.Kind:
		f.Summary = fmt.Sprintf("%s is failing: %s", w.ref, trouble)
	}
	e.citeTrouble(f, sick)
	e.explain(f, e.unexplained(w.pods)...)
}

func revision(pod *corev1.Pod) string {
	return pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] + pod.Labels[appsv1.ControllerRevisionHashLabelKey]
}
