// Package chart_test checks the Helm chart with the real helm and promtool.
package chart_test

import (
	"errors"
	"io"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/test/harness"
)

func objects(t *testing.T, manifests string) map[string]*unstructured.Unstructured {
	found := map[string]*unstructured.Unstructured{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return found
		}
		harness.Must(t, err)
		if len(object.Object) > 0 {
			found[object.GetKind()+" "+object.GetName()] = object
		}
	}
}

func TestHelmAndInstallGiveTheSameObjects(t *testing.T) {
	helm := harness.Tool(t, "helm")
	harness.Run(t, exec.Command(helm, "lint", "../../internal/install/chart")).OK()
	for flags, values := range map[string]install.Values{
		"replicas=2": install.Defaults(),
		"image=a.test/b:c,imagePullSecrets={d,e},replicas=1,alerts=true": {
			Image:            "a.test/b:c",
			ImagePullSecrets: []string{"d", "e"},
			Components:       install.Defaults().Components,
			Replicas:         1,
			Alerts:           true,
		},
	} {
		manifests, err := install.Render("elsewhere", values)
		harness.Must(t, err)
		var printed strings.Builder
		harness.Must(t, manifests[1:].Write(&printed))
		ours := objects(t, printed.String())
		template := exec.Command(helm, "template", "../../internal/install/chart", "-n", "elsewhere", "--set", flags)
		helms := objects(t, harness.Run(t, template).OK().Stdout)
		if _, alerts := ours["PrometheusRule garboard"]; len(ours) != len(helms) || alerts != values.Alerts {
			t.Errorf("%s: install has %d objects, and helm %d", flags, len(ours), len(helms))
		}
		for name, object := range ours {
			if !reflect.DeepEqual(object, helms[name]) {
				t.Errorf("%s: install has\n%v\nand helm\n%v", name, object, helms[name])
			}
		}
	}
}

func TestAlertRules(t *testing.T) {
	harness.Run(t, exec.Command(harness.Tool(t, "promtool"), "test", "rules", "testdata/alerts.yaml")).OK("SUCCESS")
}
