package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/backup"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/plaintext"
)

type restoreFlags struct {
	*upFlags
	from string
	yes  bool
}

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore [NAME] --from FILE",
		Short: "Create or replace a control plane from a backup",
		Long: `Create or replace a control plane from a backup. A backup of a local plane can be restored
as a hosted one, and the other way round.

The whole file is verified first. A plane of that name keeps serving until a new etcd member has
the backup's data. It is then stopped, and its data is set aside. The spec and the endpoint are the
backup's, unless flags say otherwise.`,
		Example: "  garboard restore --from plane.tar\n  garboard restore copy --from plane.tar --listen 127.0.0.1",
		GroupID: groupRun, Args: cobra.MaximumNArgs(1),
	}
	f := &restoreFlags{upFlags: addUpFlags(cmd)}
	cmd.Flags().StringVar(&f.from, "from", "", "a file, s3://BUCKET/KEY, claim://CLAIM/FILE, or - for standard input")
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
	from, err := f.verify(cmd, plane)
	if err != nil {
		return fmt.Errorf("cannot use %s: %w; nothing was changed", f.from, err)
	}
	defer from.Close()
	fmt.Fprintln(cmd.ErrOrStderr(), plaintext.Line(fmt.Sprintf(
		"Verified the backup of %s from %s: Kubernetes %s, revision %d",
		from.Name, from.Time.Format(time.RFC3339), kubeversion.Of(from.Spec), from.Revision)))
	warnAboutBackup(cmd, from.Manifest)
	if err := f.consent(cmd, plane, from, len(args) > 0 || f.file != ""); err != nil {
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
	text := fmt.Sprintf("Control plane %s is restored to %s, at %s.\n",
		document.Name, from.Time.Format(time.RFC3339), document.Status.Endpoint)
	if document.Status.Endpoint != from.Endpoint.URL {
		text += fmt.Sprintf("It was at %s: point nodes and kubeconfigs at the new endpoint, or use `%s`.\n",
			plaintext.Line(from.Endpoint.URL), plane.Ref().Command("kubeconfig"))
	}
	if document.Spec.Backup.Schedule == "" && from.Spec.Backup.Schedule != "" {
		text += "It has no backup schedule: set spec.backup again.\n"
	}
	if setAside != "" {
		text += "What it replaced is in " + setAside + ".\n"
	}
	return text
}

func (f *restoreFlags) verify(cmd *cobra.Command, plane client.Plane) (*backup.Verified, error) {
	if f.from == "-" {
		return backup.Verify(cmd.InOrStdin())
	}
	store, name, err := openLocation(cmd.Context(), plane, f.from)
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if name == "" {
		names, err := store.List(cmd.Context(), "")
		if err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".tar") })
		slices.Sort(names)
		if len(names) == 0 {
			return nil, errors.New("it is a folder, with no backup")
		}
		return nil, fmt.Errorf("it is a folder, so name one of its files: %s", strings.Join(names, ", "))
	}
	content, err := store.Get(cmd.Context(), name)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return backup.Verify(content)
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

func (f *restoreFlags) restore(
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
