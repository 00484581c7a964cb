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
