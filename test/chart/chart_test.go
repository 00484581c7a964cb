// Package chart_test checks the Helm chart with the real helm and promtool.
package chart_test

import (
	"errors"
	"fmt"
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
		"image=a.test/b:c,imagePullSecrets={d,e},replicas=1,alerts=true," +
			"dashboard=true,backupIdentity=true,serviceAccountAnnotations.role=f," +
			"components={controlplane,cluster-api}": {
			Image:            "a.test/b:c",
			ImagePullSecrets: []string{"d", "e"},
			Components:       []string{"controlplane", "cluster-api"},
			Replicas:         1,
			Alerts:           true,
			Dashboard:        true,
			BackupIdentity:   true,

			ServiceAccountAnnotations: map[string]string{"role": "f"},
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

func TestADefaultInstallHasNothingOfClusterAPI(t *testing.T) {
	template := exec.Command(harness.Tool(t, "helm"), "template", "../../internal/install/chart")
	if manifests := harness.Run(t, template).OK().Stdout; strings.Contains(manifests, "cluster.x-k8s.io") {
		t.Error("the default manifests name Cluster API's groups")
	}
}

// Without the label, clusterctl would move a Cluster and leave its control plane to the garbage collector.
func TestClusterctlSeesTheProvidersKindsAfterAnyInstall(t *testing.T) {
	template := exec.Command(harness.Tool(t, "helm"), "template", "../../internal/install/chart",
		"--set", "components={controlplane,cluster-api}")
	found := objects(t, harness.Run(t, template).OK().Stdout)
	for _, plural := range []string{"garboardcontrolplanes", "garboardcontrolplanetemplates"} {
		crd := found["CustomResourceDefinition "+plural+".controlplane.cluster.x-k8s.io"]
		if _, labelled := crd.GetLabels()["clusterctl.cluster.x-k8s.io"]; !labelled {
			t.Errorf("%s has the labels %v", plural, crd.GetLabels())
		}
	}
}

func TestTheOperatorHasAnEmptyDirOnlyOnRequest(t *testing.T) {
	for _, asked := range []bool{false, true} {
		template := exec.Command(harness.Tool(t, "helm"), "template", "../../internal/install/chart",
			"--show-only", "templates/operator.yaml", "--set", fmt.Sprint("tmpVolume=", asked))
		manifests := harness.Run(t, template).OK(fmt.Sprint("readOnlyRootFilesystem: ", asked)).Stdout
		if strings.Contains(manifests, "emptyDir") != asked {
			t.Errorf("with tmpVolume=%t:\n%s", asked, manifests)
		}
	}
}

func TestAlertRules(t *testing.T) {
	harness.Run(t, exec.Command(harness.Tool(t, "promtool"), "test", "rules", "testdata/alerts.yaml")).OK("SUCCESS")
}

func TestAHostWithNoAdmissionPoliciesRefusesPodExtensions(t *testing.T) {
	for version, want := range map[string]string{
		"1.29.9": "--refuse-pod-extensions", "1.30.0": "kind: ValidatingAdmissionPolicy",
	} {
		template := exec.Command(harness.Tool(t, "helm"), "template", "../../internal/install/chart", "--kube-version",
			version)
		manifests := harness.Run(t, template).OK(want).Stdout
		if strings.Contains(manifests, "--refuse-pod-extensions") == strings.Contains(manifests,
			"kind: ValidatingAdmissionPolicy") {
			t.Errorf("%s should have one of the two", version)
		}
	}
}

func TestEachAlertPointsToItsEntryInTheManual(t *testing.T) {
	rules, manual := harness.Source(t, "internal/install/chart/files/alerts.yaml"),
		harness.Source(t, "docs/failure-modes.md")
	for _, rule := range strings.Split(rules, "- alert: ")[1:] {
		name, _, _ := strings.Cut(rule, "\n")
		if !strings.Contains(rule, "docs/failure-modes.md#"+strings.ToLower(name)+"\n") ||
			!strings.Contains(manual, "\n### "+name+"\n") {
			t.Errorf("%s has no link, or no entry", name)
		}
	}
}
