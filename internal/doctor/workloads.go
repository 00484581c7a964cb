package doctor

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

func (e *exam) workloadFailing() {
	var undecided []string
	for _, w := range e.workloads {
		unready := e.unexplained(w.pods)
		if len(unready) == 0 || e.isGuard(unready[0]) {
			continue
		}
		if sick := where(unready, e.sick); len(sick) > 0 {
			e.reportFailing(w, sick)
		} else if cluster.Job.Controller(unready[0]) == nil {
			undecided = append(undecided, cluster.Key(unready[0]))
		}
	}
	if e.TimeRough && len(undecided) > 0 {
		e.skip("these pods are not ready, and the source does not show for how long: " + plaintext.Some(undecided))
	}
	refusals := where(e.unclaimed(e.complaints()), func(c complaint) bool { return c.refusal && c.repeated })
	for _, alike := range groupBy(refusals, e.refuser) {
		e.reportRefused(alike)
	}
}

// refuser is the webhook or policy that has denied a workload's pods, or else the workload itself.
func (e *exam) refuser(c complaint) ref {
	if admitter, found := cluster.AdmitterIn(c.text); found && !admitter.Down {
		return e.Find(admitter).Configuration
	}
	return c.victim
}

// reportRefused is for the workloads whose pods the API server refuses, for a reason that no other check knows.
func (e *exam) reportRefused(refusals []complaint) {
	first := refusals[0]
	summary := first.victim.String() + " cannot create its pods: " + plaintext.Cause(first.text)
	f := e.report(Warning, first.victim, summary, "Change the pod template to meet that rule, or change the rule.")
	if others := groupBy(refusals, func(c complaint) ref { return c.victim }); len(others) > 1 {
		// One rule that stops many workloads is more likely at fault than they are.
		f.Subject = new(e.refuser(first))
		f.Summary = fmt.Sprintf("%s denies the pods of %s: %s",
			f.Subject, count(len(others), "workload"), plaintext.Cause(first.text))
	}
	f.atLeast(e.severityFor(e.claim(f, refusals)))
}

func (e *exam) reportFailing(w *workload, sick []*corev1.Pod) {
	first, trouble := sick[0], e.trouble(sick[0])
	summary := fmt.Sprintf("%s has %d of %d pods failing: %s", w.ref, len(sick), len(staying(w.pods)), trouble)
	f := e.report(Warning, w.ref, summary, e.remedyFor(first))
	older := where(w.pods, func(pod *corev1.Pod) bool { return cluster.Ready(pod) && revision(pod) != revision(first) })
	switch {
	case len(older) > 0 && older[0].CreationTimestamp.Before(&first.CreationTimestamp) && len(older) == w.ready():
		f.Summary = fmt.Sprintf("The rollout of %s is failing, while the old pods still serve: %s", w.ref, trouble)
		undo := kubectl(w.ref.Namespace, "rollout", "undo", cluster.Resource(w.ref)+"/"+w.ref.Name)
		f.Remedy += " To go back: " + undo + "."
		e.cite(f, cluster.Pod.Ref(older[0]), "it is of the revision before, and ready")
	case e.isDown(w):
		f.Severity, f.Summary = Critical, fmt.Sprintf("%s is down: %s", w.ref, trouble)
	case cluster.Pod.Is(w.ref):
		f.Summary = fmt.Sprintf("%s is failing: %s", w.ref, trouble)
	}
	e.citeTrouble(f, sick)
	e.explain(f, e.unexplained(w.pods)...)
}

func (e *exam) remedyFor(pod *corev1.Pod) string {
	switch containers := cluster.Containers(pod); {
	case slices.ContainsFunc(containers, cluster.CannotPull):
		return "Correct the image's name or tag, or give the node access to the registry and the pod its pull secret."
	case slices.ContainsFunc(containers, killedForMemory):
		return "Raise the container's memory limit, or find out why it uses more: " + e.inspectCommand(pod) + "."
	}
	return "See " + e.inspectCommand(pod) + "."
}

func killedForMemory(container corev1.ContainerStatus) bool {
	last := container.LastTerminationState.Terminated
	return !container.Ready && last != nil && last.Reason == "OOMKilled"
}

func revision(pod *corev1.Pod) string {
	return pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] + pod.Labels[appsv1.ControllerRevisionHashLabelKey]
}
