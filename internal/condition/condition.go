// Package condition sets the standard conditions of a status, and writes it.
package condition

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/plaintext"
)

// Setter writes the conditions of one generation of an object.
type Setter struct {
	Conditions *[]metav1.Condition
	Generation int64
}

// Set keeps a condition's transition time unless its status changes.
func (s Setter) Set(name string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(s.Conditions, metav1.Condition{
		Type: name, Status: status, ObservedGeneration: s.Generation,
		Reason: reason, Message: plaintext.Clip(message, 4096),
	})
}
