package objects

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// Budgets has one for the voters and one for the API servers. Those of the lifted parts allow every eviction.
func (b Builder) Budgets(lifted ...plan.Part) []*policyv1.PodDisruptionBudget {
	budget := func(part plan.Part, selector labels.Set, needed int) *policyv1.PodDisruptionBudget {
		unhealthy := policyv1.AlwaysAllow
		if slices.Contains(lifted, part) {
			needed = 0
		} else if part == plan.Etcd {
			// A voter that is not ready may still be voting.
			unhealthy = policyv1.IfHealthyBudget
		}
		return &policyv1.PodDisruptionBudget{ObjectMeta: b.Owned(string(part)), Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   &metav1.LabelSelector{MatchLabels: selector},
			MinAvailable:               new(intstr.FromInt(needed)),
			UnhealthyPodEvictionPolicy: &unhealthy,
		}}
	}
	servers := 1
	everReady := b.Plane.Where(func(i state.Instance) bool { return i.Part == plan.APIServer && i.EverReady })
	if b.Plane.Spec.AvailabilityPolicy == v1alpha1.HighlyAvailable && len(everReady) > 2 {
		servers = 2
	}
	voters := b.Plane.Where(state.Instance.CountsAsVoter)
	return []*policyv1.PodDisruptionBudget{
		budget(plan.Etcd, labels.Set{LabelPlane: b.Name, LabelVoter: "true"}, plan.Majority(len(voters))),
		budget(plan.APIServer, b.servingSelector(), servers),
	}
}
