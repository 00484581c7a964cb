// Command clusterctl writes the files of a release that Cluster API's clusterctl reads.
package main

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/internal/operator"
)

//go:embed templates
var templates embed.FS

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: clusterctl VERSION IMAGE FOLDER")
	}
	if err := write(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func write(release, image, dir string) error {
	parsed, err := version.ParseSemantic(release)
	if err != nil {
		return err
	}
	manifests, err := components(image)
	if err != nil {
		return err
	}
	files, err := fs.Sub(templates, "templates")
	if err != nil {
		return err
	}
	return errors.Join(
		os.CopyFS(dir, files),
		os.WriteFile(filepath.Join(dir, "metadata.yaml"), metadata(parsed), 0o644),
		os.WriteFile(filepath.Join(dir, "control-plane-components.yaml"), manifests, 0o644),
	)
}

// metadata also lists the earlier minor releases, because clusterctl looks up the one that it upgrades from.
func metadata(release *version.Version) []byte {
	text := []byte("apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\nreleaseSeries:\n")
	for minor := range release.Minor() + 1 {
		text = fmt.Appendf(text, "  - {major: %d, minor: %d, contract: v1beta2}\n", release.Major(), minor)
	}
	return text
}

// components are the chart's objects, in the form that clusterctl asks of a provider.
func components(image string) ([]byte, error) {
	// These stand for clusterctl's variables, which the chart would refuse.
	const imageMark, endpointsMark = "image.invalid/garboard", "https://endpoints.invalid"
	values := install.Defaults()
	values.Image, values.BackupEndpoints = imageMark, []string{endpointsMark}
	values.Components = []string{operator.ControlPlanes, operator.ClusterAPI}
	manifests, err := install.Render(install.DefaultNamespace, values)
	if err != nil {
		return nil, err
	}
	ofProvider := labels.Set{clusterv1.ProviderNameLabel: "control-plane-garboard"}
	for _, object := range manifests {
		object.SetLabels(labels.Merge(object.GetLabels(), ofProvider))
		if object.GetKind() == "Deployment" {
			err = errors.Join(err, renameContainer(object, "manager"))
		}
	}
	var text bytes.Buffer
	err = errors.Join(err, manifests.Write(&text))
	return []byte(strings.NewReplacer(
		imageMark, "${GARBOARD_IMAGE:="+image+"}",
		// A default cannot be empty, and Amazon's service is allowed in any case.
		endpointsMark, "${GARBOARD_BACKUP_ENDPOINTS:=https://s3.amazonaws.com}",
	).Replace(text.String())), err
}

func renameContainer(deployment *unstructured.Unstructured, name string) error {
	path := []string{"spec", "template", "spec", "containers"}
	containers, _, err := unstructured.NestedSlice(deployment.Object, path...)
	if err != nil {
		return err
	}
	containers[0].(map[string]any)["name"] = name
	return unstructured.SetNestedSlice(deployment.Object, containers, path...)
}
