package cluster

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Coverage records how much of one kind is known.
type Coverage struct {
	// known has a namespace with no name for all that is in it, and the empty key for everything.
	known  map[types.NamespacedName]bool
	listed bool
	// Lacking says why some of the kind could not be read.
	Lacking string
	// Unserved means that the cluster has no such kind, as when a CRD is not installed.
	Unserved bool
}

// MarkFull records that a namespace is held in full. The empty namespace is the whole cluster.
func (c *Coverage) MarkFull(namespace string) { c.mark(types.NamespacedName{Namespace: namespace}) }

// MarkListed records that the kind was listed, in a namespace that is not known.
func (c *Coverage) MarkListed() { c.listed = true }

func (c *Coverage) mark(key types.NamespacedName) {
	if c.known == nil {
		c.known = map[types.NamespacedName]bool{}
	}
	c.known[key] = true
}

// Full says whether a namespace is held in full. The empty namespace is the whole cluster.
func (c *Coverage) Full(namespace string) bool {
	return c.known[types.NamespacedName{}] || c.known[types.NamespacedName{Namespace: namespace}]
}

// Any says whether any of the kind was read, if only to find that there is none.
func (c *Coverage) Any() bool { return len(c.known) > 0 || c.listed || c.Unserved }

func (c *Coverage) coverage() *Coverage { return c }

// Set holds the objects of one kind. Those that it returns must not be changed.
type Set[T metav1.Object] struct {
	Coverage
	objects map[string]map[string]T
	sorted  map[string][]T
	changes int
}

// Get returns nil for an object that it does not hold.
func (s *Set[T]) Get(namespace, name string) T { return s.objects[namespace][name] }

// Absent says that an object is known not to exist.
func (s *Set[T]) Absent(namespace, name string) bool {
	_, held := s.objects[namespace][name]
	return !held && (s.Full(namespace) || s.known[types.NamespacedName{Namespace: namespace, Name: name}])
}

// In returns a namespace's objects in order of name.
func (s *Set[T]) In(namespace string) []T {
	if _, done := s.sorted[namespace]; !done && s.objects[namespace] != nil {
		byName := func(a, b T) int { return cmp.Compare(a.GetName(), b.GetName()) }
		s.sorted[namespace] = slices.Clip(slices.SortedFunc(maps.Values(s.objects[namespace]), byName))
	}
	return s.sorted[namespace]
}

// All returns the objects in order of namespace and name.
func (s *Set[T]) All() (all []T) {
	for _, namespace := range slices.Sorted(maps.Keys(s.objects)) {
		all = append(all, s.In(namespace)...)
	}
	return all
}

// holder is a Set of any kind.
type holder interface {
	put(metav1.Object)
	holds(namespace, name string) bool
	count() int
	remove(metav1.Object)
	coverage() *Coverage
}

func (s *Set[T]) put(object metav1.Object) {
	if s.objects == nil {
		s.objects, s.sorted = map[string]map[string]T{}, map[string][]T{}
	}
	s.remove(object)
	if s.objects[object.GetNamespace()] == nil {
		s.objects[object.GetNamespace()] = map[string]T{}
	}
	s.objects[object.GetNamespace()][object.GetName()] = object.(T)
}

func (s *Set[T]) holds(namespace, name string) bool {
	_, held := s.objects[namespace][name]
	return held
}

func (s *Set[T]) count() (count int) {
	for _, named := range s.objects {
		count += len(named)
	}
	return count
}

func (s *Set[T]) remove(object metav1.Object) {
	delete(s.objects[object.GetNamespace()], object.GetName())
	delete(s.sorted, object.GetNamespace())
	s.changes++
}

// index groups a Set by a key, and does so again when the Set has changed.
type index[T metav1.Object] struct {
	groups  map[string][]T
	changes int
}

func (i *index[T]) lookUp(set *Set[T], key string, keyOf func(T) string) []T {
	if i.changes != set.changes {
		i.groups, i.changes = map[string][]T{}, set.changes
		for _, object := range set.All() {
			i.groups[keyOf(object)] = append(i.groups[keyOf(object)], object)
		}
	}
	return slices.Clip(i.groups[key])
}
