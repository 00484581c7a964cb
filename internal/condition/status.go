package condition

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WriteStatus replaces an object's status, even if its spec has changed. It fails if the object has been recreated.
func WriteStatus[T any](ctx context.Context, c client.StatusClient, object client.Object, status T) error {
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil,
		`[{"op": "test", "path": "/metadata/uid", "value": %q}, {"op": "add", "path": "/status", "value": %s}]`,
		object.GetUID(), encoded)
	return c.Status().Patch(ctx, object.DeepCopyObject().(client.Object), client.RawPatch(types.JSONPatchType, patch))
}
