package hosted

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/garboard/garboard/api/v1alpha1"
)

// owners has the fields of the spec that each manager owns, for one kind of write.
func owners(document *v1alpha1.ControlPlane, operation metav1.ManagedFieldsOperationType) map[string][]string {
	found := map[string][]string{}
	for _, entry := range document.ManagedFields {
		var fields fieldpath.Set
		if entry.Operation != operation || entry.FieldsV1 == nil {
			continue
		}
		if fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
			continue
		}
		for path := range fields.Leaves().All() {
			if name := strings.TrimPrefix(path.String(), "."); strings.HasPrefix(name, "spec.") {
				found[entry.Manager] = append(found[entry.Manager], name)
			}
		}
	}
	return found
}

// conflictWarning says what a patch means for whoever keeps the ControlPlane by server-side apply,
// such as Flux. It is empty if nobody does, or if the patch was only a request, such as a restart.
func conflictWarning(before, after *v1alpha1.ControlPlane) string {
	var patchedEarlier, taken, appliers []string
	for _, fields := range owners(before, metav1.ManagedFieldsOperationUpdate) {
		patchedEarlier = append(patchedEarlier, fields...)
	}
	for _, fields := range owners(after, metav1.ManagedFieldsOperationUpdate) {
		taken = append(taken, slices.DeleteFunc(fields, func(field string) bool {
			return slices.Contains(patchedEarlier, field) || strings.HasPrefix(field, "spec.requests.")
		})...)
	}
	kept := owners(after, metav1.ManagedFieldsOperationApply)
	for manager, fields := range owners(before, metav1.ManagedFieldsOperationApply) {
		appliers = append(appliers, manager)
		taken = append(taken, slices.DeleteFunc(fields, func(field string) bool {
			return slices.Contains(kept[manager], field)
		})...)
	}
	if len(appliers) == 0 || len(taken) == 0 {
		return ""
	}
	slices.Sort(appliers)
	slices.Sort(taken)
	return fmt.Sprintf("%s applies this ControlPlane from a manifest; make the same change to %s there, or the next "+
		"apply may fail with a conflict, or undo this change", strings.Join(appliers, " and "),
		strings.Join(slices.Compact(taken), ", "))
}
