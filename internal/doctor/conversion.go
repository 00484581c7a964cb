package doctor

import (
	"cmp"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// failedConversion is the API server's error, with the API group.
var failedConversion = regexp.MustCompile(`conversion webhook for ([-\w.]+)/\w+, Kind=\w+ failed`)

// conversionDown reports conversion webhooks that have no server. The API server then cannot list their kinds, which
// stops the garbage collector and the deletion of namespaces.
func (e *exam) conversionDown() {
	converted := where(e.Definitions.All(), func(d *cluster.CustomResourceDefinition) bool {
		return d.Converter() != cluster.ServiceReference{}
	})
	for _, definitions := range groupBy(converted, (*cluster.CustomResourceDefinition).Converter) {
		service := definitions[0].Converter()
		if s := e.serverBehind(service.Namespace, service.Name); s.out != "" && !e.onlyStarting(s) {
			e.reportConversion(definitions, s)
		}
	}
}

func (e *exam) reportConversion(definitions []*cluster.CustomResourceDefinition, s server) {
	first := cluster.Definition.Ref(definitions[0])
	// A product often has admission webhooks behind the same Service.
	f := cmp.Or(e.servers[s.service], e.causeOfServer(s))
	if f == nil {
		f = e.report(Warning, first, "The conversion webhook of "+first.Name+" cannot be called: "+s.out, s.remedy)
		if s.missing {
			f.Remedy = "Install its product again. If its objects are not wanted, " +
				"set spec.conversion.strategy to None with " + kubectl("", "edit", "crd", first.Name) +
				", and then delete the CustomResourceDefinition."
		}
	}
	for _, definition := range definitions {
		e.cite(f, cluster.Definition.Ref(definition), "a webhook converts its versions, and "+s.out)
		f.affects(cluster.Definition.Ref(definition))
		e.claim(f, where(e.unclaimed(e.complaintsOf(failedConversion)), func(c complaint) bool {
			return failedConversion.FindStringSubmatch(c.text)[1] == definition.Spec.Group
		}))
	}
	e.takeServer(f, s)
	if waiting := e.awaitingCollector(); len(waiting) > 0 {
		e.cite(f, waiting[0], "its deletion waits for the garbage collector, which must list every kind")
		f.affects(waiting...)
		f.then("the garbage collector is stopped")
		f.Remedy += " Deletions that wait for the garbage collector then finish. Do not remove their finalizers."
	}
}

// awaitingCollector lists the workloads whose deletion has long waited for the garbage collector.
func (e *exam) awaitingCollector() (waiting []ref) {
	take := func(kind *cluster.Kind, workload metav1.Object) {
		held := slices.Contains(workload.GetFinalizers(), metav1.FinalizerDeleteDependents) ||
			slices.Contains(workload.GetFinalizers(), metav1.FinalizerOrphanDependents)
		if deleted := workload.GetDeletionTimestamp(); held && deleted != nil && e.age(*deleted) >= slow {
			waiting = append(waiting, kind.Ref(workload))
		}
	}
	for _, d := range e.Deployments.All() {
		take(cluster.Deployment, d)
	}
	for _, set := range e.StatefulSets.All() {
		take(cluster.StatefulSet, set)
	}
	for _, job := range e.Jobs.All() {
		take(cluster.Job, job)
	}
	return waiting
}
