package clustertest

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/garboard/garboard/internal/cluster"
)

type object = unstructured.Unstructured

type key struct {
	kind            *cluster.Kind
	namespace, name string
}

func (k key) resource() schema.GroupResource {
	return schema.GroupResource{Group: k.kind.Group, Resource: k.kind.Resource}
}

type event struct {
	Type   watch.EventType `json:"type"`
	Object *object         `json:"object"`
	key    key
}

// store holds a Server's objects. A stored object is never changed, only replaced.
type store struct {
	objects map[key]*object
	// history has every change. The resource version is its length.
	history []event
}

func (s *store) serve(call Call, query url.Values) (any, error) {
	k, body := key{call.kind, call.Namespace, call.Name}, []byte(call.Body)
	if call.Resource == "pods/eviction" {
		var eviction policyv1.Eviction
		if err := json.Unmarshal(body, &eviction); err != nil {
			return nil, err
		}
		return s.delete(k, *eviction.DeleteOptions)
	}
	if call.Resource != call.kind.Resource {
		return nil, Refusal(http.StatusNotFound, "the server could not find the requested resource")
	}
	switch call.Verb {
	case "list":
		return s.list(call, query)
	case "create":
		return s.create(k, body)
	case "update":
		return s.update(k, body)
	case "patch":
		return s.patch(k, body, query.Get("fieldManager"))
	case "apply":
		return s.apply(k, body, query.Get("fieldManager"))
	case "delete":
		var options metav1.DeleteOptions
		if err := json.Unmarshal(body, &options); err != nil {
			return nil, err
		}
		return s.delete(k, options)
	}
	return s.get(k, "", "")
}

// get returns a copy of an object. It fails with a conflict if a UID or version is given and differs.
func (s *store) get(k key, uid types.UID, version string) (*object, error) {
	found := s.objects[k]
	if found == nil {
		return nil, apierrors.NewNotFound(k.resource(), k.name)
	}
	if uid != "" && uid != found.GetUID() || version != "" && version != found.GetResourceVersion() {
		return nil, apierrors.NewConflict(k.resource(), k.name, errors.New("the object has been modified"))
	}
	return found.DeepCopy(), nil
}

func (s *store) list(call Call, query url.Values) (any, error) {
	selects, err := selectorOf(call, query)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(call.kind.GroupVersion().WithKind(call.kind.Kind + "List"))
	list.SetResourceVersion(strconv.Itoa(len(s.history)))
	for _, k := range s.keys() {
		if selects(k, s.objects[k]) {
			list.Items = append(list.Items, *s.objects[k])
		}
	}
	// A missing number counts as zero.
	from, _ := strconv.Atoi(query.Get("continue"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	list.Items = list.Items[min(from, len(list.Items)):]
	if limit > 0 && len(list.Items) > limit {
		list.Items = list.Items[:limit]
		list.SetContinue(strconv.Itoa(from + limit))
	}
	return list, nil
}

func (s *store) keys() []key {
	return slices.SortedFunc(maps.Keys(s.objects), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
}

// firstEvents returns what a watch from a version begins with, and the version that this brings it to.
func (s *store) firstEvents(version string) (events []event, reached int) {
	if from, err := strconv.Atoi(version); err == nil {
		return s.history[from:], len(s.history)
	}
	for _, k := range s.keys() {
		events = append(events, event{watch.Added, s.objects[k], k})
	}
	return events, len(s.history)
}

func selectorOf(call Call, query url.Values) (func(key, *object) bool, error) {
	byLabel, err := labels.Parse(query.Get("labelSelector"))
	if err != nil {
		return nil, err
	}
	byField, err := fields.ParseSelector(query.Get("fieldSelector"))
	if err != nil {
		return nil, err
	}
	return func(k key, o *object) bool {
		if k.kind != call.kind || call.Namespace != "" && k.namespace != call.Namespace {
			return false
		}
		node, _, _ := unstructured.NestedString(o.Object, "spec", "nodeName")
		involved, _, _ := unstructured.NestedString(o.Object, "involvedObject", "uid")
		reason, _, _ := unstructured.NestedString(o.Object, "reason")
		values := fields.Set{
			"metadata.name": k.name, "spec.nodeName": node, "involvedObject.uid": involved, "reason": reason,
		}
		return byLabel.Matches(labels.Set(o.GetLabels())) && byField.Matches(values)
	}, nil
}

func decode(kind *cluster.Kind, body []byte) (*object, error) {
	o := &object{}
	if err := utiljson.Unmarshal(body, &o.Object); err != nil {
		return nil, err
	}
	o.SetGroupVersionKind(kind.GroupVersionKind)
	return o, nil
}

func (s *store) put(kind *cluster.Kind, namespace string, body []byte) (*object, error) {
	o, err := decode(kind, body)
	if err != nil {
		return nil, err
	}
	return s.save(key{kind, namespace, o.GetName()}, o), nil
}

func (s *store) create(k key, body []byte) (*object, error) {
	o, err := decode(k.kind, body)
	if err != nil {
		return nil, err
	}
	k.name = o.GetName()
	if s.objects[k] != nil {
		return nil, apierrors.NewAlreadyExists(k.resource(), k.name)
	}
	return s.save(k, o), nil
}

// change decodes a request's body, and returns it with the object whose UID and version it names.
func (s *store) change(k key, body []byte) (sent, live *object, err error) {
	sent, err = decode(k.kind, body)
	if err != nil {
		return nil, nil, err
	}
	live, err = s.get(k, sent.GetUID(), sent.GetResourceVersion())
	return sent, live, err
}

func (s *store) update(k key, body []byte) (*object, error) {
	sent, _, err := s.change(k, body)
	if err != nil {
		return nil, err
	}
	return s.save(k, sent), nil
}

func (s *store) patch(k key, body []byte, manager string) (*object, error) {
	sent, live, err := s.change(k, body)
	if err != nil {
		return nil, err
	}
	patched := live.DeepCopy()
	merge(patched.Object, sent.Object)
	tracked, err := fieldManager(k.kind).Update(live, patched, manager)
	if err != nil {
		return nil, err
	}
	saved := s.save(k, tracked.(*object))
	grace := saved.GetDeletionGracePeriodSeconds()
	if grace != nil && *grace == 0 && len(saved.GetFinalizers()) == 0 {
		s.remove(k)
	}
	return saved, nil
}

func (s *store) apply(k key, body []byte, manager string) (*object, error) {
	sent, live, err := s.change(k, body)
	if err != nil {
		return nil, err
	}
	applied, err := fieldManager(k.kind).Apply(live, sent, manager, true)
	if err != nil {
		return nil, err
	}
	return s.save(k, applied.(*object)), nil
}

func fieldManager(kind *cluster.Kind) *managedfields.FieldManager {
	return managedfieldstest.NewFakeFieldManager(managedfields.NewDeducedTypeConverter(), kind.GroupVersionKind)
}

// merge applies a JSON merge patch.
func merge(target, patch map[string]any) {
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(target, name)
		case map[string]any:
			inner, isMap := target[name].(map[string]any)
			if !isMap {
				inner = map[string]any{}
			}
			merge(inner, value)
			target[name] = inner
		default:
			target[name] = value
		}
	}
}

func (s *store) delete(k key, options metav1.DeleteOptions) (*object, error) {
	var wanted metav1.Preconditions
	if options.Preconditions != nil {
		wanted = *options.Preconditions
	}
	live, err := s.get(k, *cmp.Or(wanted.UID, new(types.UID)), *cmp.Or(wanted.ResourceVersion, new(string)))
	if err != nil || len(options.DryRun) > 0 {
		return live, err
	}
	if len(live.GetFinalizers()) == 0 {
		s.remove(k)
		return live, nil
	}
	live.SetDeletionTimestamp(cmp.Or(live.GetDeletionTimestamp(), new(metav1.NewTime(Now))))
	live.SetDeletionGracePeriodSeconds(new(int64(0)))
	return s.save(k, live), nil
}

func (s *store) save(k key, o *object) *object {
	if s.objects == nil {
		s.objects = map[key]*object{}
	}
	change := watch.Modified
	if s.objects[k] == nil {
		change = watch.Added
	}
	o.SetResourceVersion(strconv.Itoa(len(s.history) + 1))
	s.objects[k] = o
	s.history = append(s.history, event{change, o, k})
	return o
}

func (s *store) remove(k key) {
	if gone := s.objects[k]; gone != nil {
		delete(s.objects, k)
		s.history = append(s.history, event{watch.Deleted, gone, k})
	}
}
