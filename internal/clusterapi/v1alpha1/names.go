package v1alpha1

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PlaneName names the ControlPlane of a Cluster. It differs from the Cluster's name, because each has a Secret
// NAME-kubeconfig. It depends on nothing else, so a Cluster that is created again finds the data that was kept.
func PlaneName(cluster string) string {
	const longest = 36 - len("-000000")
	readable := strings.TrimLeft(strings.ReplaceAll(cluster, ".", "-"), "-0123456789")
	readable = strings.TrimRight(readable[:min(len(readable), longest)], "-")
	return fmt.Sprintf("%s-%.3x", cmp.Or(readable, "cluster"), sha256.Sum256([]byte(cluster)))
}

// OwnerOf returns the name of the GarboardControlPlane that controls an object, or nothing.
func OwnerOf(object metav1.Object) string {
	if owner := metav1.GetControllerOf(object); owner != nil && owner.Kind == Kind {
		return owner.Name
	}
	return ""
}
