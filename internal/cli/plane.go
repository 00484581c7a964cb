package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/client/hosted"
	"github.com/garboard/garboard/internal/controlplane/client/local"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
)

// placeFlags say whether a command is about this machine or about a cluster.
type placeFlags struct {
	hosted   bool
	binaries string
	cluster  *clusterFlags
}

func addPlaceFlags(cmd *cobra.Command) *placeFlags {
	place := &placeFlags{cluster: addClusterFlags(cmd)}
	cmd.Flags().BoolVar(&place.hosted, "hosted", false,
		"act on a ControlPlane in a cluster; kubectl's connection flags, such as -n and --context, say where")
	place.cluster.flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	return place
}

// addBinariesFlag is for the commands that may start a version of Kubernetes.
func (f *placeFlags) addBinariesFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.binaries, "binaries", "",
		"folder with the Kubernetes binaries (default $GARBOARD_BINARIES)")
}

// namespace is nil for this machine.
func (f *placeFlags) namespace(cmd *cobra.Command) (*hosted.Namespace, error) {
	if !f.hosted {
		return nil, f.refuseClusterFlags()
	}
	if f.binaries != "" {
		return nil, errors.New("--binaries is for local planes")
	}
	config, namespace, err := f.cluster.load()
	if err != nil {
		return nil, err
	}
	return hosted.OpenNamespace(config, namespace, cmd.ErrOrStderr())
}

// refuseClusterFlags keeps a forgotten --hosted from acting on a local plane of the same name.
func (f *placeFlags) refuseClusterFlags() (err error) {
	f.cluster.flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("--%s needs --hosted", flag.Name)
		}
	})
	return err
}

func (f *placeFlags) plane(cmd *cobra.Command, name string) (client.Plane, error) {
	if !f.hosted {
		return f.localPlane(cmd, name)
	}
	namespace, err := f.namespace(cmd)
	if err != nil {
		return nil, err
	}
	return namespace.Plane(name)
}

func (f *placeFlags) localPlane(cmd *cobra.Command, name string) (*local.Plane, error) {
	if err := f.refuseClusterFlags(); err != nil {
		return nil, err
	}
	home, err := process.DefaultHome()
	if err != nil {
		return nil, err
	}
	folder, err := home.Folder(name)
	return local.Open(folder, local.Options{
		Binaries: f.binaries, DefaultBinaries: os.Getenv("GARBOARD_BINARIES"),
		Progress: cmd.ErrOrStderr(), Live: isTerminal(cmd.ErrOrStderr()),
	}), err
}

// planeName is a command's one optional argument, or else a fallback, or else the default.
func planeName(args []string, fallback string) string {
	if len(args) > 0 {
		return args[0]
	}
	return cmp.Or(fallback, plan.DefaultName)
}

// planeCommand makes a command act on the plane that its one optional argument names.
func planeCommand(cmd *cobra.Command, run func(*cobra.Command, client.Plane) error) *cobra.Command {
	return addPlaceFlags(cmd).command(cmd, run)
}

func (f *placeFlags) command(cmd *cobra.Command, run func(*cobra.Command, client.Plane) error) *cobra.Command {
	cmd.GroupID, cmd.Args, cmd.ValidArgsFunction = groupRun, cobra.MaximumNArgs(1), f.complete
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plane, err := f.plane(cmd, planeName(args, ""))
		if err != nil {
			return err
		}
		return run(cmd, plane)
	}
	return cmd
}

func localFolders() ([]process.Folder, error) {
	home, err := process.DefaultHome()
	if err != nil {
		return nil, err
	}
	return home.Folders()
}

// complete offers no name where it cannot find out.
func (f *placeFlags) complete(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	switch namespace, err := f.namespace(cmd); {
	case err != nil || len(args) > 0:
	case namespace != nil:
		planes, _ := namespace.Planes(cmd.Context(), false)
		for _, plane := range planes {
			names = append(names, plane.Name)
		}
	default:
		folders, _ := localFolders()
		for _, folder := range folders {
			names = append(names, folder.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
