// Package client declares what commands need of a control plane, and holds what its two
// implementations share. The packages local and hosted below it implement it.
package client

import (
	"context"
	"fmt"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/pki"
	"github.com/garboard/garboard/internal/controlplane/plan"
)

// Plane is one control plane, which need not exist yet. No method waits for a change to be rolled out.
type Plane interface {
	Ref() plan.Ref
	// Where says where the plane's data is.
	Where() string
	// HasData says whether there is anything that a restore would replace.
	HasData(ctx context.Context) (bool, error)
	Status(ctx context.Context) (StatusReport, error)
	// Logs calls show with each selected line.
	Logs(ctx context.Context, query LogQuery, show func(instance, line string)) error
	// Kubeconfig returns a self-contained kubeconfig for the admin.
	Kubeconfig(ctx context.Context) ([]byte, error)
	// IssueKubeconfig returns a new one, for any user and any lifetime.
	IssueKubeconfig(ctx context.Context, identity pki.Identity) ([]byte, error)
	// Keys are those that the plane's instances use.
	Keys(ctx context.Context) (*pki.Keys, error)
	// UseOwnCA gives the plane a CA of the user's, with the next Up. That must include the edit that it returns.
	UseOwnCA(ctx context.Context, own *pki.OwnCA) (Edit, error)
	// KubeconfigPath is a file in which the admin's is kept valid. It is empty if there is none.
	KubeconfigPath() string

	// Up creates or starts the plane, with an edit of its spec. It returns the spec's generation.
	Up(ctx context.Context, edit Edit) (generation int64, err error)
	// Change edits the spec of a plane that is up.
	Change(ctx context.Context, edit Edit) (generation int64, err error)
	// Forecast returns the steps that an edit would lead to, and changes nothing.
	Forecast(ctx context.Context, edit Edit) ([]plan.Step, error)
	// Down stops the plane and keeps its data. Delete removes the data too.
	Down(ctx context.Context) error
	Delete(ctx context.Context) error

	// BackupSource asks the members directly, so it needs neither a supervisor nor an operator.
	BackupSource(ctx context.Context) (backup.Source, error)
	// ID is that in the names of the plane's backups. It is empty if the plane's state cannot be read.
	ID(ctx context.Context) string
	// OwnBackups opens the place for the backups that Garboard takes by itself, even if the plane is gone.
	OwnBackups(ctx context.Context) (backup.Store, error)
	// OpenBackups opens the backups on a PersistentVolumeClaim beside the plane.
	OpenBackups(ctx context.Context, claim string) (backup.Store, error)
	// Restore returns when the plane has switched to the backup, and says where what it replaced is kept.
	Restore(ctx context.Context, from *backup.Verified, options RestoreOptions) (setAside string, err error)
}

// Edit changes a spec. It may be called more than once.
type Edit func(*v1alpha1.ControlPlaneSpec)

// StatusReport is a plane with its status, and the steps that have been taken lately, where those are known.
type StatusReport struct {
	Plane  v1alpha1.ControlPlane `json:"plane"`
	Events []Event               `json:"events,omitempty"`
}

// Event is a step that was taken.
type Event struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// SleepingError refuses a command that needs a plane's instances.
func SleepingError(ref plan.Ref) error {
	return fmt.Errorf("%s is sleeping; `%s` wakes it", ref.Name, ref.Command("up"))
}
