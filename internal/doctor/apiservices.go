package doctor

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// unavailableAPIs are the aggregated APIs that the API server cannot reach.
func (e *exam) unavailableAPIs() []*cluster.APIService {
	return where(e.APIServices.All(), func(api *cluster.APIService) bool {
		return api.Spec.Service != nil &&
			api.Status.Conditions.Find("Available").Status == string(metav1.ConditionFalse)
	})
}

func serviceOf(api *cluster.APIService) ref {
	return cluster.Service.Named(api.Spec.Service.Namespace, api.Spec.Service.Name)
}

func (e *exam) apiServiceDown() {
	unexplained := where(e.unavailableAPIs(), func(api *cluster.APIService) bool {
		return !e.isTunnelSymptom(api.Status.Conditions.Find("Available").Message)
	})
	for _, apis := range groupBy(unexplained, serviceOf) {
		first, service := apis[0], serviceOf(apis[0])
		s := e.serverBehind(service.Namespace, service.Name)
		f := e.causeOfServer(s)
		if f == nil {
			f = e.reportAPI(first, s)
		} else {
			f.then("the API " + first.Spec.Group + " is unavailable")
		}
		for _, api := range apis {
			available := api.Status.Conditions.Find("Available")
			e.cite(f, cluster.AggregatedAPI.Ref(api), available.Reason+": "+available.Message)
			f.affects(cluster.AggregatedAPI.Ref(api))
			e.claimDiscoveryFailures(f, api)
		}
		e.takeServer(f, s)
	}
}

func (e *exam) reportAPI(api *cluster.APIService, s server) *Finding {
	available := api.Status.Conditions.Find("Available")
	remove := kubectl("", "delete", "apiservice", api.Name)
	why, remedy := s.out, s.remedy+" If its product was uninstalled, delete the APIService: "+remove+"."
	switch {
	case s.missing || available.Reason == "ServiceNotFound":
		why = "its " + s.service.String() + " does not exist"
		remedy = "Delete the APIService with " + remove + ", or install its server again."
	case s.out != "":
	case tlsFailure.MatchString(available.Message):
		why = plaintext.Clip(tlsFailure.FindString(available.Message), 160)
		remedy = "Renew its server's certificate, and put the CA into the APIService's caBundle."
	case available.Reason == "FailedDiscoveryCheck" && noConnection.MatchString(available.Message):
		why = "calls to its server time out"
		remedy = "Let the API servers reach its pods: check the firewall, NetworkPolicies and the pod network."
	default:
		why, remedy = plaintext.Cause(available.Message), "Fix the server behind "+s.service.String()+"."+remedy
	}
	summary := "The API " + api.Spec.Group + "/" + api.Spec.Version + " is unavailable: " + why
	f := e.report(Warning, cluster.AggregatedAPI.Ref(api), summary, remedy)
	justRestarted := s.serves && e.age(available.LastTransitionTime) < passing
	if e.onlyStarting(s) || justRestarted {
		f.Severity, f.Remedy = Info, "Wait: its server is starting."
	}
	return f
}

// claimDiscoveryFailures takes those who need to list all APIs, as the deletion of a namespace does.
func (e *exam) claimDiscoveryFailures(f *Finding, api *cluster.APIService) {
	groupVersion := api.Spec.Group + "/" + api.Spec.Version
	stuck := where(e.complaints(), func(c complaint) bool { return strings.Contains(c.text, groupVersion) })
	namespaces := where(e.claim(f, e.unclaimed(stuck)), cluster.Namespace.Is)
	if len(namespaces) == 0 || f.Severity == Info {
		return
	}
	const leaveFinalizers = " The namespaces then finish by themselves. Do not remove their finalizers."
	if !strings.Contains(f.Remedy, leaveFinalizers) {
		f.Remedy += leaveFinalizers
	}
}
