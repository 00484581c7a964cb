package pod

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// checkExtensions keeps a ControlPlane's author from reading Secrets through the operator. Other hosts
// have a ValidatingAdmissionPolicy for that.
func (p *Platform) checkExtensions(s v1alpha1.ControlPlaneSpec) error {
	if p.options.RefusePodExtensions && spec.ExtendsPods(s) {
		return errors.New("sidecars, volumes, env and the labels and annotations of pods need a host with " +
			"Kubernetes 1.30 or later; after upgrading the host, install the operator again")
	}
	return p.options.CheckSecretUse(s)
}

// CheckSecretUse is checkExtensions for the fields by which the operator itself reads what the author may not.
func (o Options) CheckSecretUse(s v1alpha1.ControlPlaneSpec) error {
	if o.RefusePodExtensions && (s.Keys.CASecret != "" || s.RestoreFrom != nil) {
		return errors.New("keys.caSecret and restoreFrom need a host with Kubernetes 1.30 or later; " +
			"after upgrading the host, install the operator again")
	}
	return nil
}

// missingSecret names a Secret that a pod cannot mount. The kubelet says that only in an Event.
func (h Host) missingSecret(ctx context.Context, pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		source := volume.Secret
		if source == nil || volume.Name == spec.FilesVolume || ptr.Deref(source.Optional, false) {
			continue
		}
		key := client.ObjectKey{Namespace: pod.Namespace, Name: source.SecretName}
		if apierrors.IsNotFound(h.Live.Get(ctx, key, SecretMetadata())) {
			return "its volume " + volume.Name + " needs the Secret " + key.Name + ", which does not exist"
		}
	}
	return ""
}
