package cluster

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// NodeCondition has an empty status for a node that is missing or has not reported the condition.
func NodeCondition(node *corev1.Node, name corev1.NodeConditionType) corev1.NodeCondition {
	if node != nil {
		for _, condition := range node.Status.Conditions {
			if condition.Type == name {
				return condition
			}
		}
	}
	return corev1.NodeCondition{}
}

// NodeReadiness is a node's Ready condition.
func NodeReadiness(node *corev1.Node) corev1.NodeCondition {
	return NodeCondition(node, corev1.NodeReady)
}

// CordonedAt is when Kubernetes tainted a cordoned node. It is zero if the node does not show that.
func CordonedAt(node *corev1.Node) metav1.Time {
	if node != nil {
		for _, taint := range node.Spec.Taints {
			if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
				return *taint.TimeAdded
			}
		}
	}
	return metav1.Time{}
}

// NodeReady is false for a node that is missing.
func NodeReady(node *corev1.Node) bool { return NodeReadiness(node).Status == corev1.ConditionTrue }

// Fenced says whether someone has declared a silent node to be powered off.
func Fenced(node *corev1.Node) bool {
	outOfService := func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeOutOfService }
	return node != nil && !NodeReady(node) && slices.ContainsFunc(node.Spec.Taints, outOfService)
}

// Tolerates says whether the scheduler would place a pod in spite of some taints.
func Tolerates(tolerations []corev1.Toleration, taints ...corev1.Taint) bool {
	_, barred := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, true)
	return !barred
}

// ManagersOf lists the field managers of a node's field or annotation, by its name alone.
func ManagersOf(node *corev1.Node, field string) (managers []string) {
	for _, entry := range node.ManagedFields {
		if fields, _ := json.Marshal(entry.FieldsV1); bytes.Contains(fields, []byte(`"f:`+field+`"`)) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// The labels of a control plane node. The second is the older.
const (
	LabelControlPlane = "node-role.kubernetes.io/control-plane"
	LabelMaster       = "node-role.kubernetes.io/master"
)

// OnControlPlane says whether a node has one of those labels.
func OnControlPlane(node *corev1.Node) bool {
	_, current := node.Labels[LabelControlPlane]
	_, old := node.Labels[LabelMaster]
	return current || old
}
