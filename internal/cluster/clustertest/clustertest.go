// Package clustertest builds clusters for tests from a few lines of text, as snapshots or behind an API server.
package clustertest

import (
	"cmp"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/cluster"
)

// Now is the time of every snapshot.
var Now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

var (
	line     = regexp.MustCompile(`^([\w.-]+) (?:([^ /]+)/)?([^ /]+)((?: [^ {]+)*)(?: (\{.*))?$`)
	relative = regexp.MustCompile(`@[-+][0-9hms]+`)
)

// Parse reads one object from each line. An indented line continues the line before it. A later object replaces an
// earlier one of the same name.
//
//	KIND [NAMESPACE/]NAME [LABEL=VALUE] [^OWNER-KIND/NAME] [on:NODE] [{YAML}]
//
// An object's UID is its name, and it is an hour old. @-5m is a time. A pod or node with no status is ready.
func Parse(t testing.TB, text string) *cluster.Snapshot {
	t.Helper()
	s := &cluster.Snapshot{Now: Now}
	for _, kind := range cluster.Kinds {
		s.Coverage(kind).MarkFull("")
	}
	eachObject(t, text, s.Add)
	return s
}

func eachObject(t testing.TB, text string, use func(*cluster.Kind, metav1.Object)) {
	t.Helper()
	text = relative.ReplaceAllStringFunc(text, func(match string) string {
		offset, err := time.ParseDuration(match[1:])
		if err != nil {
			t.Fatal(err)
		}
		return `"` + Now.Add(offset).Format(time.RFC3339) + `"`
	})
	for entry := range strings.Lines(strings.ReplaceAll(text, "\n  ", " ")) {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		parts := line.FindStringSubmatch(entry)
		if parts == nil || kindNamed(parts[1]) == nil {
			t.Fatalf("cannot read %q", entry)
		}
		object := kindNamed(parts[1]).New()
		if err := yaml.UnmarshalStrict([]byte(parts[5]), object); err != nil {
			t.Fatalf("%s: %v", entry, err)
		}
		object.SetNamespace(parts[2])
		object.SetName(parts[3])
		fill(object, strings.Fields(parts[4]))
		use(kindNamed(parts[1]), object)
	}
}

func kindNamed(name string) *cluster.Kind {
	switch name {
	case "PDB":
		return cluster.Budget
	case "Reservation":
		return cluster.Reservation
	}
	for _, kind := range cluster.Kinds {
		if kind.Kind == name || kind.Kind+"."+kind.Group == name {
			return kind
		}
	}
	return nil
}

func fill(object metav1.Object, words []string) {
	hourAgo := metav1.NewTime(Now.Add(-time.Hour))
	object.SetUID(cmp.Or(object.GetUID(), types.UID(object.GetName())))
	object.SetCreationTimestamp(cmp.Or(object.GetCreationTimestamp(), hourAgo))
	labels := map[string]string{}
	for _, word := range words {
		if owner, is := strings.CutPrefix(word, "^"); is {
			object.SetOwnerReferences(append(object.GetOwnerReferences(), controllerNamed(owner)))
		} else if node, is := strings.CutPrefix(word, "on:"); is {
			object.(*corev1.Pod).Spec.NodeName = node
		} else {
			name, value, _ := strings.Cut(word, "=")
			labels[name] = value
			object.SetLabels(labels)
		}
	}
	if pod, is := object.(*corev1.Pod); is && pod.Status.Phase == "" {
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: hourAgo},
		}
	}
	if node, is := object.(*corev1.Node); is && node.Status.Conditions == nil {
		node.Status.Conditions = []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: hourAgo},
		}
	}
}

// controllerNamed makes an owner reference from KIND/NAME.
func controllerNamed(owner string) metav1.OwnerReference {
	kind, name, _ := strings.Cut(owner, "/")
	version := "example.test/v1"
	if known := kindNamed(kind); known != nil {
		version = known.GroupVersion().String()
	} else if kind == "InstanceManager" {
		version = cluster.Longhorn.GroupVersion().String()
	}
	return metav1.OwnerReference{
		APIVersion: version, Kind: kind, Name: name, UID: types.UID(name), Controller: new(true),
	}
}
