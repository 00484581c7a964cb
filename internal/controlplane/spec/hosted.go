package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// Each pod of a hosted plane has its keys and configuration in this volume, at this path.
const FilesVolume, FilesDir = "files", "/etc/garboard"

// TunnelContainer is the container of an API server's pod that runs the tunnel server.
const TunnelContainer = "tunnel"

// ValidateHosted returns the first fault in the fields that only a hosted plane reads.
func ValidateHosted(s v1alpha1.ControlPlaneSpec) error {
	err := cmp.Or(validateHostedBackup(s.Backup), validatePodMetadata(s.Pods), validateBalancer(s.Endpoint),
		validateRouter(s), validateHostedTunnel(s), validateHostedRestore(s))
	for _, section := range component.Sections(s) {
		err = cmp.Or(err, validateExtensions(section))
	}
	return err
}

// validateHostedBackup refuses what would need the operator's own files.
func validateHostedBackup(b v1alpha1.Backup) error {
	toS3 := strings.HasPrefix(b.To, S3Scheme)
	switch {
	case b.To != "" && !toS3:
		return errors.New("spec.backup.to: a hosted plane backs up to s3://BUCKET/PREFIX, " +
			"or to a PersistentVolumeClaim if the field is left out")
	case b.Continuous && !toS3:
		return errors.New("spec.backup.continuous: a hosted plane needs spec.backup.to in the form s3://BUCKET/PREFIX")
	case toS3 && b.S3.CredentialsSecret == "" && !b.S3.OperatorIdentity:
		return errors.New("spec.backup.s3.credentialsSecret must name a Secret with the credentials")
	case b.S3.CredentialsSecret != "" && b.S3.OperatorIdentity:
		return errors.New("spec.backup.s3 takes either credentialsSecret or operatorIdentity")
	}
	return nil
}

func validateHostedRestore(s v1alpha1.ControlPlaneSpec) error {
	if s.RestoreFrom != nil && strings.HasPrefix(s.RestoreFrom.Location, S3Scheme) && s.Backup.To == "" {
		return errors.New("spec.restoreFrom reads S3 with spec.backup.s3, so set that and spec.backup.to")
	}
	return nil
}

func validatePodMetadata(pods v1alpha1.Pods) error {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(pods.Labels)),
		slices.Sorted(maps.Keys(pods.Annotations))) {
		if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
			return fmt.Errorf("spec.pods: Garboard owns the label or annotation %s, so remove it", key)
		}
	}
	at := field.NewPath("spec", "pods")
	faults := append(metavalidation.ValidateLabels(pods.Labels, at.Child("labels")),
		apivalidation.ValidateAnnotations(pods.Annotations, at.Child("annotations"))...)
	// Maps have no order, and a status must hold still.
	slices.SortFunc(faults, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return faults.ToAggregate()
}

func validateBalancer(endpoint v1alpha1.Endpoint) error {
	for _, allowed := range endpoint.LoadBalancerSourceRanges {
		if _, err := netip.ParsePrefix(allowed); err != nil {
			return fmt.Errorf("spec.endpoint.loadBalancerSourceRanges: %q is not a range such as 192.0.2.0/24", allowed)
		}
	}
	return nil
}

// validateHostedTunnel lets a plane with no tunnel keep a sidecar of that name.
func validateHostedTunnel(s v1alpha1.ControlPlaneSpec) error {
	const apiPort = 6443
	if s.Tunnel.Port == apiPort || s.Tunnel.Port != 0 && s.Tunnel.Port == s.Endpoint.NodePort {
		return fmt.Errorf("spec.tunnel.port: the API has the port %d", s.Tunnel.Port)
	}
	taken := slices.ContainsFunc(s.APIServer.Sidecars, func(c corev1.Container) bool {
		return c.Name == TunnelContainer
	})
	if taken && (s.Tunnel.Enabled || SharesAddress(s.Endpoint)) {
		return fmt.Errorf("spec.apiServer.sidecars: the name %s is Garboard's", TunnelContainer)
	}
	return nil
}

// validateExtensions refuses what would collide with Garboard's own parts of a pod. The host judges the rest.
func validateExtensions(section component.Section) error {
	for _, sidecar := range section.Settings.Sidecars {
		if name := plan.Part(sidecar.Name); name == plan.Gateway || slices.Contains(plan.KubernetesParts, name) {
			return fmt.Errorf("spec.%s.sidecars: the name %s is Garboard's", section.Field, name)
		}
	}
	if slices.ContainsFunc(section.Settings.Volumes, func(v corev1.Volume) bool { return v.Name == FilesVolume }) {
		return fmt.Errorf("spec.%s.volumes: the name %s is Garboard's", section.Field, FilesVolume)
	}
	for _, mount := range section.Settings.VolumeMounts {
		if strings.HasPrefix(path.Clean(mount.MountPath)+"/", FilesDir+"/") {
			return fmt.Errorf("spec.%s.volumeMounts: %s holds Garboard's files; mount %s elsewhere",
				section.Field, FilesDir, mount.Name)
		}
	}
	return nil
}

// ExtendsPods says whether a spec puts anything in its pods with which they could reach beyond the plane.
func ExtendsPods(s v1alpha1.ControlPlaneSpec) bool {
	if len(s.Pods.Labels)+len(s.Pods.Annotations) > 0 {
		return true
	}
	return slices.ContainsFunc(component.Sections(s), func(section component.Section) bool {
		return len(section.Settings.Sidecars)+len(section.Settings.Volumes)+len(section.Settings.Env) > 0
	})
}
