package doctor

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

// namespaceDeletion is longer than the deletion of a large namespace takes.
const namespaceDeletion = 5 * time.Minute

// The namespace controller lists what is left only in the text of its conditions.
var (
	remainingKind      = regexp.MustCompile(`([-\w.]+?)\.? has \d+ resource instances`)
	remainingFinalizer = regexp.MustCompile(`([-\w./]+) in \d+ resource instances`)
	undiscoveredGroup  = regexp.MustCompile(`server APIs: ([-\w.]+)/(\w+)`)
)

// namespaceHold is what keeps a namespace from being deleted.
type namespaceHold struct {
	// cause is the same for the namespaces that one thing holds.
	cause, why, remedy string
}

func firstGroups(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func holdOn(namespace *corev1.Namespace) namespaceHold {
	said := map[corev1.NamespaceConditionType]string{}
	for _, condition := range namespace.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			said[condition.Type] = condition.Message
		}
	}
	left := firstGroups(remainingKind, said[corev1.NamespaceContentRemaining])
	finalizers := firstGroups(remainingFinalizer, said[corev1.NamespaceFinalizersRemaining])
	list := kubectl(namespace.Name, "get", strings.Join(left, ","))
	const keepOwn = " Do not remove the namespace's own finalizer, which would leave its objects behind in etcd."
	own := slices.Clone(namespace.Finalizers)
	for _, name := range namespace.Spec.Finalizers {
		if name != corev1.FinalizerKubernetes {
			own = append(own, string(name))
		}
	}
	api := undiscoveredGroup.FindStringSubmatch(said[corev1.NamespaceDeletionDiscoveryFailure])
	switch failure := said[corev1.NamespaceDeletionContentFailure]; {
	case api != nil:
		remove := kubectl("", "delete", "apiservice", api[2]+"."+api[1])
		return namespaceHold{api[1], "the API " + api[1] + "/" + api[2] + " is unavailable",
			"Bring that API's server back, or delete its APIService: " + remove + "." + keepOwn}
	case failure != "":
		return namespaceHold{plaintext.Cause(failure), "its objects cannot be deleted: " + plaintext.Cause(failure),
			"Fix what refuses their deletion." + keepOwn}
	case len(finalizers) > 0:
		why := "the finalizer " + plaintext.Some(finalizers) + " holds its " + plaintext.Some(left)
		return namespaceHold{strings.Join(finalizers, " "), why, "Run the controller that owns that finalizer. " +
			"If it is gone for good, remove the finalizer from the objects in " + list +
			", which skips their clean-up." + keepOwn}
	case len(left) > 0:
		why := "it still has " + plaintext.Some(left)
		return namespaceHold{namespace.Name, why, "See what holds them: " + list + "."}
	case len(own) > 0:
		return namespaceHold{strings.Join(own, " "), "it has the finalizer " + plaintext.Some(own),
			"Run the controller that owns that finalizer. If it is gone for good, remove that one finalizer."}
	}
	return namespaceHold{"", "the namespace controller has reported no reason",
		"Check that kube-controller-manager runs, and read its log."}
}

func (e *exam) namespaceStuck() {
	var stuck []*corev1.Namespace
	for _, namespace := range e.Namespaces.All() {
		subject := cluster.Namespace.Ref(namespace)
		overdue := namespace.DeletionTimestamp != nil && e.age(*namespace.DeletionTimestamp) >= namespaceDeletion
		if !overdue || e.findingAbout(subject) != nil {
			continue
		}
		held := where(e.Pods.In(namespace.Name), func(pod *corev1.Pod) bool { return cluster.Overdue(pod, e.Now) })
		if cause := e.sharedCause(held); cause != nil {
			cause.affects(subject)
			cause.then(subject.String() + " stays Terminating")
		} else {
			stuck = append(stuck, namespace)
		}
	}
	for _, alike := range groupBy(stuck, func(namespace *corev1.Namespace) string { return holdOn(namespace).cause }) {
		first, hold := alike[0], holdOn(alike[0])
		summary := "The namespace " + first.Name + " has been Terminating" + e.lasted(*first.DeletionTimestamp) +
			": " + hold.why
		f := e.report(Warning, cluster.Namespace.Ref(first), summary, hold.remedy)
		e.cite(f, *f.Subject, "it was deleted at "+first.DeletionTimestamp.UTC().Format(time.RFC3339))
		for _, namespace := range alike {
			f.affects(cluster.Namespace.Ref(namespace))
		}
		for _, c := range where(e.complaints(), func(c complaint) bool { return c.victim == *f.Subject }) {
			e.cite(f, c.victim, c.text)
		}
	}
}
