package doctor

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
)

// server is what stands behind the Service of a webhook or an aggregated API.
type server struct {
	service ref
	// out says why nothing serves, and remedy what to do. Both are empty if something serves, or too little is known.
	out, remedy string
	// missing means that the Service does not exist, and serves that it has a ready pod.
	missing, serves bool
	pods            []*corev1.Pod
	workloads       []scaled
}

// scaled is a Deployment or a StatefulSet, with the number of pods that it asks for.
type scaled struct {
	ref
	replicas int32
}

// workloadsBehind lists the workloads whose pods a Service selects.
func (e *exam) workloadsBehind(service *corev1.Service) (found []scaled) {
	if len(service.Spec.Selector) == 0 {
		return nil
	}
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for _, set := range e.StatefulSets.In(service.Namespace) {
		if selector.Matches(labels.Set(set.Spec.Template.Labels)) {
			found = append(found, scaled{cluster.StatefulSet.Ref(set), ptr.Deref(set.Spec.Replicas, 1)})
		}
	}
	for _, d := range e.Deployments.In(service.Namespace) {
		if selector.Matches(labels.Set(d.Spec.Template.Labels)) {
			found = append(found, scaled{cluster.Deployment.Ref(d), ptr.Deref(d.Spec.Replicas, 1)})
		}
	}
	return found
}

// podsBehind lists the unfinished pods that a Service selects.
func (e *exam) podsBehind(service *corev1.Service) []*corev1.Pod {
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	return where(e.Pods.In(service.Namespace), func(pod *corev1.Pod) bool {
		return len(service.Spec.Selector) > 0 && !cluster.Finished(pod) && selector.Matches(labels.Set(pod.Labels))
	})
}

func (e *exam) serverBehind(namespace, name string) server {
	s, service := server{service: cluster.Service.Named(namespace, name)}, e.Services.Get(namespace, name)
	if e.Services.Absent(namespace, name) {
		s.missing, s.out = true, "its "+s.service.String()+" does not exist"
		return s
	}
	if service != nil {
		s.pods, s.workloads = e.podsBehind(service), e.workloadsBehind(service)
	}
	endpoints, _ := e.Endpoints(namespace, name)
	s.serves = slices.ContainsFunc(s.pods, cluster.Ready) || slices.ContainsFunc(endpoints, cluster.EndpointReady)
	knownOut := e.HasSlices(namespace, name) || service != nil && e.outageOf(service) != nil
	switch {
	case s.serves || !knownOut:
	case len(s.pods) > 0:
		s.out = "its pod " + s.pods[0].Name + " is not ready: " + e.trouble(s.pods[0])
		s.remedy = "Fix that pod: " + e.inspectCommand(s.pods[0]) + "."
	case len(s.workloads) > 0 && s.workloads[0].replicas == 0:
		w := s.workloads[0]
		s.out = w.String() + " is scaled to 0"
		s.remedy = "Scale it up: " + kubectl(namespace, "scale", cluster.Resource(w.ref), w.Name, "--replicas=1") + "."
	case len(s.workloads) > 0:
		s.out = s.workloads[0].String() + " has no pod"
		s.remedy = "Find out why it creates none: " + cluster.Describe(s.workloads[0].ref) + "."
	default:
		s.out = "no pod is behind its " + s.service.String()
		s.remedy = "Start the pods of that Service again, or correct its selector."
	}
	return s
}

// readyOnlyAfter says whether a server has ready pods, and all of them became ready after a time that is known.
func (s server) readyOnlyAfter(at time.Time) bool {
	ready := where(s.pods, cluster.Ready)
	return !at.IsZero() && len(ready) > 0 && every(ready, func(pod *corev1.Pod) bool {
		return cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime.After(at)
	})
}

// causeOfServer is the finding that explains why a server has no ready pod, or nil.
func (e *exam) causeOfServer(s server) *Finding {
	switch {
	case s.out == "":
	case len(s.pods) > 0:
		return e.sharedCause(s.pods)
	case len(s.workloads) > 0:
		return e.findingAbout(s.workloads[0].ref)
	}
	return nil
}

// onlyStarting says whether a server is out for no other reason than that its pods are new.
func (e *exam) onlyStarting(s server) bool {
	return s.out != "" && len(s.pods) > 0 && every(s.pods, e.starting)
}

// takeServer adds a server that is out to a finding.
func (e *exam) takeServer(f *Finding, s server) {
	if s.out == "" {
		return
	}
	e.servers[s.service] = f
	if !s.missing {
		f.affects(s.service)
	}
	for _, w := range s.workloads {
		f.affects(w.ref)
	}
	unexplained := e.unexplained(s.pods)
	e.citeTrouble(f, unexplained)
	e.explainWorkloads(f, unexplained...)
}
