package cluster

import (
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/api/v1alpha1"
)

// Webhook is an admission webhook of either kind.
type Webhook struct {
	Name          string
	Configuration v1alpha1.ObjectRef
	// Service is nil for one that is called by URL.
	Service     *admissionv1.ServiceReference
	CABundle    []byte
	FailsClosed bool
	// Conditional means that CEL decides too, which is not evaluated here.
	Conditional bool

	rules               []admissionv1.RuleWithOperations
	namespaces, objects *metav1.LabelSelector
}

// Webhooks lists those that are known.
func (s *Snapshot) Webhooks() (all []Webhook) {
	closed := func(policy *admissionv1.FailurePolicyType) bool {
		return ptr.Deref(policy, admissionv1.Fail) == admissionv1.Fail
	}
	for _, c := range s.MutatingWebhooks.All() {
		for _, h := range c.Webhooks {
			all = append(all, Webhook{
				Name: h.Name, Configuration: MutatingWebhook.Ref(c), Service: h.ClientConfig.Service,
				FailsClosed: closed(h.FailurePolicy), Conditional: len(h.MatchConditions) > 0,
				CABundle: h.ClientConfig.CABundle, rules: h.Rules, namespaces: h.NamespaceSelector,
				objects: h.ObjectSelector,
			})
		}
	}
	for _, c := range s.ValidatingWebhooks.All() {
		for _, h := range c.Webhooks {
			all = append(all, Webhook{
				Name: h.Name, Configuration: ValidatingWebhook.Ref(c), Service: h.ClientConfig.Service,
				FailsClosed: closed(h.FailurePolicy), Conditional: len(h.MatchConditions) > 0,
				CABundle: h.ClientConfig.CABundle, rules: h.Rules, namespaces: h.NamespaceSelector,
				objects: h.ObjectSelector,
			})
		}
	}
	return all
}

// OnEviction says whether the webhook's rules take in evictions.
func (w Webhook) OnEviction() bool {
	return slices.ContainsFunc(w.rules, func(rule admissionv1.RuleWithOperations) bool {
		return holdsAny(rule.Operations, admissionv1.Create, admissionv1.OperationAll) &&
			holdsAny(rule.APIGroups, "", "*") &&
			holdsAny(rule.Resources, "pods/eviction", "pods/*", "*/eviction", "*/*")
	})
}

// HasRules is false for a webhook that no request reaches.
func (w Webhook) HasRules() bool { return len(w.rules) > 0 }

// OnPodCreation says whether the webhook's rules take in the creation of pods.
func (w Webhook) OnPodCreation() bool {
	return slices.ContainsFunc(w.rules, func(rule admissionv1.RuleWithOperations) bool {
		return holdsAny(rule.Operations, admissionv1.Create, admissionv1.OperationAll) &&
			holdsAny(rule.APIGroups, "", "*") && holdsAny(rule.Resources, "pods", "*", "*/*")
	})
}

func holdsAny[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(wanted, func(one T) bool { return slices.Contains(list, one) })
}

// SeesEvictionsIn is false where that depends on a namespace that is not known. An Eviction has no labels.
func (w Webhook) SeesEvictionsIn(namespace *corev1.Namespace) bool {
	if !w.OnEviction() || w.objects != nil && !Selects(w.objects, nil) {
		return false
	}
	if w.namespaces == nil || len(w.namespaces.MatchLabels)+len(w.namespaces.MatchExpressions) == 0 {
		return true
	}
	return namespace != nil && Selects(w.namespaces, namespace.Labels)
}

// Endpoints returns those of a Service, and whether they are known.
func (s *Snapshot) Endpoints(namespace, service string) (endpoints []discoveryv1.Endpoint, known bool) {
	for _, slice := range s.EndpointSlices.In(namespace) {
		if slice.Labels[discoveryv1.LabelServiceName] == service {
			endpoints = append(endpoints, slice.Endpoints...)
		}
	}
	return endpoints, s.EndpointSlices.Full(namespace)
}

// HasSlices says whether a Service has an EndpointSlice, even an empty one.
func (s *Snapshot) HasSlices(namespace, service string) bool {
	return slices.ContainsFunc(s.EndpointSlices.In(namespace), func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Labels[discoveryv1.LabelServiceName] == service
	})
}

// EndpointReady takes an endpoint that does not say for a ready one, as proxies do.
func EndpointReady(endpoint discoveryv1.Endpoint) bool {
	return ptr.Deref(endpoint.Conditions.Ready, true)
}

var admissionWords = regexp.MustCompile(
	`admission webhook "([^"]+)" denied|failed calling webhook "([^"]+)"|ValidatingAdmissionPolicy '([^']+)'`)

// Admitter is the webhook or policy behind an API error.
type Admitter struct {
	Name string
	// Down means that it did not answer. Otherwise it said no.
	Down, Policy bool
}

// AdmitterIn finds it in the text of an error, which is the only place that names it.
func AdmitterIn(message string) (Admitter, bool) {
	found := admissionWords.FindStringSubmatch(message)
	if found == nil {
		return Admitter{}, false
	}
	return Admitter{Name: strings.Join(found[1:], ""), Down: found[2] != "", Policy: found[3] != ""}, true
}

// FromAdmission says whether an error is the answer of a webhook or policy, which may use any status code.
func FromAdmission(err error) bool {
	return err != nil && admissionWords.MatchString(err.Error())
}

// UnknownWebhook stands for the kind of a webhook's configuration that a snapshot lacks.
const UnknownWebhook = "Webhook"

// Find returns what is known of an admitter. Its configuration has its own name if nothing is.
func (s *Snapshot) Find(admitter Admitter) Webhook {
	unknown := Webhook{
		Name:          admitter.Name,
		Configuration: v1alpha1.ObjectRef{Group: admissionv1.GroupName, Kind: UnknownWebhook, Name: admitter.Name},
	}
	if admitter.Policy {
		unknown.Configuration.Kind = "ValidatingAdmissionPolicy"
		return unknown
	}
	for _, hook := range s.Webhooks() {
		if hook.Name == admitter.Name {
			return hook
		}
	}
	return unknown
}
