// Command crd finishes the CRDs with a plane's spec, once controller-gen has written them. It adds the CEL rules that
// are generated from Garboard's own tables, and drops the descriptions that Kubernetes' types bring along.
package main

import (
	"log"
	"os"
	"slices"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: crd FILE...")
	}
	for _, path := range os.Args[1:] {
		if err := finish(path); err != nil {
			log.Fatal(err)
		}
	}
}

func finish(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd apiextensions.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(content, &crd); err != nil {
		return err
	}
	schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	dropDescriptions(schema, false)
	// A template has no status. Its spec is checked when a plane is made from it.
	if _, isPlane := schema.Properties["status"]; isPlane {
		for _, c := range checks() {
			schema.XValidations = append(schema.XValidations, c.rules()...)
		}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&crd)
	if err != nil {
		return err
	}
	delete(fields, "status")
	if content, err = yaml.Marshal(fields); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), content...), 0o644)
}

// borrowed are the fields whose types are Kubernetes' own. With their descriptions, the CRD would be
// too large for kubectl apply, which stores a copy in an annotation.
var borrowed = []string{"sidecars", "volumes", "volumeMounts", "env", "affinity", "topologySpreadConstraints"}

func dropDescriptions(schema *apiextensions.JSONSchemaProps, drop bool) {
	for name, property := range schema.Properties {
		if drop {
			property.Description = ""
		}
		dropDescriptions(&property, drop || slices.Contains(borrowed, name))
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		if drop {
			schema.Items.Schema.Description = ""
		}
		dropDescriptions(schema.Items.Schema, drop)
	}
}
