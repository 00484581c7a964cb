package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
)

type restoreFlags struct {
	*upFlags
	from v1alpha1.RestoreFrom
	yes  bool
}

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore [NAME] --from PLACE",
		Short: "Create or replace a control plane from a backup",
		Long: `Create or replace a control plane from a backup. A backup of a local plane can be restored
as a hosted one, and the other way round.

From a folder it restores the latest moment, or the one that --at names. It refuses to choose among
planes that have had the same name.

Every file is verified first. A plane of that name keeps serving until a new etcd member has
the backup's data. It is then stopped, and its data is set aside. The spec and the endpoint are the
backup's, unless flags say otherwise.`,
		Example: "  garboard restore --from plane.tar\n  garboard restore copy --from plane.tar --listen 127.0.0.1\n" +
			"  garboard restore --from s3://bucket/planes/ --identity key.txt --at 14:02:30",
		GroupID: groupRun, Args: cobra.MaximumNArgs(1),
	}
	f := &restoreFlags{upFlags: addUpFlags(cmd)}
	cmd.Flags().StringVar(&f.from.Location, "from", "",
		"a file or a folder: on this machine, s3://BUCKET/KEY or claim://CLAIM/FILE; - is standard input")
	cmd.Flags().StringVar(&f.from.At, "at", "", "a revision, or a time such as 14:02:30 or 2026-12-25T14:02:30Z")
	cmd.Flags().StringVar(&f.from.PlaneID, "plane-id", "",
		"whose backups in a folder are meant, as garboard backups shows it")
	f.identities = addIdentityFlag(cmd)
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask before replacing a plane")
	requireFlags(cmd, "from")
	cmd.RunE, cmd.ValidArgsFunction = f.run, f.place.complete
	return cmd
}

func (f *restoreFlags) run(cmd *cobra.Command, args []string) error {
	name, edit, err := f.choose(cmd, args)
	if err != nil {
		return err
	}
	plane, err := f.place.plane(cmd, name)
	if err != nil {
		return err
	}
	return f.restorePlane(cmd, plane, edit, len(args) > 0 || f.file != "")
}

// restorePlane is told by named whether the user has said which plane is meant.
func (f *restoreFlags) restorePlane(cmd *cobra.Command, plane client.Plane, edit client.Edit, named bool) error {
	identities, err := f.identities.read()
	if err != nil {
		return err
	}
	from, err := f.load(cmd, plane, identities)
	if err != nil {
		return fmt.Errorf("cannot use %s: %w; nothing was changed", f.from.Location, adviseOnBackup(err))
	}
	defer from.Close()
	fmt.Fprintln(cmd.ErrOrStderr(), plaintext.Line(fmt.Sprintf(
		"Verified the backup of %s from %s: Kubernetes %s, revision %d",
		from.Name, from.Time.Format(time.RFC3339), kubeversion.Of(from.Spec), from.Revision)))
	if !from.Founded.IsZero() {
		fmt.Fprintf(cmd.ErrOrStderr(), "Check that it is the plane you mean: that one was created at %s\n",
			from.Founded.Format(time.RFC3339))
	}
	warnAboutBackup(cmd, from.Manifest)
	warnAboutKeys(cmd, plane, from)
	if err := f.consent(cmd, plane, from, named); err != nil {
		return err
	}
	setAside, err := f.restore(cmd, plane, from, edit)
	if err != nil {
		return err
	}
	return f.finish(cmd, plane, change{describe: func(document v1alpha1.ControlPlane) string {
		return describeRestore(plane, from.Manifest, document, setAside)
	}})
}

func describeRestore(plane client.Plane, from backup.Manifest, document v1alpha1.ControlPlane, setAside string) string {
	text := fmt.Sprintf("Control plane %s is restored to %s, at %s. Its data is that of revision %d.\n",
		document.Name, from.Time.Format(time.RFC3339), document.Status.Endpoint, from.Revision)
	text += describeMove(plane, from.Endpoint.URL, document)
	if document.Spec.Backup.Schedule == "" && from.Spec.Backup.Schedule != "" {
		text += "It has no backup schedule. If it is to stay, set spec.backup again.\n"
	}
	if setAside != "" {
		text += "What it replaced is in " + setAside + ".\n"
	}
	return text
}

// describeMove is empty for a plane that is where it was.
func describeMove(plane client.Plane, was string, document v1alpha1.ControlPlane) string {
	if was == "" || document.Status.Endpoint == was {
		return ""
	}
	return fmt.Sprintf("The backup's plane was at %s. If this one replaces it, "+
		"point nodes and kubeconfigs at the new endpoint. `%s` prints a new kubeconfig.\n",
		plaintext.Line(was), plane.Ref().Command("kubeconfig"))
}

func (f *restoreFlags) load(
	cmd *cobra.Command, plane client.Plane, identities backup.Identities,
) (*backup.Verified, error) {
	point, err := spec.ParsePoint(f.from.At, time.Now())
	switch {
	case err != nil:
		return nil, err
	case f.from.Location == "-" && f.from.At != "":
		return nil, errors.New("--at needs a folder of backups")
	case f.from.Location == "-":
		return backup.Verify(cmd.InOrStdin(), identities)
	}
	store, name, err := openToRead(cmd.Context(), plane, f.from.Location)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	warnAboutNamesakes(cmd, store, name)
	from, err := backup.Load(cmd.Context(), store, backup.Wanted{
		File: name, Plane: backup.PlaneLabel(plane.Ref()), PlaneID: f.from.PlaneID, AnyPlane: true, Point: point,
		Identities: identities,
	})
	if err == nil && point.Time.Sub(from.Time) > timePrecision {
		warn(cmd, fmt.Sprintf("the last moment that the backups can place before that time is %s earlier",
			point.Time.Sub(from.Time).Round(time.Second)))
	}
	return from, err
}

// timePrecision is more than lies between two moments of a continuous backup that runs.
const timePrecision = 5 * time.Second

func warnAboutKeys(cmd *cobra.Command, plane client.Plane, from *backup.Verified) {
	present, noPlane := plane.Keys(cmd.Context())
	restored, unusable := from.Keys.Parse()
	if noPlane != nil || unusable != nil {
		return
	}
	if !bytes.Equal(present.Cluster.Trusted, restored.Cluster.Trusted) ||
		!bytes.Equal(present.TokenVerifiers, restored.TokenVerifiers) {
		warn(cmd, "the backup has another CA or token key than the plane; credentials from the backup's time work "+
			"again, even if they were retired, and later ones may not")
	}
}

// warnAboutNamesakes says if a file is of a plane that was created again, and so may be empty.
func warnAboutNamesakes(cmd *cobra.Command, store backup.Store, name string) {
	chosen, named := backup.ParseName(backup.File{Name: name})
	if !named {
		return
	}
	// A store that cannot be listed may still be read.
	files, _ := store.List(cmd.Context(), chosen.Plane+"-")
	var earlier *backup.History
	for _, h := range backup.Histories(files) {
		if h.Plane == chosen.Plane && h.PlaneID == chosen.PlaneID && earlier != nil {
			warn(cmd, fmt.Sprintf("this backup is of a plane that took the name %s at about %s; "+
				"the one before it, with the ID %s, has backups here up to %s", chosen.Plane,
				h.Entries[0].Time.Format(time.RFC3339), earlier.PlaneID,
				earlier.Entries[len(earlier.Entries)-1].Time.Format(time.RFC3339)))
		}
		if h.Plane == chosen.Plane {
			earlier = h
		}
	}
}

// consent is needed if a plane is replaced. named is true if the user has said which plane is meant.
func (f *restoreFlags) consent(cmd *cobra.Command, plane client.Plane, from *backup.Verified, named bool) error {
	replaces, err := plane.HasData(cmd.Context())
	if err != nil || !replaces {
		return err
	}
	name, outcome := plane.Ref().Name, "takes it back to "+from.Time.Format(time.RFC3339)
	switch another := from.Name != name; {
	case another && !named:
		return fmt.Errorf("the backup is of %s, and would replace %s; give the NAME of the plane that you mean; "+
			"nothing was changed", from.Name, name)
	case f.yes:
		return nil
	case another:
		outcome = "gives it the data and keys of another plane, " + plaintext.Line(from.Name)
	}
	return confirm(cmd,
		fmt.Sprintf("This stops the plane %s (in %s), sets its data aside, and %s", name, plane.Where(), outcome))
}

func (f *upFlags) restore(
	cmd *cobra.Command, plane client.Plane, from *backup.Verified, edit client.Edit,
) (setAside string, _ error) {
	ctx := cmd.Context()
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	shown := newProgress(cmd.ErrOrStderr())
	defer shown.clear()
	setAside, err := plane.Restore(ctx, from, client.RestoreOptions{Edit: edit, Waiting: shown.waiting})
	if err != nil && ctx.Err() != nil {
		err = badAnswer{err}
	}
	return setAside, err
}
