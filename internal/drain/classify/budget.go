package classify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/plaintext"
)

const (
	// settling is how long a controller or the scheduler may take before it counts as not coming.
	settling = 15 * time.Second
	// starting is how long a pod may take to become ready before it counts as unhealthy.
	starting = 5 * time.Minute
)

// budgetRefusal follows the Eviction API's steps. It is nil for an eviction that passes, which it charges.
func (j *judge) budgetRefusal(pod *corev1.Pod) *Blocker {
	accounts := j.budgets.covering(pod)
	if len(accounts) == 0 || cluster.Finished(pod) || pod.Status.Phase == corev1.PodPending {
		return nil
	}
	if len(accounts) > 1 {
		return overlapping(accounts)
	}
	a := accounts[0]
	healthy := a.Status.CurrentHealthy - int32(len(a.charged))
	met := healthy >= a.Status.DesiredHealthy && a.Status.DesiredHealthy > 0
	letsUnreadyGo := met || ptr.Deref(a.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	if !cluster.Ready(pod) && letsUnreadyGo {
		return nil
	}
	if !a.stale() && int(a.Status.DisruptionsAllowed) > len(a.charged) {
		a.charged = append(a.charged, pod)
		return nil
	}
	b := j.whyRefused(pod, a)
	b.Object, b.Since = cmp.Or(b.Object, a.ref()), cmp.Or(b.Since, a.condition().LastTransitionTime)
	return &b
}

func overlapping(accounts []*Account) *Blocker {
	var names []string
	for _, a := range accounts {
		names = append(names, a.Name)
	}
	// An operator would undo a change to its own budget, so the newest of the others is the one to change.
	candidates := slices.DeleteFunc(slices.Clone(accounts), func(a *Account) bool {
		_, managed := operatorOwning(a)
		return managed
	})
	if len(candidates) == 0 {
		candidates = accounts
	}
	newest := slices.MaxFunc(candidates, func(a, b *Account) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	return &Blocker{
		Class: OverlappingBudgets, Object: newest.ref(), Since: newest.CreationTimestamp,
		Message: "it is under the PodDisruptionBudgets " + strings.Join(names, " and ") +
			", and the API evicts no pod that is under more than one",
		Next: Say("narrow the selector of all but one: " + kubectl(newest.Namespace, "edit", "pdb", newest.Name)),
	}
}

func (j *judge) whyRefused(pod *corev1.Pod, a *Account) Blocker {
	uncomputable := func(why string) Blocker {
		return Blocker{
			Class:   BudgetUncomputable,
			Message: "the PodDisruptionBudget " + a.Name + " " + why,
			Next:    Say("give it a plain number as minAvailable: " + kubectl(a.Namespace, "edit", "pdb", a.Name)),
		}
	}
	if held := j.guardRefused(pod); held != nil {
		return *held
	}
	manager, managed := a.Manager(pod)
	switch {
	case managed && !a.Operated() && !a.stale() && (a.NeverAllows() || !cluster.Ready(pod)):
		return j.heldByOperator(pod, a, manager)
	case a.condition().Reason == policyv1.SyncFailedReason:
		return uncomputable("cannot be computed: " + a.condition().Message)
	case !a.stale() && !a.counts() && a.Status.ExpectedPods == 0 && metav1.GetControllerOfNoCopy(pod) == nil:
		return uncomputable("has " + a.Terms() + ", which means nothing for pods with no controller")
	case !cluster.Ready(pod) && !a.stale():
		return j.unready(pod, a)
	case a.NeverAllows() && (!managed || a.Operated()):
		return j.neverAllows(pod, a)
	case a.stale() || a.Status.DisruptionsAllowed < 0:
		return Blocker{
			Class:          BudgetStale,
			WaitingCanHelp: a.Status.ObservedGeneration > 0 || j.age(a.CreationTimestamp) < settling,
			Message: "the disruption controller has not processed the PodDisruptionBudget " + a.Name +
				" since it changed",
			Next: Say("if this lasts, check that kube-controller-manager runs and has a leader"),
		}
	}
	if sibling := j.siblingTrouble(a); sibling != nil {
		return *sibling
	}
	return j.inUse(a)
}

func (j *judge) unready(pod *corev1.Pod, a *Account) Blocker {
	failing, since := cluster.Failing(pod), cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime
	if j.unreachable() {
		failing = "its node does not answer"
	}
	patch := kubectl(a.Namespace, "patch", "pdb", a.Name, "-p", `{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`)
	return Blocker{
		Class: UnreadyUnderBrokenBudget, Since: since, WaitingCanHelp: failing == "" && j.age(since) < starting,
		Message: fmt.Sprintf(
			"%s, and the PodDisruptionBudget %s keeps even an unready pod "+
				"while only %d are healthy of the %d that it needs",
			cmp.Or(failing, "it is not ready"), a.Name, a.Status.CurrentHealthy, max(a.Status.DesiredHealthy, 1)),
		Next: Say("fix the pod, or let unready pods go: " + patch),
	}
}

func (j *judge) neverAllows(pod *corev1.Pod, a *Account) Blocker {
	wanted, _ := a.Wanted()
	workload := j.WorkloadOf(pod)
	kind, name := strings.ToLower(workload.Ref.Kind), workload.Ref.Name
	if a.Operated() {
		return Blocker{
			Class: BudgetInUse, WaitingCanHelp: true,
			Message: fmt.Sprintf("the PodDisruptionBudget %s holds it until Garboard's operator has moved %s", a.Name,
				workload.Ref),
			Next: Say("if this lasts, see " + kubectl(pod.Namespace, "describe", kind, name)),
		}
	}
	if wanted == 1 && a.counts() && a.Spec.MinAvailable.IntVal == 1 && workload.Replicas == 1 {
		scale := kubectl(pod.Namespace, "scale", kind, name, "--replicas=2")
		return Blocker{
			Class: SingleReplica,
			Message: fmt.Sprintf("it is the only replica of %s, and the PodDisruptionBudget %s has %s",
				workload.Ref, a.Name, a.Terms()),
			Next: j.bypass("if two may run at once, "+scale+"; or accept the outage and ", pod),
		}
	}
	return Blocker{
		Class: BudgetNeverAllows,
		Message: fmt.Sprintf("the PodDisruptionBudget %s has %s for %s, so it never allows an eviction",
			a.Name, a.Terms(), plaintext.Count(max(wanted, 1), "pod")),
		Next: j.bypass("relax it with "+kubectl(a.Namespace, "edit", "pdb", a.Name)+", or ", pod),
	}
}

// lastingTrouble says why a pod that is not ready will not become so by itself. It is empty if the pod may.
func (j *judge) lastingTrouble(pod *corev1.Pod) (trouble string, since metav1.Time) {
	since = cmp.Or(cluster.PodCondition(pod, corev1.PodReady).LastTransitionTime, pod.CreationTimestamp)
	scheduled, unschedulable := cluster.Unschedulable(pod)
	switch node := j.Nodes.Get("", pod.Spec.NodeName); {
	case unschedulable:
		return "no node can take it: " + SchedulerReason(scheduled.Message), since
	case node != nil && !cluster.NodeReady(node):
		return "that node is not ready", since
	case cluster.Failing(pod) != "":
		return cluster.Failing(pod), since
	case j.age(since) >= starting:
		return "it is not ready", since
	}
	return "", since
}

// siblingTrouble finds a pod elsewhere that has used the allowance up, and will not give it back by itself.
func (j *judge) siblingTrouble(a *Account) *Blocker {
	for _, sibling := range a.Pods() {
		if cluster.Ready(sibling) || sibling.DeletionTimestamp != nil {
			continue
		}
		describe := cluster.Describe(cluster.Pod.Ref(sibling))
		if scheduled, stuck := cluster.Unschedulable(sibling); stuck {
			return &Blocker{
				Class: ReplacementUnschedulable, Object: cluster.Pod.Ref(sibling), Since: scheduled.LastTransitionTime,
				WaitingCanHelp: j.roomComing(sibling, a),
				Message: fmt.Sprintf("the PodDisruptionBudget %s waits for %s, which no node can take: %s",
					a.Name, sibling.Name, SchedulerReason(scheduled.Message)),
				Next: Say("make room on another node, or loosen what the pod asks for: " + describe),
			}
		}
		trouble, since := j.lastingTrouble(sibling)
		relapsed := j.age(since) >= settling && j.age(sibling.CreationTimestamp) >= starting
		if trouble != "" || relapsed {
			return &Blocker{
				Class: SiblingUnhealthy, Object: cluster.Pod.Ref(sibling), Since: since, WaitingCanHelp: trouble == "",
				Message: fmt.Sprintf("the PodDisruptionBudget %s allows no eviction while %s on %s is unhealthy: %s",
					a.Name, sibling.Name, cmp.Or(sibling.Spec.NodeName, "no node"), cmp.Or(trouble, "it is not ready")),
				Next: Say("fix that pod first: " + describe),
			}
		}
	}
	return nil
}

// roomComing says whether a pod that found no node may yet get one.
func (j *judge) roomComing(pending *corev1.Pod, a *Account) bool {
	for _, sibling := range a.Pods() {
		if sibling.DeletionTimestamp != nil && sibling.Spec.NodeName != j.request.Node {
			return true
		}
	}
	nominated := pending.Status.NominatedNodeName != "" || j.LastEvent(pending, "Nominated") != nil
	return nominated || j.LastEvent(pending, "TriggeredScaleUp") != nil || j.age(pending.CreationTimestamp) < settling
}

// SchedulerReason leaves out what the scheduler adds to each of its messages.
func SchedulerReason(message string) string {
	for _, aside := range []string{" no new claims to deallocate", " preemption:"} {
		message, _, _ = strings.Cut(message, aside)
	}
	return strings.TrimRight(message, ".,")
}

func (j *judge) inUse(a *Account) Blocker {
	b := Blocker{Class: BudgetInUse, WaitingCanHelp: true, Next: Say("wait")}
	var awaited []string
	for _, sibling := range a.Pods() {
		if !cluster.Ready(sibling) && sibling.DeletionTimestamp == nil {
			awaited = append(awaited, sibling.Name)
		}
	}
	if len(a.charged) > 0 {
		b.Since = metav1.NewTime(j.Now)
		b.Message = fmt.Sprintf(
			"it shares the PodDisruptionBudget %s, which allows %d at a time, and waits for the replacement of %s",
			a.Name, a.Status.DisruptionsAllowed, a.charged[0].Name)
		return j.foreseeReplacement(a, b)
	}
	b.Message = fmt.Sprintf("the PodDisruptionBudget %s allows none until a replacement is ready", a.Name)
	if len(awaited) > 0 {
		b.Message = fmt.Sprintf("the PodDisruptionBudget %s allows none until %s is ready", a.Name,
			plaintext.Some(awaited))
	}
	return b
}

// foreseeReplacement turns a wait into what it will become, if the pods that go first cannot come back.
func (j *judge) foreseeReplacement(a *Account, waiting Blocker) Blocker {
	if !j.predicting {
		return waiting
	}
	for _, first := range a.charged {
		if len(first.OwnerReferences) > 0 && j.noRoom(first) == "" {
			return waiting
		}
	}
	first := a.charged[0]
	waiting.WaitingCanHelp = false
	if len(first.OwnerReferences) == 0 {
		waiting.Class = BudgetNeverAllows
		waiting.Message += ", which nothing creates"
		waiting.Next = Say("start pods elsewhere that the budget selects, or relax it with " +
			kubectl(a.Namespace, "edit", "pdb", a.Name))
		return waiting
	}
	waiting.Class = ReplacementUnschedulable
	waiting.Message += ", which no other node seems able to take: " + j.noRoom(first)
	waiting.Next = Say("make room on another node first")
	return waiting
}
