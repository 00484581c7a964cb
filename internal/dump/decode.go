package dump

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/cluster"
)

// hint is what a document knew of its items' kind when one of them was read.
type hint struct {
	metav1.TypeMeta
	kind *cluster.Kind
	old  bool
}

func (d *document) hint() hint {
	h := hint{kind: d.place.kind, old: d.old}
	if name, typed := strings.CutSuffix(d.Kind, "List"); typed || !d.isList {
		h.APIVersion, h.Kind = d.APIVersion, name
	}
	return h
}

// decode keeps the text of an item whose kind only the end of its list can tell.
func (i *item) decode(h hint) {
	var own metav1.TypeMeta
	switch i.format {
	case yamlEntry:
		own = metav1.TypeMeta{APIVersion: entryField(i.text, "apiVersion"), Kind: entryField(i.text, "kind")}
	case jsonText:
		own = typeOf(i.text)
	}
	if own.Kind == "" || own.APIVersion == "" {
		own = h.TypeMeta
	}
	i.kind = cluster.KindOf(own.APIVersion, own.Kind)
	switch {
	case own.Kind == "" && h.old && h.kind == nil:
		i.kind = kindByLink(i.text)
	case own.Kind == "" && h.kind != nil:
		i.kind = h.kind
	case own.Kind == "" && i.format != jsonText:
		i.err = i.toJSON()
		if i.err == nil {
			i.decode(h)
		}
		return
	case own.Kind == "":
		return
	}
	i.skipped = i.kind == nil || !telling(i.kind, i.text)
	if !i.skipped {
		i.err = i.toJSON()
		if i.err == nil {
			i.err = i.unmarshal(own, h.old)
		}
	}
	i.text = nil
}

// telling says whether an object is worth parsing. Most events and CustomResourceDefinitions are not.
func telling(kind *cluster.Kind, text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	switch kind {
	case cluster.Event:
		if has("type: Normal\n") || has(`"type": "Normal"`) {
			return slices.ContainsFunc(cluster.TellingNormalReasons, has)
		}
		return slices.ContainsFunc(cluster.TellingWords, has)
	case cluster.Definition:
		return has("conversionReviewVersions")
	}
	return true
}

func (i *item) toJSON() (err error) {
	if i.format == jsonText {
		return nil
	}
	if len(i.text) > maxObject {
		return fmt.Errorf("an object has more than %d MiB", maxObject>>20)
	}
	whole := i.text
	i.text, err = yaml.YAMLToJSON(pruneAnnotations(prune(whole, unreadFields[i.kind])))
	if err != nil {
		// What was left out may have held an anchor. The empty lines make an error give the line of the file.
		i.text, err = yaml.YAMLToJSON(append(bytes.Repeat([]byte("\n"), i.linesBefore), whole...))
	}
	if err == nil && i.format == yamlEntry {
		i.text = bytes.TrimSuffix(bytes.TrimPrefix(i.text, []byte("[")), []byte("]"))
	}
	i.format = jsonText
	return err
}

// typeOf stops at the two fields, which mostly come first.
func typeOf(text []byte) (found metav1.TypeMeta) {
	in := jsontext.NewDecoder(bytes.NewBuffer(text), lenient...)
	if first, err := in.ReadToken(); err != nil || first.Kind() != '{' {
		return found
	}
	for (found.Kind == "" || found.APIVersion == "") && in.PeekKind() == '"' {
		name, _ := in.ReadValue()
		field := map[string]*string{`"kind"`: &found.Kind, `"apiVersion"`: &found.APIVersion}[string(name)]
		value, err := in.ReadValue()
		if err != nil {
			break
		}
		if field != nil {
			*field = string(bytes.Trim(value, `"`))
		}
	}
	return found
}

func kindByLink(text []byte) *cluster.Kind {
	var object struct{ SelfLink string }
	// What has no link has no kind.
	_ = json.Unmarshal(text, &object)
	if parts := strings.Split(object.SelfLink, "/"); len(parts) > 1 {
		return kindAt("*", parts[len(parts)-2])
	}
	return nil
}

func (i *item) unmarshal(own metav1.TypeMeta, old bool) error {
	object := i.kind.New()
	if old {
		if err := unmarshalOld(i.text, object); err != nil {
			return err
		}
	} else if err := jsonv1.Unmarshal(i.text, object); err != nil {
		return fmt.Errorf("%s: %w", i.kind.Ref(object), err)
	}
	if object.GetName() == "" {
		return errors.New("a " + i.kind.Kind + " has no name")
	}
	// In that version an empty selector matched nothing.
	budget, isBudget := object.(*policyv1.PodDisruptionBudget)
	if isBudget && own.APIVersion == "policy/v1beta1" && budget.Spec.Selector.Size() == 0 {
		budget.Spec.Selector = nil
	}
	cluster.Trim(object)
	i.object, i.served = object, isServed(object, i.text)
	return nil
}

var filledStatus = regexp.MustCompile(`"[sS]tatus":\s*\{\s*"\w+":\s*[^{\s0]`)

// isServed tells an object that has been in a cluster from a manifest, whose status is missing or has only zeros.
func isServed(object metav1.Object, text []byte) bool {
	created := object.GetCreationTimestamp()
	if object.GetUID() != "" || object.GetResourceVersion() != "" || !created.IsZero() {
		return true
	}
	switch o := object.(type) {
	case *corev1.Node:
		return true
	case *corev1.Pod:
		return o.Spec.NodeName != "" || o.Status.Phase != ""
	}
	return filledStatus.Match(text)
}

// unmarshalOld reads Kubernetes' internal types.
// Their fields differ from the API's mostly in case, and the metadata is not nested.
func unmarshalOld(text []byte, object metav1.Object) error {
	unclosed := bytes.Clone(bytes.TrimSuffix(text, []byte("}")))
	err := json.Unmarshal(fmt.Appendf(unclosed, `, "metadata": %s}`, text), object)
	if _, differs := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !differs {
		return err
	}
	var moved struct {
		Spec struct{ SecurityContext struct{ HostNetwork bool } }
	}
	if pod, is := object.(*corev1.Pod); is && json.Unmarshal(text, &moved) == nil {
		pod.Spec.HostNetwork = moved.Spec.SecurityContext.HostNetwork
	}
	return nil
}
