// Package spec reads, defaults and validates ControlPlane documents.
package spec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/plaintext"
)

// Kind is the kind of the documents that this package reads.
const Kind = "ControlPlane"

// Parse reads one ControlPlane in YAML or JSON. A field that it does not know is an error.
func Parse(content []byte) (v1alpha1.ControlPlane, error) {
	var plane v1alpha1.ControlPlane
	document, err := onlyDocument(content)
	if err != nil {
		return plane, err
	}
	if err := checkQuantities(document); err != nil {
		return plane, err
	}
	unknown, err := strictjson.UnmarshalStrict(document, &plane)
	if err != nil {
		return plane, explainType(err)
	}
	if plane.APIVersion != v1alpha1.GroupVersion.String() || plane.Kind != Kind {
		return plane, fmt.Errorf("want apiVersion %s and kind %s, found %q and %q",
			v1alpha1.GroupVersion, Kind, plane.APIVersion, plane.Kind)
	}
	if len(unknown) > 0 {
		return plane, unknown[0]
	}
	plane.Spec.Version = NormalVersion(plane.Spec.Version)
	if plane.Spec.AvailabilityPolicy != "" {
		plane.Spec.AvailabilityPolicy, err = ParsePolicy(string(plane.Spec.AvailabilityPolicy))
	}
	return plane, err
}

// onlyDocument returns, as JSON, the one document in a file that is not empty.
func onlyDocument(content []byte) ([]byte, error) {
	content, err := plaintext.Decode(content)
	if err != nil {
		return nil, err
	}
	// Not all JSON is YAML: the two differ in their escapes.
	if json.Valid(content) {
		return content, nil
	}
	var found []byte
	decoder := goyaml.NewDecoder(bytes.NewReader(content))
	for decoder.SetStrict(true); ; {
		var document any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return yaml.YAMLToJSON(found)
		case err != nil:
			return nil, err
		case document == nil:
		case found != nil:
			return nil, errors.New("it holds more than one document")
		default:
			if found, err = goyaml.Marshal(document); err != nil {
				return nil, err
			}
		}
	}
}

// wrongType matches encoding/json's words, whose error type the strict decoder keeps to itself.
var wrongType = regexp.MustCompile(
	`^json: cannot unmarshal (\S+).* into Go (?:struct field \w*\.(\S+)|value) of type (\S+)$`)

func explainType(err error) error {
	match := wrongType.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	// The decoder also names the Go struct that the parts have in common, which no document has.
	found, field, goType := match[1], strings.Replace(match[2], ".Component.", ".", 1), match[3]
	if goType == "string" && (found == "number" || found == "bool") {
		return fmt.Errorf("%s must be text: put it in quotes", field)
	}
	return fmt.Errorf("%s must be %s", cmp.Or(field, "the document"), describeType(goType))
}

func describeType(goType string) string {
	switch {
	case goType == "string" || strings.HasSuffix(goType, "Policy"):
		return "text"
	case goType == "bool":
		return "true or false"
	case strings.HasPrefix(goType, "int"):
		return "a whole number"
	case strings.HasPrefix(goType, "[]"):
		return "a list"
	case strings.HasPrefix(goType, "map[") || strings.HasPrefix(goType, "v1alpha1."):
		return "a map"
	}
	return "of the type " + goType[strings.LastIndex(goType, ".")+1:]
}

// ParsePolicy reads an availability policy or its short name, in any letter case.
func ParsePolicy(text string) (v1alpha1.AvailabilityPolicy, error) {
	switch strings.ToLower(text) {
	case "singlereplica", "single":
		return v1alpha1.SingleReplica, nil
	case "highlyavailable", "ha":
		return v1alpha1.HighlyAvailable, nil
	}
	return "", fmt.Errorf("unknown availability policy %q: use SingleReplica (single) or HighlyAvailable (ha)", text)
}

// NormalVersion drops the v that Kubernetes puts before its versions.
func NormalVersion(version string) string { return strings.TrimPrefix(version, "v") }

// Defaults is what a new plane has where its spec is silent.
var Defaults = v1alpha1.ControlPlaneSpec{
	Version:            kubeversion.Default,
	AvailabilityPolicy: v1alpha1.SingleReplica,
	Networking: v1alpha1.Networking{
		ServiceCIDR: "10.96.0.0/12", PodCIDR: "10.244.0.0/16", DNSDomain: "cluster.local",
	},
}

// WithDefaults completes the spec of a new plane.
func WithDefaults(s v1alpha1.ControlPlaneSpec) v1alpha1.ControlPlaneSpec {
	s.Version = cmp.Or(s.Version, kubeversion.DefaultFor(s.EmulatedVersion))
	return Inherit(s, Defaults)
}

// Inherit fills the fields that must have a value from the defaults or from the stored spec.
func Inherit(s, from v1alpha1.ControlPlaneSpec) v1alpha1.ControlPlaneSpec {
	// A version with no emulation ends it, so only a spec that names neither keeps it.
	if s.Version == "" && s.EmulatedVersion == "" {
		s.EmulatedVersion = from.EmulatedVersion
	}
	s.Version, s.EmulatedVersion = cmp.Or(NormalVersion(s.Version), from.Version), NormalVersion(s.EmulatedVersion)
	if s.EmulatedVersion == kubeversion.MinorVersion(kubeversion.MinorOf(s.Version)) {
		s.EmulatedVersion = ""
	}
	s.AvailabilityPolicy = cmp.Or(s.AvailabilityPolicy, from.AvailabilityPolicy)
	s.Endpoint.Host = cmp.Or(s.Endpoint.Host, from.Endpoint.Host)
	s.Endpoint.Listen = cmp.Or(s.Endpoint.Listen, from.Endpoint.Listen)
	s.Networking.ServiceCIDR = cmp.Or(s.Networking.ServiceCIDR, from.Networking.ServiceCIDR)
	s.Networking.PodCIDR = cmp.Or(s.Networking.PodCIDR, from.Networking.PodCIDR)
	s.Networking.DNSDomain = cmp.Or(s.Networking.DNSDomain, from.Networking.DNSDomain)
	s.Requests.Restart = cmp.Or(s.Requests.Restart, from.Requests.Restart)
	s.Requests.RotateCertificates = cmp.Or(s.Requests.RotateCertificates, from.Requests.RotateCertificates)
	s.Requests.RotateKeys = cmp.Or(s.Requests.RotateKeys, from.Requests.RotateKeys)
	s.Requests.FinishRotation = cmp.Or(s.Requests.FinishRotation, from.Requests.FinishRotation)
	s.Requests.ForceFinishRotation = cmp.Or(s.Requests.ForceFinishRotation, from.Requests.ForceFinishRotation)
	s.Requests.Recover = cmp.Or(s.Requests.Recover, from.Requests.Recover)
	s.Requests.Restore = cmp.Or(s.Requests.Restore, from.Requests.Restore)
	return s
}

// Equal compares specs as JSON, in which the layout of an embedded document does not count.
func Equal(a, b v1alpha1.ControlPlaneSpec) bool {
	encodedA, errA := json.Marshal(a)
	encodedB, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(encodedA, encodedB)
}
