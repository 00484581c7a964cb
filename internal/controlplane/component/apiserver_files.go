package component

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
)

// Anonymous requests reach the health paths, and the ConfigMap from which a joining node learns the CA.
const anonymousAccess = `{"enabled": true, "conditions": [
	{"path": "/healthz"}, {"path": "/livez"}, {"path": "/readyz"},
	{"path": "/api/v1/namespaces/kube-public/configmaps/cluster-info"}]}`

func authenticationConfiguration(given *runtime.RawExtension) ([]byte, error) {
	fields, err := embedded("authentication", given, "apiserver.config.k8s.io/v1beta1", "AuthenticationConfiguration")
	if err != nil {
		return nil, err
	}
	if _, set := fields["anonymous"]; set {
		return nil, errors.New("spec.apiServer.authentication: Garboard owns its anonymous section")
	}
	fields["anonymous"] = json.RawMessage(anonymousAccess)
	return json.Marshal(fields)
}

func auditPolicy(given *runtime.RawExtension) ([]byte, error) {
	fields, err := embedded("auditPolicy", given, "audit.k8s.io/v1", "Policy")
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// embedded opens a document inside the spec, which may leave out its apiVersion and kind.
// The rest is kube-apiserver's to judge, since it differs between versions.
func embedded(field string, given *runtime.RawExtension, apiVersion, kind string) (map[string]json.RawMessage, error) {
	wantedKind := fmt.Appendf(nil, "%q", kind)
	fields := map[string]json.RawMessage{"apiVersion": fmt.Appendf(nil, "%q", apiVersion), "kind": wantedKind}
	if given == nil || given.Raw == nil {
		return fields, nil
	}
	if json.Unmarshal(given.Raw, &fields) != nil || !bytes.Equal(fields["kind"], wantedKind) {
		return nil, fmt.Errorf("spec.apiServer.%s must be an object of kind %s", field, kind)
	}
	return fields, nil
}

func encryptionConfiguration(key []byte) []byte {
	return fmt.Appendf(nil,
		`{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [
	{"resources": ["secrets"], "providers": [{"secretbox": {"keys": [{"name": "key1", "secret": %q}]}}]}]}`,
		bytes.TrimSpace(key))
}
