package dump

import (
	"errors"
	"path"
	"slices"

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
	var stream listGroup
	for _, d := range l.documents {
		d.decodeRest()
		if d.place.layout == "" && d.hasOnlyManifests() {
			l.unread = append(l.unread, d.file+": "+onlyManifests)
			continue
		}
		sound, namespaces, kinds := l.take(d)
		if kind := d.listedKind(); kind != nil {
			kinds = append(kinds, kind)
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
		case d.isList && (d.old || d.hint().Kind != ""):
			layout = clusterInfo
			if sound {
				l.claims = append(l.claims, stream.add(d, kinds[0], namespaces)...)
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

// listGroup places the lists of kubectl cluster-info dump that have no object to tell their namespace.
// That command writes a group of lists for each namespace, and the events first.
type listGroup struct {
	namespace string
	unplaced  []*cluster.Kind
}

// add takes the next list, and returns the lists whose namespace is known now.
func (g *listGroup) add(d *document, kind *cluster.Kind, namespaces []string) (placed []scope) {
	if name, _ := stem(path.Base(d.path)); name == kind.Resource && len(namespaces) == 0 {
		return []scope{{kind, path.Base(path.Dir(d.path))}}
	}
	if kind == cluster.Event || !kind.Namespaced() {
		*g = listGroup{}
	}
	if len(namespaces) == 1 {
		g.namespace = namespaces[0]
	} else if len(namespaces) == 0 && kind.Namespaced() {
		g.unplaced = append(g.unplaced, kind)
	}
	if g.namespace == "" {
		return nil
	}
	for _, kind := range g.unplaced {
		placed = append(placed, scope{kind, g.namespace})
	}
	g.unplaced = nil
	return placed
}

// claimListed takes a list for all that there is of its kinds in its namespaces.
// A list that spans namespaces was asked of all of them.
func (l *loader) claimListed(kinds []*cluster.Kind, namespaces []string) {
	for _, kind := range kinds {
		l.source.Coverage(kind).MarkListed()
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
