package objects

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func init() {
	staticObjects = append(staticObjects, func(b Builder) []client.Object {
		return []client.Object{&corev1.ConfigMap{ObjectMeta: b.Owned("novelty")}}
	})
}
