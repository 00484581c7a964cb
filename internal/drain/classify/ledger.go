package classify

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// Account is a budget with the pods that it selects.
type Account struct {
	*policyv1.PodDisruptionBudget
	snapshot *cluster.Snapshot
	selector labels.Selector
	pods     []*corev1.Pod
	// charged are the pods that this assessment has spent the allowance on.
	charged []*corev1.Pod
}

// ledger adds up evictions, which the API server's dry run does not.
type ledger struct {
	snapshot *cluster.Snapshot
	accounts map[string][]*Account
}

func newLedger(s *cluster.Snapshot) *ledger {
	return &ledger{snapshot: s, accounts: map[string][]*Account{}}
}

// NewAccount opens one.
func NewAccount(s *cluster.Snapshot, budget *policyv1.PodDisruptionBudget) *Account {
	selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
	if err != nil {
		selector = labels.Nothing()
	}
	return &Account{PodDisruptionBudget: budget, snapshot: s, selector: selector}
}

func (l *ledger) covering(pod *corev1.Pod) (found []*Account) {
	if _, opened := l.accounts[pod.Namespace]; !opened {
		l.accounts[pod.Namespace] = nil
		for _, budget := range l.snapshot.Budgets.In(pod.Namespace) {
			l.accounts[pod.Namespace] = append(l.accounts[pod.Namespace], NewAccount(l.snapshot, budget))
		}
	}
	for _, account := range l.accounts[pod.Namespace] {
		if account.selector.Matches(labels.Set(pod.Labels)) {
			found = append(found, account)
		}
	}
	return found
}

// Pods are the known ones that it selects, other than those that have finished.
func (a *Account) Pods() []*corev1.Pod {
	if a.pods == nil {
		a.pods = []*corev1.Pod{}
		for _, pod := range a.snapshot.Pods.In(a.Namespace) {
			if !cluster.Finished(pod) && a.selector.Matches(labels.Set(pod.Labels)) {
				a.pods = append(a.pods, pod)
			}
		}
	}
	return a.pods
}

func (a *Account) ref() v1alpha1.ObjectRef { return cluster.Budget.Ref(a) }

func (a *Account) stale() bool { return a.Status.ObservedGeneration < a.Generation }

func (a *Account) condition() metav1.Condition {
	if found := meta.FindStatusCondition(a.Status.Conditions, policyv1.DisruptionAllowedCondition); found != nil {
		return *found
	}
	return metav1.Condition{LastTransitionTime: a.CreationTimestamp}
}

// Terms is the budget's demand, as its spec has it.
func (a *Account) Terms() string {
	if a.Spec.MaxUnavailable != nil {
		return "maxUnavailable " + a.Spec.MaxUnavailable.String()
	}
	if a.Spec.MinAvailable == nil {
		return "neither minAvailable nor maxUnavailable"
	}
	return "minAvailable " + a.Spec.MinAvailable.String()
}

func (a *Account) counts() bool {
	return a.Spec.MinAvailable != nil && a.Spec.MinAvailable.Type == intstr.Int
}

// Wanted is how many pods there would be if all were well. For a plain number the status counts only
// the pods of the moment: too few while one is replaced, and too many while one ends.
func (a *Account) Wanted() (count int32, known bool) {
	if !a.snapshot.Pods.Full(a.Namespace) || !a.counts() && !a.stale() {
		return a.Status.ExpectedPods, !a.stale()
	}
	var counted []string
	for _, pod := range a.Pods() {
		switch replicas := a.snapshot.WorkloadOf(pod).Replicas; {
		case replicas == 0 || a.selectsByRole(pod):
			if pod.DeletionTimestamp == nil {
				count++
			}
		case !slices.Contains(counted, string(cluster.Owner(pod).UID)):
			count, counted = count+replicas, append(counted, string(cluster.Owner(pod).UID))
		}
	}
	return count, true
}

// NeverAllows says whether the budget would refuse even if every pod were healthy.
func (a *Account) NeverAllows() bool {
	if a.Spec.MinAvailable == nil && a.Spec.MaxUnavailable == nil {
		return true
	}
	wanted, known := a.Wanted()
	if !known {
		// Only 0 and 100% refuse at any size.
		wanted = 1 << 20
	}
	if a.Spec.MaxUnavailable != nil {
		spare, err := intstr.GetScaledValueFromIntOrPercent(a.Spec.MaxUnavailable, int(wanted), true)
		return err == nil && spare == 0 && wanted > 0
	}
	needed, err := intstr.GetScaledValueFromIntOrPercent(a.Spec.MinAvailable, int(wanted), true)
	return err == nil && needed >= int(wanted) && wanted > 0
}

// Operated says whether Garboard's operator keeps the budget, and so means it to hold.
func (a *Account) Operated() bool {
	owner := metav1.GetControllerOfNoCopy(a)
	return owner != nil && cluster.OwnerRef("", owner).Group == v1alpha1.GroupVersion.Group
}
