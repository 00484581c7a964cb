// Package install puts the operator into a cluster. Its manifests are the Helm chart's, rendered without Helm.
package install

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/template"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	yamlstream "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/internal/controlplane/platform/pod"
	"github.com/garboard/garboard/internal/operator"
)

// DefaultNamespace is the operator's.
const DefaultNamespace = "garboard-system"

//go:embed chart
var chart embed.FS

// Values are those of the chart's that garboard install has flags for.
type Values struct {
	Image            string   `json:"image"`
	ImagePullSecrets []string `json:"imagePullSecrets"`
	Components       []string `json:"components"`
	BackupEndpoints  []string `json:"backupEndpoints"`
	Replicas         int      `json:"replicas"`
	Alerts           bool     `json:"alerts"`
	Dashboard        bool     `json:"dashboard"`
	BackupIdentity   bool     `json:"backupIdentity"`

	ServiceAccountAnnotations map[string]string `json:"serviceAccountAnnotations"`
	// HostMinor is the cluster's minor version as it reports it, such as 29+. It is empty if that is not known.
	HostMinor string `json:"-"`
}

// chartFiles is Helm's .Files.
type chartFiles struct{}

func (chartFiles) Get(name string) (string, error) {
	content, err := chart.ReadFile("chart/" + name)
	return string(content), err
}

func readDefaults[T any](into *T) {
	content, err := chart.ReadFile("chart/values.yaml")
	utilruntime.Must(errors.Join(err, yaml.Unmarshal(content, into)))
}

// Defaults are the chart's.
func Defaults() (values Values) {
	readDefaults(&values)
	return values
}

// helmFunctions are all of Helm's that the chart may use. Its values have no static type.
var helmFunctions = template.FuncMap{
	"quote":     strconv.Quote,
	"list":      func(items ...string) []string { return items },
	"has":       func(item string, items []string) bool { return slices.Contains(items, item) },
	"join":      func(separator string, items []string) string { return strings.Join(items, separator) },
	"hasPrefix": func(prefix, text string) bool { return strings.HasPrefix(text, prefix) },
	"indent": func(width int, text string) string {
		return strings.Repeat(" ", width) + strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", width))
	},
	"toJson": func(value any) (string, error) {
		encoded, err := json.Marshal(value)
		return string(encoded), err
	},
}

// Manifests are objects in the order in which they are applied. The first is the namespace.
type Manifests []*unstructured.Unstructured

// Render returns the chart's objects for a namespace.
func Render(namespace string, values Values) (Manifests, error) {
	if err := values.check(namespace); err != nil {
		return nil, err
	}
	all := map[string]any{}
	readDefaults(&all)
	all["image"], all["imagePullSecrets"] = values.Image, values.ImagePullSecrets
	all["components"], all["backupEndpoints"] = values.Components, values.BackupEndpoints
	all["replicas"], all["alerts"] = values.Replicas, values.Alerts
	all["dashboard"], all["backupIdentity"] = values.Dashboard, values.BackupIdentity
	all["serviceAccountAnnotations"] = values.ServiceAccountAnnotations
	var scope struct {
		Values       map[string]any
		Release      struct{ Namespace string }
		Capabilities struct{ KubeVersion struct{ Minor string } }
		Files        chartFiles
	}
	scope.Values, scope.Release.Namespace, scope.Capabilities.KubeVersion.Minor = all, namespace, values.HostMinor

	templates, err := template.New("").Funcs(helmFunctions).ParseFS(chart, "chart/templates/*")
	if err != nil {
		return nil, err
	}
	var rendered bytes.Buffer
	fmt.Fprintf(&rendered, "apiVersion: v1\nkind: Namespace\nmetadata: {name: %q}\n", namespace)
	files, err := chart.ReadDir("chart/templates")
	for _, file := range files {
		rendered.WriteString("\n---\n")
		err = errors.Join(err, templates.ExecuteTemplate(&rendered, file.Name(), scope))
	}
	var manifests Manifests
	for decoder := yamlstream.NewYAMLToJSONDecoder(&rendered); err == nil; {
		object := &unstructured.Unstructured{}
		if err = decoder.Decode(&object.Object); len(object.Object) > 0 {
			manifests = append(manifests, object)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return manifests, nil
}

func (v Values) check(namespace string) error {
	switch {
	case len(validation.IsDNS1123Label(namespace)) > 0:
		return fmt.Errorf("%q cannot name a namespace", namespace)
	case v.Image == "" || strings.ContainsAny(v.Image, " \t\r\n$"):
		return fmt.Errorf("%q cannot name an image", v.Image)
	case v.Replicas < 0:
		return errors.New("--replicas cannot be below zero")
	}
	return errors.Join(operator.CheckComponents(v.Components), pod.BackupEndpoints(v.BackupEndpoints).Check())
}

func (m Manifests) has(kind string, object metav1.Object) bool {
	return slices.ContainsFunc(m, func(wanted *unstructured.Unstructured) bool {
		sameName := wanted.GetName() == object.GetName() && wanted.GetNamespace() == object.GetNamespace()
		return sameName && wanted.GetKind() == kind
	})
}

// Write prints the manifests as YAML.
func (m Manifests) Write(out io.Writer) error {
	for _, object := range m {
		encoded, err := yaml.Marshal(object.Object)
		if err == nil {
			_, err = fmt.Fprintf(out, "---\n%s", encoded)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
