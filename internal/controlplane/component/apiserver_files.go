package component

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/pki"
)

// These paths let a service outside the cluster verify its service account tokens.
const discoveryPath, jwksPath = "/.well-known/openid-configuration", "/openid/v1/jwks"

// anonymousAccess opens the health paths, and the ConfigMap from which a joining node learns the CA.
func anonymousAccess(config v1alpha1.APIServer) json.RawMessage {
	paths := []string{"/healthz", "/livez", "/readyz", "/api/v1/namespaces/kube-public/configmaps/cluster-info"}
	if config.PublicIssuerDiscovery {
		paths = append(paths, discoveryPath, jwksPath)
	}
	var conditions []string
	for _, path := range paths {
		conditions = append(conditions, fmt.Sprintf(`{"path": %q}`, path))
	}
	return fmt.Appendf(nil, `{"enabled": true, "conditions": [%s]}`, strings.Join(conditions, ", "))
}

func authenticationConfiguration(config v1alpha1.APIServer) ([]byte, error) {
	fields, err := embedded("apiServer.authentication", config.Authentication,
		"apiserver.config.k8s.io/v1beta1", "AuthenticationConfiguration")
	if err != nil {
		return nil, err
	}
	if _, set := fields["anonymous"]; set {
		return nil, errors.New("spec.apiServer.authentication: Garboard owns its anonymous section")
	}
	fields["anonymous"] = anonymousAccess(config)
	return json.Marshal(fields)
}

func auditPolicy(given *runtime.RawExtension) ([]byte, error) {
	fields, err := embedded("apiServer.auditPolicy", given, "audit.k8s.io/v1", "Policy")
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// embedded opens a document inside the spec, which may leave out its apiVersion and kind.
// The rest is for the program that reads it to judge, since it differs between versions.
func embedded(field string, given *runtime.RawExtension, apiVersion, kind string) (map[string]json.RawMessage, error) {
	wantedKind := fmt.Appendf(nil, "%q", kind)
	fields := map[string]json.RawMessage{"apiVersion": fmt.Appendf(nil, "%q", apiVersion), "kind": wantedKind}
	if given == nil || given.Raw == nil {
		return fields, nil
	}
	if json.Unmarshal(given.Raw, &fields) != nil || !bytes.Equal(fields["kind"], wantedKind) {
		return nil, fmt.Errorf("spec.%s must be an object of kind %s", field, kind)
	}
	return fields, nil
}

func encryptionConfiguration(keys []pki.SecretKey) []byte {
	var listed []string
	for _, key := range keys {
		secret := base64.StdEncoding.EncodeToString(key.Secret)
		listed = append(listed, fmt.Sprintf(`{"name": %q, "secret": %q}`, key.Name, secret))
	}
	return fmt.Appendf(nil,
		`{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [
	{"resources": ["secrets"], "providers": [{"secretbox": {"keys": [%s]}}]}]}`, strings.Join(listed, ", "))
}
