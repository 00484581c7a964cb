package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/internal/cluster"
)

// document is a list, or one object.
type document struct {
	file, path string
	place      place
	// TypeMeta may come after the items.
	metav1.TypeMeta
	isList bool
	// old is the encoding of kubectl up to about 1.13, with no kinds and with capitals.
	old   bool
	items []*item
	// broken means that its end was not reached.
	broken bool
}

// item is an object on its way from text.
type item struct {
	text   []byte
	format format
	// linesBefore is where YAML begins in its file.
	linesBefore int

	kind   *cluster.Kind
	object metav1.Object
	// skipped is one of a kind that is not read, or an event that tells nothing.
	skipped bool
	// served means that the object shows that it has been in a cluster.
	served bool
	err    error
}

type format int

const (
	jsonText format = iota
	yamlText
	// yamlEntry still has the dash of its list.
	yamlEntry
)

// sink takes documents as they begin, and their items for decoding.
type sink interface {
	begin() *document
	add(*document, *item)
}

// split reads JSON or YAML, whichever the first sign says.
func split(r io.Reader, into sink) error {
	buffered := bufio.NewReaderSize(r, 4096)
	head, _ := buffered.Peek(4096)
	if start := bytes.TrimSpace(head); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		return splitJSON(buffered, into)
	}
	return splitYAML(buffered, into)
}

// decodeRest decodes the items whose kind only the end of their list has told.
func (d *document) decodeRest() {
	for _, i := range d.items {
		if i.text != nil && i.err == nil {
			i.decode(d.hint())
		}
	}
}

// hasOnlyManifests says whether the document has objects, and none of them has been in a cluster.
func (d *document) hasOnlyManifests() bool {
	hasObject := slices.ContainsFunc(d.items, func(i *item) bool { return i.object != nil })
	return hasObject && !slices.ContainsFunc(d.items, func(i *item) bool { return i.served })
}

// listedKind is the kind that a typed list is of, even if it is empty.
// A DeploymentList may have the apiVersion v1 in place of apps/v1.
func (d *document) listedKind() *cluster.Kind {
	typed := d.hint()
	if !d.isList {
		return nil
	}
	if typed.APIVersion == "v1" {
		return cmp.Or(cluster.KindOf("v1", typed.Kind), cluster.KindOf("apps/v1", typed.Kind))
	}
	return cluster.KindOf(typed.APIVersion, typed.Kind)
}
