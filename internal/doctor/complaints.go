package doctor

import (
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
)

// complaint is an error that Kubernetes or a program has recorded, and that still holds. Many causes, such as a
// webhook's timeout, show nowhere else than in the text of their victims' conditions, events and logs.
type complaint struct {
	// victim is who got the error. It is the Deployment for one of its ReplicaSets.
	victim ref
	// pod is set if the victim is one.
	pod  *corev1.Pod
	text string
	// at is when it last happened. It is zero if that is not known.
	at time.Time
	// refusal means that a controller cannot create its pods, and repeated that it has tried more than once.
	refusal, repeated bool
}

// complaints lists them all, those from conditions first.
func (e *exam) complaints() []complaint {
	if e.recorded == nil {
		e.recorded = new(slices.Concat(e.conditionComplaints(), e.eventComplaints(), e.podComplaints()))
	}
	return *e.recorded
}

// complaintsOf lists those whose text matches a pattern.
func (e *exam) complaintsOf(pattern *regexp.Regexp) []complaint {
	return where(e.complaints(), func(c complaint) bool { return pattern.MatchString(c.text) })
}

func (e *exam) conditionComplaints() (all []complaint) {
	for _, d := range e.Deployments.All() {
		for _, condition := range d.Status.Conditions {
			if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
				all = append(all, refusalOf(cluster.Deployment.Ref(d), condition.Message, true))
			}
		}
	}
	for _, set := range e.ReplicaSets.All() {
		for _, condition := range set.Status.Conditions {
			if condition.Type == appsv1.ReplicaSetReplicaFailure && condition.Status == corev1.ConditionTrue {
				all = append(all, refusalOf(e.deploymentOf(cluster.ReplicaSet.Ref(set)), condition.Message, true))
			}
		}
	}
	for _, namespace := range e.Namespaces.All() {
		for _, condition := range namespace.Status.Conditions {
			if condition.Status == corev1.ConditionTrue {
				all = append(all, complaint{victim: cluster.Namespace.Ref(namespace), text: condition.Message})
			}
		}
	}
	return all
}

func refusalOf(workload ref, text string, repeated bool) complaint {
	return complaint{victim: workload, text: text, refusal: true, repeated: repeated}
}

// eventComplaints are recent. A controller that backs off tries again within 17 minutes.
func (e *exam) eventComplaints() (all []complaint) {
	for _, event := range e.Events.All() {
		if event.Type == corev1.EventTypeNormal || e.Now.Sub(cluster.EventTime(event)) > maintenance {
			continue
		}
		if c, holds := e.complaintIn(event); holds {
			c.at = cluster.EventTime(event)
			all = append(all, c)
		}
	}
	return all
}

// complaintIn reads an event, and says whether its victim still suffers.
func (e *exam) complaintIn(event *corev1.Event) (complaint, bool) {
	about := event.InvolvedObject
	victim := ref{Group: about.GroupVersionKind().Group, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name}
	switch {
	case about.Kind == cluster.Pod.Kind:
		pod := e.Pods.Get(about.Namespace, about.Name)
		suffers := pod != nil && cluster.SameUID(pod.UID, about.UID) && !cluster.Ready(pod) && !cluster.Finished(pod)
		return complaint{victim: cluster.Pod.Named(about.Namespace, about.Name), pod: pod, text: event.Message}, suffers
	case event.Reason == "FailedCreate":
		workload := withGroup(victim)
		return refusalOf(e.deploymentOf(workload), event.Message, event.Count > 1), e.lacksPods(workload)
	}
	return complaint{victim: victim, text: event.Message}, true
}

// withGroup completes a reference to a workload. Some events leave out the API version.
func withGroup(object ref) ref {
	for _, kind := range kinds(cluster.ReplicaSet, cluster.StatefulSet, cluster.DaemonSet, cluster.Job) {
		if object.Kind == kind.Kind && !cluster.Custom(object) {
			return kind.Named(object.Namespace, object.Name)
		}
	}
	return object
}

// deploymentOf returns the Deployment of a ReplicaSet, if it has one, and any other object as it is.
func (e *exam) deploymentOf(object ref) ref {
	if !cluster.ReplicaSet.Is(object) {
		return object
	}
	if set := e.ReplicaSets.Get(object.Namespace, object.Name); set != nil && cluster.Owner(set) != nil {
		return cluster.OwnerRef(set.Namespace, cluster.Owner(set))
	}
	name := object.Name[:max(strings.LastIndex(object.Name, "-"), 0)]
	if d := e.Deployments.Get(object.Namespace, name); d != nil {
		return cluster.Deployment.Ref(d)
	}
	return object
}

// lacksPods says whether a workload has fewer pods than it wants. One that the source does not show may have.
func (e *exam) lacksPods(workload ref) bool {
	namespace, name := workload.Namespace, workload.Name
	if set := e.ReplicaSets.Get(namespace, name); set != nil && cluster.ReplicaSet.Is(workload) {
		return set.Status.Replicas < ptr.Deref(set.Spec.Replicas, 1)
	}
	if set := e.StatefulSets.Get(namespace, name); set != nil && cluster.StatefulSet.Is(workload) {
		return set.Status.Replicas < ptr.Deref(set.Spec.Replicas, 1)
	}
	if set := e.DaemonSets.Get(namespace, name); set != nil && cluster.DaemonSet.Is(workload) {
		return set.Status.CurrentNumberScheduled < set.Status.DesiredNumberScheduled
	}
	if job := e.Jobs.Get(namespace, name); job != nil && cluster.Job.Is(workload) {
		return job.Status.Active == 0 && len(job.Status.Conditions) == 0
	}
	if owner := e.deploymentOf(workload); cluster.Deployment.Is(owner) {
		d := e.Deployments.Get(namespace, owner.Name)
		return d != nil && d.Status.UpdatedReplicas < ptr.Deref(d.Spec.Replicas, 1)
	}
	kind := cluster.KindOf(workload.Group+"/v1", workload.Kind)
	return kind == nil || !e.Coverage(kind).Full(namespace)
}

// hasNoReadyPod is false for a workload that the source does not show.
func (e *exam) hasNoReadyPod(workload ref) bool {
	namespace, name := workload.Namespace, workload.Name
	if d := e.Deployments.Get(namespace, name); d != nil && cluster.Deployment.Is(workload) {
		return d.Status.ReadyReplicas == 0
	}
	if set := e.StatefulSets.Get(namespace, name); set != nil && cluster.StatefulSet.Is(workload) {
		return set.Status.ReadyReplicas == 0
	}
	set := e.DaemonSets.Get(namespace, name)
	return set != nil && cluster.DaemonSet.Is(workload) && set.Status.NumberReady == 0
}

func (e *exam) podComplaints() (all []complaint) {
	for _, pod := range e.pods {
		if cluster.Finished(pod) || cluster.Ready(pod) && cluster.Component(pod) == "" {
			continue
		}
		say := func(text string, at time.Time) {
			all = append(all, complaint{victim: cluster.Pod.Ref(pod), pod: pod, text: text, at: at})
		}
		for _, container := range cluster.Containers(pod) {
			if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
				say(waiting.Message, time.Time{})
			}
		}
		for _, line := range e.logLines(pod) {
			at := e.loggedAt(line.Text)
			if recent := at.IsZero() || e.Now.Sub(at) < slow; recent || !cluster.Ready(pod) {
				say(line.Text, at)
			}
		}
	}
	return all
}

// chainWidth is the most victims that one step of a chain shows.
const chainWidth = 100

// claim makes the victims of some complaints the symptoms of a finding, and quotes the first few. It returns the
// victims that suffer, of which a pod is given by its workload.
func (e *exam) claim(f *Finding, complaints []complaint) (suffering []ref) {
	seen := map[ref]bool{}
	for at, own := range groupBy(complaints, func(c complaint) ref { return c.victim }) {
		c := own[0]
		if at < fewLines {
			e.cite(f, c.victim, c.text)
		}
		victim := c.victim
		switch {
		case c.pod != nil && cluster.Ready(c.pod):
			continue
		case c.pod != nil:
			victim = e.of[c.pod].ref
			e.explainWorkloads(f, c.pod)
		}
		f.affects(victim)
		if !seen[victim] {
			seen[victim], suffering = true, append(suffering, victim)
		}
	}
	for _, victim := range suffering[:min(len(suffering), chainWidth)] {
		f.leadsTo(1, victim.String())
	}
	return suffering
}

// unclaimed leaves out the complaints of victims that a finding has already.
func (e *exam) unclaimed(complaints []complaint) []complaint {
	return where(complaints, func(c complaint) bool {
		if c.pod != nil {
			return e.explained[c.pod] == nil
		}
		return e.findingAbout(c.victim) == nil
	})
}

// severityFor is Critical if one of some workloads is down.
func (e *exam) severityFor(victims []ref) Severity {
	down := func(victim ref) bool {
		w := e.byRef[victim]
		return e.hasNoReadyPod(victim) || w != nil && e.isDown(w)
	}
	if slices.ContainsFunc(victims, down) {
		return Critical
	}
	return Warning
}
