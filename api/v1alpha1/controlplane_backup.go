package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Backup says where Garboard puts the backups that it takes by itself: on a schedule, and before a change of version.
type Backup struct {
	// Schedule is a cron expression in UTC, or such as @daily or "@every 6h". It needs keep.
	// +kubebuilder:validation:MaxLength=1024
	Schedule string `json:"schedule,omitempty"`
	// Keep is how many scheduled backups are kept, and how many from before changes of version.
	// Left out, none is deleted.
	// +kubebuilder:validation:Minimum=1
	Keep int32 `json:"keep,omitempty"`
	// To is s3://BUCKET/PREFIX, or for a local plane an absolute folder. The default is a folder beside
	// the state folder, and for a hosted plane a volume claim. Both outlive the plane.
	To string `json:"to,omitempty"`
	S3 S3     `json:"s3,omitzero"`
	// Recipients are public keys of age. Every backup is encrypted, and any one of their identities decrypts it.
	Recipients *Recipients `json:"recipients,omitempty"`
	// Continuous also saves every write between two scheduled backups. It needs a schedule, and S3 if hosted.
	Continuous bool `json:"continuous,omitempty"`
}

// Recipients is a list of public keys such as age1... A Backup points to it, and so stays comparable.
// +kubebuilder:validation:MaxItems=32
// +kubebuilder:validation:items:MaxLength=4096
// +kubebuilder:validation:items:Pattern=`^age1[a-z0-9]+$`
type Recipients []string

// List returns the recipients, of which a nil pointer has none.
func (r *Recipients) List() []string {
	if r == nil {
		return nil
	}
	return *r
}

// RestoreFrom says which backup a new plane starts from.
type RestoreFrom struct {
	// Location is a file or a folder, as garboard restore takes it after --from.
	// A hosted plane reads s3:// with spec.backup.s3, or claim://.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(s3|claim)://.+`
	Location string `json:"location"`
	// PlaneID chooses among the planes that have backups in a folder. garboard backups shows the IDs.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{6}$`
	PlaneID string `json:"planeID,omitempty"`
	// At is a time in RFC 3339, or a revision. The default is the latest that can be restored.
	// +kubebuilder:validation:MaxLength=64
	At string `json:"at,omitempty"`
	// IdentitySecret names a Secret with the identities of age in its key "identity".
	// It is read only until the plane has its data, and can then be deleted.
	// +kubebuilder:validation:MaxLength=253
	IdentitySecret string `json:"identitySecret,omitempty"`
}

// ContinuousBackupStatus says how much would be lost with the plane.
type ContinuousBackupStatus struct {
	// AtRiskSeconds is how far back the writes reach that are not saved yet, rounded up to tens of seconds.
	AtRiskSeconds int64 `json:"atRiskSeconds"`
	// LastGap describes the last span of writes that could not be saved.
	LastGap string `json:"lastGap,omitempty"`
}

// S3 says how to reach S3-compatible storage.
type S3 struct {
	// Endpoint is the URL of the service. The default is Amazon's.
	Endpoint string `json:"endpoint,omitempty"`
	Region   string `json:"region,omitempty"`
	// CredentialsFile is a local plane's, in the form of ~/.aws/credentials.
	// The default is the supervisor's environment, then that file.
	CredentialsFile string `json:"credentialsFile,omitempty"`
	// CredentialsSecret is a hosted plane's: a Secret beside it with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
	// The Secret needs the label garboard.dev/backup-credentials=true.
	CredentialsSecret string `json:"credentialsSecret,omitempty"`
	// OperatorIdentity makes a hosted plane use the operator's own cloud identity in place of a Secret.
	// Whoever installs the operator must allow that.
	OperatorIdentity bool `json:"operatorIdentity,omitempty"`
}

// BackupStatus describes a backup that was written whole.
type BackupStatus struct {
	Time metav1.Time `json:"time"`
	// Location is what garboard restore takes after --from.
	Location string `json:"location"`
}
