package doctor

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/garboard/garboard/internal/cluster"
)

// outage is a Service with no ready endpoint.
type outage struct {
	service *corev1.Service
	// backends are the pods that it selects.
	backends []*corev1.Pod
	victims  []victim
	// because is the outage that its backends are victims of.
	because *outage
}

// victim is a workload whose unwell pods name a Service that is out.
type victim struct {
	*workload
	unwell []*corev1.Pod
	in     string
}

// outageOf is nil for a Service that serves, or of which too little is known.
func (e *exam) outageOf(service *corev1.Service) *outage {
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	if len(service.Spec.Selector) == 0 {
		endpoints, known := e.Endpoints(service.Namespace, service.Name)
		if !known || slices.ContainsFunc(endpoints, cluster.EndpointReady) {
			return nil
		}
		return &outage{service: service}
	}
	backends := e.podsBehind(service)
	if !e.Pods.Full(service.Namespace) || slices.ContainsFunc(backends, cluster.Ready) {
		return nil
	}
	return &outage{service: service, backends: backends}
}

// findOutages gives each troubled workload to the first Service that it names and that is out.
// A Service in its log comes before one in its arguments.
func (e *exam) findOutages() (all []*outage) {
	byAddress, outages, suffers := map[string]*corev1.Service{}, map[*corev1.Service]*outage{}, map[*workload]*outage{}
	for _, service := range e.Services.All() {
		if address := service.Spec.ClusterIP; address != "" && address != corev1.ClusterIPNone {
			byAddress[address] = service
		}
	}
	for _, w := range e.workloads {
		// A pod that has not run cannot have failed for want of a Service.
		unwell := where(e.unexplained(w.pods), func(pod *corev1.Pod) bool {
			return len(cluster.Troubled(pod)) > 0 && (e.sick(pod) || e.age(unreadySince(pod)) > passing)
		})
		if len(unwell) == 0 {
			continue
		}
		for _, r := range e.references(unwell[0], byAddress) {
			if _, seen := outages[r.service]; !seen {
				outages[r.service] = e.outageOf(r.service)
			}
			o := outages[r.service]
			if o == nil || slices.Contains(o.backends, unwell[0]) || e.leadsBack(o, w, suffers) {
				continue
			}
			o.victims = append(o.victims, victim{w, unwell, r.in})
			if len(o.victims) == 1 {
				all = append(all, o)
			}
			suffers[w] = o
			break
		}
	}
	for _, o := range all {
		o.because = e.blamed(o, suffers)
	}
	return all
}

func (e *exam) blamed(o *outage, suffers map[*workload]*outage) *outage {
	if len(o.backends) == 0 {
		return nil
	}
	return suffers[e.of[o.backends[0]]]
}

// leadsBack says whether blaming an outage for a workload would close a circle.
func (e *exam) leadsBack(o *outage, w *workload, suffers map[*workload]*outage) bool {
	for ; o != nil; o = e.blamed(o, suffers) {
		if len(o.backends) > 0 && e.of[o.backends[0]] == w {
			return true
		}
	}
	return false
}

func (e *exam) dependencyDown() {
	e.skipPartial()
	outages, roots, victims := e.findOutages(), map[ref]*Finding{}, map[*Finding]int{}
	for _, root := range where(outages, func(o *outage) bool { return o.because == nil }) {
		// Two Services in front of the same pods are one cause.
		cause := cluster.Service.Ref(root.service)
		if len(root.backends) > 0 {
			cause = e.of[root.backends[0]].ref
		} else if len(root.service.Spec.Selector) > 0 {
			cause.Name = labels.Set(root.service.Spec.Selector).String()
		}
		if roots[cause] == nil {
			roots[cause] = e.causeOfOutage(root)
		}
		f := roots[cause]
		f.affects(cluster.Service.Ref(root.service))
		victims[f] += e.blame(f, root, outages, len(f.Chain))
	}
	for f, total := range victims {
		f.Summary += "; " + are(total, "workload") + " failing behind it"
	}
}

// explanationOf is the finding about an outage's first pod, or about the workload that creates none, or nil.
func (e *exam) explanationOf(o *outage) *Finding {
	if len(o.backends) > 0 {
		return e.explained[o.backends[0]]
	}
	return e.causeOfServer(e.serverBehind(o.service.Namespace, o.service.Name))
}

// causeOfOutage is the finding that already explains a Service's pods, or else a new one.
func (e *exam) causeOfOutage(o *outage) *Finding {
	subject := cluster.Service.Ref(o.service)
	if f := e.explanationOf(o); f != nil {
		f.atLeast(Critical)
		f.affects(subject)
		f.then(subject.String() + " has no ready endpoint")
		return f
	}
	f := e.report(Critical, subject, subject.String()+" has no ready endpoint",
		"Fix this first. The workloads that depend on it should then recover by themselves.")
	switch {
	case len(o.service.Spec.Selector) == 0:
		e.cite(f, subject, "it has no selector, and nothing has given it a ready endpoint")
	case len(o.backends) == 0:
		f.Summary += ", since no pod is left behind it"
		e.cite(f, subject, "no pod matches its selector "+labels.Set(o.service.Spec.Selector).String())
		e.citeMaker(f, o.service)
	default:
		first := o.backends[0]
		f.Summary += ", since its pod " + first.Name + " is not ready: " + e.trouble(first)
		f.Remedy += " Begin with " + cluster.Describe(cluster.Pod.Ref(first)) + "."
		f.affects(e.of[first].ref)
		e.citeTrouble(f, o.backends)
		e.explain(f, o.backends...)
		if every(o.backends, e.starting) {
			f.Severity, f.Remedy = Info, "Wait: its pods are only starting."
		}
	}
	return f
}

// citeMaker names what should have created a Service's pods.
func (e *exam) citeMaker(f *Finding, service *corev1.Service) {
	for _, w := range e.workloadsBehind(service) {
		e.cite(f, w.ref, fmt.Sprintf("it would create them, and asks for %s", count(int(w.replicas), "replica")))
		f.Remedy += " Begin with " + cluster.Describe(w.ref) + "."
		f.affects(w.ref)
	}
	if owner := cluster.Owner(service); owner != nil {
		e.cite(f, cluster.Service.Ref(service), fmt.Sprintf("it belongs to %s, whose operator should create the pods",
			cluster.OwnerRef(service.Namespace, owner)))
	}
}

// blame adds an outage's victims to a finding, and those of the outages that follow from it. It counts them.
func (e *exam) blame(f *Finding, o *outage, all []*outage, step int) int {
	total := len(o.victims)
	for at, v := range o.victims {
		f.affects(v.ref)
		f.leadsTo(step, v.ref.String())
		e.explain(f, e.unexplained(v.pods)...)
		if at < fewLines {
			pod := v.unwell[0]
			evidence := fmt.Sprintf("%s, and it names %s in its %s", e.trouble(pod), o.service.Name, v.in)
			e.cite(f, cluster.Pod.Ref(pod), evidence)
		}
	}
	for _, next := range where(all, func(next *outage) bool { return next.because == o }) {
		f.affects(cluster.Service.Ref(next.service))
		total += e.blame(f, next, all, step+1)
	}
	return total
}
