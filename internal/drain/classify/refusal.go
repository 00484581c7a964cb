package classify

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// explain classifies the API server's answer by its cause and words, since budgets, webhooks and
// throttling share their codes. expected is what the objects alone suggest.
func (j *judge) explain(pod *corev1.Pod, refusal Refusal, expected []Blocker) *Blocker {
	said := plaintext.Shorten(refusal.Message, 600)
	if admitter, found := cluster.AdmitterIn(refusal.Message); found && admitter.Down {
		return new(j.down(j.Find(admitter), said))
	} else if found {
		return new(j.denied(pod, j.Find(admitter), refusal))
	}
	details := ptr.Deref(refusal.Details, metav1.StatusDetails{})
	cause := func(kind metav1.CauseType) bool {
		return slices.ContainsFunc(details.Causes, func(c metav1.StatusCause) bool { return c.Type == kind })
	}
	b := &Blocker{Object: cluster.Pod.Ref(pod), Message: said}
	switch {
	case cause(corev1.NamespaceTerminatingCause):
		return new(terminatingNamespace(pod, metav1.Time{}))
	case strings.Contains(said, "more than one PodDisruptionBudget"):
		// The API server gives this refusal neither a reason nor a cause.
		b.Class = OverlappingBudgets
		b.Next = Say("narrow the selector of all but one: " + kubectl(pod.Namespace, "get", "pdb"))
	case cause(policyv1.DisruptionBudgetCause) || details.Kind == "poddisruptionbudget":
		b.Class, b.WaitingCanHelp = BudgetInUse, true
		b.Next = Say("wait, or see " + kubectl(pod.Namespace, "get", "pdb"))
		for _, c := range details.Causes {
			b.Message += " " + c.Message
		}
	case refusal.Code == http.StatusForbidden:
		b.Class, b.Next = Forbidden, Say("ask for that permission")
		return b
	default:
		return new(unavailable(b.Object, fmt.Sprintf("cannot %s it: %s", refusal.Action, said)))
	}
	if len(expected) > 0 {
		return &expected[len(expected)-1]
	}
	if !j.Budgets.Full(pod.Namespace) {
		return b
	}
	// The budget has let go since, and the eviction is about to be tried again.
	return nil
}

// unavailable is the blocker of an API server that does not answer, or asks for patience.
func unavailable(object v1alpha1.ObjectRef, message string) Blocker {
	return Blocker{
		Class: APIUnavailable, Object: object, WaitingCanHelp: true,
		Message: message, Next: Say("wait; if this lasts, look at the API server"),
	}
}

// Unreadable is the blocker of a drain that cannot see its node.
func Unreadable(node string, err error) Blocker {
	b := unavailable(cluster.Node.Named("", node), plaintext.Clip(err.Error(), 600))
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		b.Class, b.Next = Forbidden, Say("renew your credentials, or ask for that permission")
	}
	return b
}

// Unfinished are the blockers of a drain that ends with work left, and nothing known to be in the way.
func Unfinished(node string, a Assessment) (blockers []Blocker) {
	b := Blocker{
		Class: EvictionPending, WaitingCanHelp: true,
		Message: "nothing is known to hold it, but the drain ended before it had gone", Next: Say("drain again"),
	}
	for _, task := range a.Tasks {
		b.Pod, b.Object = cluster.Key(task.Pod), cluster.Pod.Ref(task.Pod)
		blockers = append(blockers, b)
	}
	if len(blockers) == 0 && a.NeedsTurn {
		b.Class, b.Object = QuorumTurn, cluster.Node.Named("", node)
		b.Message = "the drain ended before it had its quorum's turn"
		blockers = append(blockers, b)
	}
	return blockers
}

func (j *judge) namespaceTerminating(pod *corev1.Pod) *Blocker {
	if namespace := j.Namespaces.Get("", pod.Namespace); namespace != nil && namespace.DeletionTimestamp != nil {
		return new(terminatingNamespace(pod, *namespace.DeletionTimestamp))
	}
	return nil
}

func terminatingNamespace(pod *corev1.Pod, since metav1.Time) Blocker {
	return Blocker{
		Class: NamespaceTerminating, Object: cluster.Namespace.Named("", pod.Namespace),
		Since: since, WaitingCanHelp: true,
		Message: "its namespace is being deleted, which refuses evictions and removes the pod anyway",
		Next:    Say("wait; if this lasts, see " + kubectl("", "describe", "namespace", pod.Namespace)),
	}
}

func (j *judge) webhooksDown(pod *corev1.Pod) (down []Blocker) {
	for _, hook := range j.hooks {
		service := hook.Service
		if service == nil || !hook.FailsClosed || hook.Conditional {
			continue
		}
		if !hook.SeesEvictionsIn(j.Namespaces.Get("", pod.Namespace)) {
			continue
		}
		if j.Services.Absent(service.Namespace, service.Name) {
			down = append(down, j.down(hook, "its Service does not exist"))
			continue
		}
		// A Service with no slice may be an ExternalName, so only the API server's answer proves that it is down.
		if !j.HasSlices(service.Namespace, service.Name) {
			continue
		}
		endpoints, known := j.Endpoints(service.Namespace, service.Name)
		if known && !slices.ContainsFunc(endpoints, cluster.EndpointReady) {
			down = append(down, j.down(hook, "it has no ready endpoint"))
		}
	}
	return down
}

func (j *judge) down(hook cluster.Webhook, how string) Blocker {
	b := Blocker{
		Class: WebhookDown, Object: hook.Configuration, WaitingCanHelp: true,
		Message: fmt.Sprintf("the webhook %s must allow it, and is down: %s", hook.Name, how),
		Next:    Say("bring the webhook's server back"),
	}
	if service := hook.Service; service != nil {
		endpoints, known := j.Endpoints(service.Namespace, service.Name)
		b.WaitingCanHelp = !known || len(endpoints) > 0
		describe := kubectl(service.Namespace, "describe", "service", service.Name)
		b.Next = Say("bring back the pods behind its Service: " + describe)
		if j.Services.Absent(service.Namespace, service.Name) {
			remove := kubectl("", "delete", strings.ToLower(hook.Configuration.Kind), hook.Configuration.Name)
			b.WaitingCanHelp, b.Next = false, Say("install its product again, or if that was uninstalled, "+remove)
		}
	}
	return b
}

var (
	// Strimzi and KubeVirt deny an eviction and then move the pod themselves.
	movingWords   = regexp.MustCompile(`(?i)will be rolled|evacuat|migrat|in progress`)
	unmovingWords = regexp.MustCompile(`(?i)not live-migratable|cannot|can't|unable`)
)

func (j *judge) denied(pod *corev1.Pod, hook cluster.Webhook, refusal Refusal) Blocker {
	_, words, _ := strings.Cut(refusal.Message, "request: ")
	b := Blocker{Object: hook.Configuration, Message: plaintext.Clip(refusal.Message, 600)}
	_, rolling := pod.Annotations["strimzi.io/manual-rolling-update"]
	final := unmovingWords.MatchString(words)
	if rolling || movingWords.MatchString(words) && !final {
		b.Class, b.WaitingCanHelp = WebhookMoving, true
		b.Next = Say("wait: the webhook's operator is moving the pod")
		return b
	}
	b.Class = WebhookRefuses
	b.WaitingCanHelp = refusal.Code == http.StatusTooManyRequests && !final
	b.Next = Say("do what " + hook.Name + " asks")
	if refusal.Action == Evict {
		b.Next = b.Next.then(j.bypass(", or ", pod))
	}
	return b
}
