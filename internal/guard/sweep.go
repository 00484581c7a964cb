package guard

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/internal/cluster"
	"github.com/garboard/garboard/internal/owned"
)

// Sweep removes the budgets and then the guards of QuorumGuards that have gone, without waiting for
// the garbage collector. The other way round, a budget would hold guards that nothing makes again.
func Sweep(
	ctx context.Context, live client.Reader, writer client.Writer, removed func(string), among ...client.ListOption,
) error {
	for _, kind := range []*cluster.Kind{cluster.Budget, cluster.Pod} {
		var found metav1.PartialObjectMetadataList
		found.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := live.List(ctx, &found, among...); err != nil {
			return err
		}
		for _, object := range found.Items {
			if object.DeletionTimestamp != nil || cluster.QuorumGuard.Controller(&object) == nil {
				continue
			}
			object.SetGroupVersionKind(kind.GroupVersionKind)
			if err := owned.Delete(ctx, writer, &object); err != nil {
				return err
			}
			if removed != nil {
				removed(kind.Ref(&object).String())
			}
		}
	}
	return nil
}
