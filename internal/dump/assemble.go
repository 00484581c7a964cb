package dump

import (
	"errors"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/cluster"
)

// assemble puts the documents so far into the snapshot. Of two copies of an object the first stays.
func (l *loader) assemble() {
	l.decoding.Wait()
	if l.source.Files == nil {
		l.source.Files = map[v1alpha1.ObjectRef]string{}
	}
	// namespace is that of the lists before, in a stream that has several kinds for each.
	var namespace string
	for _, d := range l.documents {
		sound, namespaces, kinds := l.take(d)
		typed := d.hint()
		if kind := cluster.KindOf(typed.APIVersion, typed.Kind); kind != nil && d.isList {
			kinds = append(kinds, kind)
		}
		if slices.Contains(kinds, cluster.Event) || len(namespaces) > 0 {
			namespace = strings.Join(namespaces, "")
		}
		layout := d.place.layout
		switch {
		case layout != "":
			if d.isList && sound && d.place.role == list {
				l.claims = append(l.claims, scope{d.place.kind, d.place.namespace})
			} else if !sound && d.place.role == single {
				l.unsure[scope{d.place.kind, d.place.namespace}] = true
			}
		case len(kinds) == 0:
			continue
		case d.isList && (d.old || typed.Kind != ""):
			layout = clusterInfo
			if len(d.items) == 0 {
				namespaces = emptyListNamespace(d, kinds[0], namespace)
			}
		default:
			layout = kubectlGet
		}
		if d.place.layout == "" && d.isList && sound {
			l.claimListed(kinds, namespaces)
		}
		if !slices.Contains(l.layouts, layout) {
			l.layouts = append(l.layouts, layout)
		}
	}
	l.documents = nil
}

func (l *loader) take(d *document) (sound bool, namespaces []string, kinds []*cluster.Kind) {
	var failures []error
	seen := map[string]bool{}
	for _, i := range d.items {
		if i.text != nil && i.err == nil {
			i.decode(d.hint())
		}
		if i.kind != nil && !slices.Contains(kinds, i.kind) {
			kinds = append(kinds, i.kind)
		}
		if i.err != nil {
			failures = append(failures, i.err)
		} else if i.object != nil {
			if name := i.object.GetNamespace(); name != "" && !seen[name] {
				seen[name], namespaces = true, append(namespaces, name)
			}
			if !l.source.Holds(i.kind, i.object.GetNamespace(), i.object.GetName()) {
				l.source.Add(i.kind, i.object)
				l.source.Files[i.kind.Ref(i.object)] = d.file
			}
		}
	}
	if d.broken {
		failures = append(failures, errors.New("it is cut off"))
	}
	if len(failures) > 0 && !l.reported[d.file] && (len(kinds) > 0 || d.place.kind != nil) {
		l.damaged(d.file, failures[0])
	}
	return len(failures) == 0, namespaces, kinds
}

// emptyListNamespace is the folder that the list is in, or in a stream that of the lists before it.
func emptyListNamespace(d *document, kind *cluster.Kind, before string) []string {
	if name, _ := stem(path.Base(d.path)); name == kind.Resource {
		return []string{path.Base(path.Dir(d.path))}
	}
	return strings.Fields(before)
}

// claimListed takes a list for all that there is of its kinds in its namespaces.
// A list that spans namespaces was asked of all of them.
func (l *loader) claimListed(kinds []*cluster.Kind, namespaces []string) {
	for _, kind := range kinds {
		switch {
		case !kind.Namespaced() || len(namespaces) > 1:
			l.claims = append(l.claims, scope{kind, ""})
		case len(namespaces) == 1:
			l.claims = append(l.claims, scope{kind, namespaces[0]})
		}
	}
}

// cover records what the snapshot holds in full.
func (l *loader) cover() {
	for _, s := range l.singles {
		if s.whole && !l.walker.cut && !l.unsure[scope{s.kind, s.namespace}] {
			l.claims = append(l.claims, scope{s.kind, s.namespace})
		}
	}
	if len(l.source.Problems) == 0 {
		l.claims = append(l.claims, l.notes.full...)
	}
	// A dump of one node looks like that of a cluster with one, but for the pods that run elsewhere.
	someNodes := slices.ContainsFunc(l.source.Pods.All(), func(pod *corev1.Pod) bool {
		return cluster.Ready(pod) && pod.Spec.NodeName != "" && l.source.Nodes.Get("", pod.Spec.NodeName) == nil
	})
	for _, claim := range l.claims {
		if claim.kind != cluster.Node || !someNodes {
			l.source.Coverage(claim.kind).MarkFull(claim.namespace)
		}
	}
	l.source.Problems = append(l.source.Problems, l.notes.failures...)
}
