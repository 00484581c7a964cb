package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// Change is news from a watch.
type Change struct {
	kind    *Kind
	object  metav1.Object
	deleted bool
}

// Apply brings the snapshot up to a change. It returns false if a watch has ended, and it is time to read again.
func (s *Snapshot) Apply(change Change) bool {
	switch {
	case change.object == nil:
		return false
	case change.deleted:
		change.kind.in(s).remove(change.object)
		name := types.NamespacedName{Namespace: change.object.GetNamespace(), Name: change.object.GetName()}
		s.Coverage(change.kind).mark(name)
	default:
		s.Add(change.kind, change.object)
	}
	return true
}

// Concerns is false for a change to a budget or the like in a namespace that has none of some pods.
func (c Change) Concerns(pods []*corev1.Pod) bool {
	if c.kind == Pod || c.kind == Node {
		return true
	}
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Namespace == c.object.GetNamespace() })
}

// Follow watches scopes of built-in kinds from where they were read, until ctx ends. One that the
// user may not watch is left out.
func (r *Reading) Follow(ctx context.Context, scopes ...Scope) <-chan Change {
	changes := make(chan Change, 256)
	send := func(change Change) {
		select {
		case changes <- change:
		case <-ctx.Done():
		}
	}
	for _, scope := range scopes {
		version, held := r.versions[scope], ""
		// One object's version may be too old to watch from, so that watch begins with the object as it is.
		if scope.Name != "" {
			version, held = "", version
			scope.Fields = fields.OneTermEqualSelector("metadata.name", scope.Name).String()
		}
		go func() {
			events, err := r.client.request(scope).Param("watch", "true").Param("resourceVersion", version).Watch(ctx)
			if apierrors.IsForbidden(err) {
				return
			}
			defer send(Change{})
			if err != nil {
				return
			}
			defer events.Stop()
			for event := range events.ResultChan() {
				object, isObject := event.Object.(metav1.Object)
				if !isObject {
					return
				}
				if event.Type != watch.Added || object.GetResourceVersion() != held {
					deleted := event.Type == watch.Deleted
					send(Change{kind: scope.Kind, object: slim(scope.Kind, object), deleted: deleted})
				}
			}
		}()
	}
	return changes
}
