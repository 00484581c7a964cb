package pod

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/platform"
	"github.com/garboard/garboard/internal/controlplane/platform/pod/objects"
	"github.com/garboard/garboard/internal/controlplane/state"
)

// LabelBackupCredentials on a Secret lets the ControlPlanes in its namespace use it for backups.
const LabelBackupCredentials = "garboard.dev/backup-credentials"

// optInInterval is the time between two reads of the labels on a plane's credentials.
const optInInterval = 15 * time.Second

// BackupEndpoints are the S3 services that the operator may call besides Amazon's, as SCHEME://HOST[:PORT].
// The entry * allows all.
type BackupEndpoints []string

// Check refuses an entry that could match nothing.
func (allowed BackupEndpoints) Check() error {
	for _, entry := range allowed {
		if entry != "*" && origin(entry) == "" {
			return fmt.Errorf("the backup endpoint %q is neither a URL such as https://s3.example.com nor *", entry)
		}
	}
	return nil
}

// origin is all of an endpoint that the S3 client uses. It is empty for text that is not such a URL.
func origin(endpoint string) string {
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return ""
	}
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

// checkOptIn says what must be allowed before the operator sends a plane's keys to an endpoint,
// signed with a Secret or with its own identity.
func (o Options) checkOptIn(s3 v1alpha1.S3, credentials metav1.Object) error {
	var missing []string
	listed := slices.ContainsFunc(o.BackupEndpoints, func(entry string) bool {
		return entry == "*" || origin(entry) == origin(s3.Endpoint)
	})
	if s3.Endpoint != "" && !listed {
		missing = append(missing, "add "+origin(s3.Endpoint)+" to the operator's --backup-endpoints")
	}
	if s3.OperatorIdentity && !o.BackupIdentity {
		missing = append(missing, "install the operator with --backup-identity")
	}
	if !s3.OperatorIdentity && credentials.GetLabels()[LabelBackupCredentials] != "true" {
		missing = append(missing, fmt.Sprintf("run `kubectl label secret -n %s %s %s=true`",
			credentials.GetNamespace(), credentials.GetName(), LabelBackupCredentials))
	}
	if len(missing) > 0 {
		return errors.New(strings.Join(missing, ", and "))
	}
	return nil
}

func isInherited(plane *state.Plane) bool {
	return plane.Hosted.InheritedBackups == state.DestinationOf(plane.Spec)
}

// Backups opens S3, or the plane's claim for backups through a pod.
func (p *Platform) Backups(plane *state.Plane) func(context.Context) (backup.Store, error) {
	wanted, inherited := plane.Spec.Backup, isInherited(plane)
	if wanted.To != "" {
		return func(ctx context.Context) (backup.Store, error) { return p.openBucket(ctx, wanted, inherited) }
	}
	claim := p.builder(plane).BackupClaim()
	server := BackupServer{
		Host: p.Host, Claim: claim.Name, Pod: p.Of(objects.SuffixBackups), Image: p.layout.Image,
		Pods: *plane.Spec.Pods.DeepCopy(), Owners: []metav1.OwnerReference{p.owner},
	}
	size := plane.Spec.Storage.Size
	return func(ctx context.Context) (backup.Store, error) {
		if err := p.Client.Create(ctx, claim); client.IgnoreAlreadyExists(err) != nil {
			return nil, err
		}
		var found corev1.PersistentVolumeClaim
		err := p.Live.Get(ctx, client.ObjectKeyFromObject(claim), &found)
		if err == nil && found.Labels[objects.LabelBackups] != "" && isTooSmall(&found, size) {
			// If the volume cannot grow, the backup may fit all the same, and says so if it does not.
			_ = p.expand(ctx, &found, *size)
		}
		return server.Open(ctx)
	}
}

func (p *Platform) openBucket(ctx context.Context, wanted v1alpha1.Backup, inherited bool) (backup.Store, error) {
	var secret corev1.Secret
	if wanted.S3.OperatorIdentity {
		if err := p.options.checkOptIn(wanted.S3, &secret); err != nil {
			return nil, fmt.Errorf("backups to %s are not allowed; to allow them, %w", wanted.To, err)
		}
		access, err := backup.PodIdentityAccess()
		if err != nil {
			return nil, err
		}
		return backup.OpenS3(wanted.To, wanted.S3, access)
	}
	key := client.ObjectKey{Namespace: p.Namespace, Name: wanted.S3.CredentialsSecret}
	if err := p.Live.Get(ctx, key, &secret); err != nil {
		return nil, fmt.Errorf("cannot read the S3 credentials: %w", err)
	}
	if err := p.options.checkOptIn(wanted.S3, &secret); err != nil && !inherited {
		return nil, fmt.Errorf("backups to %s are not allowed; to allow them, %w", wanted.To, err)
	}
	access, err := backup.SecretAccess(secret.Data)
	if err != nil {
		return nil, fmt.Errorf("cannot use the Secret %s: %w", secret.Name, err)
	}
	return backup.OpenS3(wanted.To, wanted.S3, access)
}

// optInCheck is the last check of a destination.
type optInCheck struct {
	destination state.BackupDestination
	at          time.Time
	missing     error
}

// backupNotices warns of a destination that is not allowed, before a backup is needed.
func (p *Platform) backupNotices(ctx context.Context, plane *state.Plane) []platform.Notice {
	destination := state.DestinationOf(plane.Spec)
	if destination.To == "" {
		return nil
	}
	if p.optIn.destination != destination || time.Since(p.optIn.at) > optInInterval {
		secret := SecretMetadata()
		secret.Namespace, secret.Name = p.Namespace, destination.S3.CredentialsSecret
		// A Secret that cannot be read has no label.
		_ = p.Live.Get(ctx, client.ObjectKeyFromObject(secret), secret)
		missing := p.options.checkOptIn(destination.S3, secret)
		p.optIn = optInCheck{destination: destination, at: time.Now(), missing: missing}
	}
	if p.optIn.missing == nil {
		// From now on, taking the permission away takes effect.
		plane.Hosted.InheritedBackups = state.BackupDestination{}
		return nil
	}
	problem := "are not allowed"
	if isInherited(plane) {
		problem = "go on only because an earlier release set them up, and stop if their destination changes"
	}
	message := fmt.Sprintf("backups to %s %s; to allow them, %s", destination.To, problem, p.optIn.missing)
	return []platform.Notice{{Effect: platform.Warns, Message: message}}
}
