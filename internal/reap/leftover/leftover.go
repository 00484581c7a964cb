// Package leftover finds what finished work has left behind. It does no I/O.
package leftover

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// AnnotationKeep opts a pod, Job, CronJob, pool or reservation out, with any value but "false".
const AnnotationKeep = "garboard.dev/keep"

// Class is a kind of leftover.
type Class string

// These are removed.
const (
	JobPastHistory    Class = "JobPastHistory"
	JobPastTTL        Class = "JobPastTTL"
	FinishedPod       Class = "FinishedPod"
	OrphanedPod       Class = "OrphanedPod"
	UnfinishedPod     Class = "UnfinishedPod"
	TrackingFinalizer Class = "TrackingFinalizer"
	LeakedAddress     Class = "LeakedAddress"
	LeakedReservation Class = "LeakedReservation"
)

// These are only reported.
const (
	RunningOrphan    Class = "RunningOrphan"
	JobHeld          Class = "JobHeld"
	DuplicateAddress Class = "DuplicateAddress"
	AddressHeld      Class = "AddressHeld"
	UnreadableEntry  Class = "UnreadableEntry"
)

// Cause is whose work a leftover was to remove.
type Cause struct {
	Behind string `json:"behind"`
	Cure   string `json:"cure"`
}

var (
	collector = Cause{
		Behind: "the garbage collector",
		Cure: "check that kube-controller-manager runs without --enable-garbage-collector=false, " +
			"and look in its log for an API or conversion webhook that it cannot sync",
	}
	lostDEL = Cause{
		Behind: "whereabouts",
		Cure: "its CNI delete was lost, as in an API outage or a node's crash, and it never tries again; " +
			"a ReapPolicy frees such addresses as they come",
	}
	causes = map[Class]Cause{
		FinishedPod: collector, UnfinishedPod: collector, LeakedAddress: lostDEL, LeakedReservation: lostDEL,
		JobPastHistory: {
			Behind: "the CronJob controller",
			Cure:   "check that kube-controller-manager leads, and that --controllers has cronjob",
		},
		JobPastTTL: {
			Behind: "the TTL-after-finished controller",
			Cure:   "check that kube-controller-manager leads, and that --controllers has ttl-after-finished",
		},
		OrphanedPod: {
			Behind: "whatever deletes the Jobs",
			Cure:   "delete Jobs with the propagation policy Background, since the API orphans their pods by default",
		},
		TrackingFinalizer: {
			Behind: "the Job controller",
			Cure:   "look in kube-controller-manager's log for a webhook that rejects its updates of pods",
		},
	}
)

// Leftover is one thing to remove, or to report.
type Leftover struct {
	Class  Class              `json:"class"`
	Object v1alpha1.ObjectRef `json:"object"`
	// Address and Pod are those of a pool's entry or a reservation.
	Address string `json:"address,omitempty"`
	Pod     string `json:"pod,omitempty"`
	Reason  string `json:"reason"`
	Cause   `json:"-"`

	// Since is zero where no object shows it, and the leftover must be watched for its age.
	Since time.Time `json:"-"`
	// Identity changes with anything that should start that watch again.
	Identity string `json:"-"`
	// Target is the Job or pod, as it was judged.
	Target metav1.Object `json:"-"`
	Claim  *Claim        `json:"-"`
}

// Name is how a person would call it.
func (l Leftover) Name() string {
	if l.Address != "" {
		return l.Address + " in " + l.Object.String()
	}
	return l.Object.String()
}

// Skipped is what could not be looked at.
type Skipped struct {
	What v1alpha1.ReapTarget `json:"what"`
	Why  string              `json:"why"`
	// NotInstalled means that there is nothing of the kind to look at.
	NotInstalled bool `json:"notInstalled,omitempty"`
}

// Findings are all that one look shows.
type Findings struct {
	Leftovers, Reported []Leftover
	Pools               []v1alpha1.PoolUse
	Skipped             []Skipped
}

// Filter is a checked ReapFilter. The zero value picks everything.
type Filter struct {
	v1alpha1.ReapFilter
	selector labels.Selector
}

// NewFilter refuses what cannot be meant, since a mistyped exclusion would exclude nothing.
func NewFilter(spec v1alpha1.ReapFilter) (Filter, error) {
	for _, name := range slices.Concat(spec.Namespaces, spec.ExcludeNamespaces) {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return Filter{}, fmt.Errorf("%q cannot name a namespace", name)
		}
	}
	selector, err := labels.Parse(spec.Selector)
	if err != nil {
		return Filter{}, fmt.Errorf("the selector: %w", err)
	}
	return Filter{spec, selector}, nil
}

// Wants says whether a family is to be looked at.
func (f Filter) Wants(target v1alpha1.ReapTarget) bool { return f.Only == "" || f.Only == target }

func (f Filter) inNamespace(name string) bool {
	included := len(f.Namespaces) == 0 || slices.Contains(f.Namespaces, name)
	return included && !slices.Contains(f.ExcludeNamespaces, name)
}

func (f Filter) picks(object metav1.Object) bool {
	selected := f.selector == nil || f.selector.Matches(labels.Set(object.GetLabels()))
	return selected && f.inNamespace(object.GetNamespace()) && !Kept(object)
}

// Kept says whether an object has opted out.
func Kept(object metav1.Object) bool {
	value, given := object.GetAnnotations()[AnnotationKeep]
	return given && value != "false"
}

// Find relies on the order of the reads: pools and reservations, then pods, then Jobs and nodes.
// Whatever is missing from a later one has then gone, and is not about to come.
func Find(s *cluster.Snapshot, filter Filter) Findings {
	var found Findings
	if filter.Wants(v1alpha1.Jobs) {
		found.findJobs(s, filter)
	}
	if filter.Wants(v1alpha1.Addresses) {
		found.findAddresses(s, filter)
	}
	return found
}

func (f *Findings) add(l Leftover) {
	cause, removable := causes[l.Class]
	if !removable {
		f.Reported = append(f.Reported, l)
		return
	}
	if l.Behind == "" {
		l.Cause = cause
	}
	if l.Target != nil {
		l.Identity = string(l.Class) + " " + string(l.Target.GetUID())
	}
	f.Leftovers = append(f.Leftovers, l)
}

// lacks notes a kind that is not held in full in some namespaces, or with none given in the whole cluster.
func (f *Findings) lacks(s *cluster.Snapshot, target v1alpha1.ReapTarget, kind *cluster.Kind, namespaces ...string) {
	coverage := s.Coverage(kind)
	partial := func(namespace string) bool { return !coverage.Full(namespace) }
	if coverage.Full("") || len(namespaces) > 0 && !slices.ContainsFunc(namespaces, partial) {
		return
	}
	why := cmp.Or(coverage.Lacking, "not all "+kind.Resource+" are known")
	f.Skipped = append(f.Skipped, Skipped{What: target, Why: why, NotInstalled: coverage.Unserved})
}
