package cluster

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
)

const parallelReads = 8

// Scope is a part of a cluster: one object, or a list, which selectors can narrow.
type Scope struct {
	Kind            *Kind
	Namespace, Name string
	Labels, Fields  string
	// Needed makes a lack of permission an error. Otherwise the snapshot records it.
	Needed bool
	// Optional makes no failure an error. The snapshot records it.
	Optional bool
}

// EventsScope is the events of one object.
func EventsScope(object metav1.Object) Scope {
	about := fields.OneTermEqualSelector("involvedObject.uid", string(object.GetUID()))
	return Scope{Kind: Event, Namespace: object.GetNamespace(), Fields: about.String()}
}

// Reading is a Snapshot that is being filled from a live cluster.
type Reading struct {
	*Snapshot
	// Trim drops what its reader has no use for, from each object of a page before the next is read.
	Trim   func(metav1.Object)
	client *Client
	// versions has each scope that was read, with the version of its list.
	versions map[Scope]string
}

// NewReading begins an empty one.
func (c *Client) NewReading() *Reading {
	return &Reading{Snapshot: &Snapshot{}, client: c, versions: map[Scope]string{}}
}

// Read adds the scopes that have not been read yet. An object that is held already stays as it is.
func (r *Reading) Read(ctx context.Context, scopes ...Scope) error {
	var (
		mu      sync.Mutex
		reading errgroup.Group
	)
	reading.SetLimit(parallelReads)
	for _, scope := range scopes {
		mu.Lock()
		_, done := r.versions[scope]
		if !done {
			r.versions[scope] = ""
		}
		mu.Unlock()
		if done {
			continue
		}
		reading.Go(func() error {
			objects, version, err := r.client.fetch(ctx, scope, r.Trim)
			mu.Lock()
			defer mu.Unlock()
			r.versions[scope] = version
			return r.record(scope, objects, err)
		})
	}
	err := reading.Wait()
	r.Now = r.client.Now()
	return err
}

// ReadAll reads what needs asks for, again and again, since one object leads to the next.
func (r *Reading) ReadAll(ctx context.Context, needs func(*Snapshot) []Scope) error {
	for before := -1; before != len(r.versions); {
		before = len(r.versions)
		if err := r.Read(ctx, needs(r.Snapshot)...); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reading) record(scope Scope, objects []metav1.Object, err error) error {
	set := scope.Kind.in(r.Snapshot)
	coverage := set.coverage()
	switch {
	case scope.Name != "" && (err == nil || apierrors.IsNotFound(err)):
		coverage.mark(types.NamespacedName{Namespace: scope.Namespace, Name: scope.Name})
	case apierrors.IsNotFound(err):
		coverage.Unserved, coverage.Lacking = true, "the cluster does not serve "+scope.Kind.Resource
	case err != nil:
		coverage.Lacking = err.Error()
		if scope.Needed || !scope.Optional && !apierrors.IsForbidden(err) {
			return fmt.Errorf("cannot read %s: %w", scope.Kind.Resource, err)
		}
	case scope.Labels == "" && scope.Fields == "":
		coverage.MarkFull(scope.Namespace)
	}
	for _, object := range objects {
		if !set.holds(object.GetNamespace(), object.GetName()) {
			set.put(object)
		}
	}
	return nil
}
