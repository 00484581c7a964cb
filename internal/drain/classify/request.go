package classify

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// Request is the drain of one node.
type Request struct {
	v1alpha1.NodeDrainSpec
	// Alongside are the nodes that the same command drains and leaves cordoned.
	Alongside []string
	// Maintenance means that the node itself is about to be worked on, whichever of its pods are drained.
	Maintenance bool
	// RefuseDaemonSets is kubectl's default, which no one wants.
	RefuseDaemonSets bool
	// Self is NAMESPACE/NAME of the pod that runs the drain. It goes last, or with SelfStays not at all.
	Self      string
	SelfStays bool
}

var podKey = regexp.MustCompile(`^[a-z0-9][-a-z0-9]*/[a-z0-9][-.a-z0-9]*$`)

// Validate checks what needs no cluster.
func (r Request) Validate() error {
	if _, err := labels.Parse(r.PodSelector); err != nil {
		return fmt.Errorf("the pod selector: %w", err)
	}
	for _, pod := range r.ConsentFor {
		if !podKey.MatchString(pod) {
			return fmt.Errorf("--consent-for takes NAMESPACE/POD, not %q", pod)
		}
	}
	narrowable := r.DisableEviction || r.SkipWaitForDeleteSeconds != 0 || r.ForceDelete || len(r.RemoveFinalizers) > 0
	if len(r.ConsentFor) > 0 && !narrowable {
		return errors.New("--consent-for narrows --disable-eviction, --skip-wait-for-delete-timeout, " +
			"--force-delete and --remove-finalizer, and none is given")
	}
	return nil
}

// ConsentCovers says whether the four consents that can be narrowed apply to a pod.
func (r Request) ConsentCovers(pod *corev1.Pod) bool {
	return len(r.ConsentFor) == 0 || pod != nil && slices.Contains(r.ConsentFor, cluster.Key(pod))
}

// History is what a drain under way knows that no object shows. The zero value is a drain that has not begun.
type History struct {
	// NodeUID is that of the node that was cordoned.
	NodeUID types.UID
	Began   metav1.Time
	// LastEviction is when the drain last evicted or deleted a pod.
	LastEviction metav1.Time
	// HasTurn means that the node's quorum has let the drain begin.
	HasTurn bool
	Pods    map[types.UID]PodHistory
}

// PodHistory is what has been tried on a pod.
type PodHistory struct {
	// Returns counts the pods of its kind that were evicted from the node before it came.
	Returns int
	// Accepted means that its eviction has succeeded, though the snapshot may not show it yet.
	Accepted bool
	// Refusal is the answer to the last attempt, if that failed.
	Refusal *Refusal
}

// Refusal is an action that failed.
type Refusal struct {
	Action Action
	// Status has code 0 if the API server did not answer.
	metav1.Status
}

// Action is what to do to a pod.
type Action string

// The actions. All but the first need consent.
const (
	Evict            Action = "evict"
	Delete           Action = "delete"
	ForceDelete      Action = "force-delete"
	RemoveFinalizers Action = "remove the finalizers of"
)

// Task is an action that is due.
type Task struct {
	Action Action
	Pod    *corev1.Pod
	// Against is what is expected to refuse an eviction, or what another action overrides. An eviction is
	// tried all the same, since a webhook may take it as the signal to move the pod.
	Against *Blocker
}
