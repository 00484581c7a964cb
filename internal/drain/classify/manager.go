package classify

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// generalWorkloads are the API groups of controllers that, like Kubernetes' own, run any application and
// leave its PodDisruptionBudget to the user.
var generalWorkloads = []string{"apps.kruise.io", "argoproj.io", "apps.openshift.io", "leaderworkerset.x-k8s.io"}

func isOperatorObject(object v1alpha1.ObjectRef) bool {
	return cluster.Custom(object) && !slices.Contains(generalWorkloads, object.Group)
}

// operatorOwning returns the operator's object that directly owns a pod or a PodDisruptionBudget.
func operatorOwning(object metav1.Object) (_ v1alpha1.ObjectRef, found bool) {
	owner := cluster.Owner(object)
	if owner == nil {
		return v1alpha1.ObjectRef{}, false
	}
	ref := cluster.OwnerRef(object.GetNamespace(), owner)
	return ref, isOperatorObject(ref)
}

// Manager returns the object whose operator holds and lifts the budget on purpose. That is the budget's owner,
// or the owner of its pod, or a workload whose pods get a role label that the budget selects.
func (a *Account) Manager(pod *corev1.Pod) (_ v1alpha1.ObjectRef, found bool) {
	if owner, found := operatorOwning(a); found {
		return owner, true
	}
	if owner, found := operatorOwning(pod); found {
		return owner, true
	}
	if a.selectsByRole(pod) {
		owner, _ := a.snapshot.OperatorOf(pod)
		return owner, true
	}
	return v1alpha1.ObjectRef{}, false
}

// selectsByRole says whether the budget selects a pod by a label that neither its template nor Kubernetes has given it.
func (a *Account) selectsByRole(pod *corev1.Pod) bool {
	template := a.snapshot.WorkloadOf(pod).Template
	if template == nil || len(template.Labels) == 0 {
		return false
	}
	fromBirth := maps.Clone(pod.Labels)
	maps.DeleteFunc(fromBirth, func(key, _ string) bool {
		_, inTemplate := template.Labels[key]
		return !inTemplate && !strings.Contains(key, "kubernetes.io/") && !strings.HasSuffix(key, "-hash")
	})
	return !a.selector.Matches(labels.Set(fromBirth))
}

// managerOf returns the operator's object that protects a pod from eviction, by a budget or otherwise.
func (j *judge) managerOf(pod *corev1.Pod) (_ v1alpha1.ObjectRef, found bool) {
	for _, a := range j.budgets.covering(pod) {
		if manager, found := a.Manager(pod); found {
			return manager, true
		}
	}
	return operatorOwning(pod)
}

// bypass offers to delete a pod past its budgets and eviction webhooks.
func (j *judge) bypass(lead string, pod *corev1.Pod) Advice {
	consent := Consent{DisableEviction: true, For: only(pod)}
	if _, managed := j.managerOf(pod); managed {
		return offer(lead+"bypass the operator with ", consent).then(Say(", which can cost data"))
	}
	return offer(lead+"bypass it with ", consent)
}
