package spec

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// checkQuantities names the field of a malformed quantity or duration, which the decoder's own error does not.
func checkQuantities(document []byte) error {
	var raw struct {
		Spec struct {
			Etcd             struct{ Quota, HeartbeatInterval, ElectionTimeout json.RawMessage }
			APIServer        struct{ ShutdownDelay json.RawMessage }
			ProgressDeadline json.RawMessage
			Storage          struct{ Size json.RawMessage }
			Pods             struct {
				Resources map[string]map[string]map[string]json.RawMessage
			}
		}
	}
	// The strict decoder reports a document of another shape.
	_ = json.Unmarshal(document, &raw)
	fields := map[string]json.RawMessage{
		"spec.etcd.quota": raw.Spec.Etcd.Quota, "spec.storage.size": raw.Spec.Storage.Size,
	}
	for part, kinds := range raw.Spec.Pods.Resources {
		for kind, resources := range kinds {
			for name, value := range resources {
				fields[fmt.Sprintf("spec.pods.resources.%s.%s.%s", part, kind, name)] = value
			}
		}
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if value := fields[field]; value != nil && new(resource.Quantity).UnmarshalJSON(value) != nil {
			return fmt.Errorf("%s: %s is not a quantity such as 512Mi or 2Gi", field, value)
		}
	}
	durations := map[string]json.RawMessage{
		"spec.etcd.heartbeatInterval":  raw.Spec.Etcd.HeartbeatInterval,
		"spec.progressDeadline":        raw.Spec.ProgressDeadline,
		"spec.etcd.electionTimeout":    raw.Spec.Etcd.ElectionTimeout,
		"spec.apiServer.shutdownDelay": raw.Spec.APIServer.ShutdownDelay,
	}
	for _, field := range slices.Sorted(maps.Keys(durations)) {
		if value := durations[field]; value != nil && json.Unmarshal(value, new(*metav1.Duration)) != nil {
			return fmt.Errorf("%s: %s is not a duration such as 500ms or 2m", field, value)
		}
	}
	return nil
}
