package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/buildinfo"
	"github.com/garboard/garboard/internal/install"
	"github.com/garboard/garboard/internal/kubeclient"
)

// installFlags are those that install and uninstall share.
type installFlags struct {
	cluster *clusterFlags
	dryRun  bool
	timeout time.Duration
}

func addInstallFlags(cmd *cobra.Command) *installFlags {
	f := &installFlags{cluster: addClusterFlags(cmd)}
	cmd.GroupID, cmd.Args = groupMaintain, cobra.NoArgs
	cmd.Flags().Lookup("namespace").Usage = "the operator's namespace (default " + install.DefaultNamespace + ")"
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the manifests, and reach no cluster")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "how long to wait")
	return f
}

func (f *installFlags) run(
	cmd *cobra.Command, values install.Values, act func(context.Context, *install.Installer) error,
) error {
	namespace := cmp.Or(f.cluster.overrides.Context.Namespace, install.DefaultNamespace)
	manifests, err := install.Render(namespace, values)
	if err != nil {
		return err
	}
	if f.dryRun && cmd.Name() == "uninstall" {
		// The namespace stays.
		manifests = manifests[1:]
	}
	if f.dryRun {
		return manifests.Write(cmd.OutOrStdout())
	}
	config, _, err := f.cluster.load()
	if err != nil {
		return err
	}
	if values.HostMinor, err = kubeclient.MinorVersion(config); err != nil {
		return err
	}
	if manifests, err = install.Render(namespace, values); err != nil {
		return err
	}
	shown := newProgress(cmd.ErrOrStderr())
	defer shown.clear()
	installer, err := install.New(config, manifests, shown.step, shown.waiting)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), f.timeout)
	defer cancel()
	if err = act(ctx, installer); errors.As(err, &install.Blocked{}) {
		return badAnswer{err}
	}
	return err
}

func newInstall() *cobra.Command {
	cmd := &cobra.Command{Use: "install", Short: "Install, upgrade or downgrade the operator and its CRDs"}
	f, values := addInstallFlags(cmd), install.Defaults()
	addComponentsFlag(cmd, &values.Components)
	cmd.Flags().StringVar(&values.Image, "image", buildinfo.Image(), "Garboard's image")
	cmd.Flags().StringSliceVar(&values.ImagePullSecrets, "image-pull-secret", nil,
		"a Secret in the operator's namespace for pulling it")
	addBackupFlags(cmd, &values.BackupEndpoints, &values.BackupIdentity)
	cmd.Flags().StringToStringVar(&values.ServiceAccountAnnotations, "service-account-annotation", nil,
		"KEY=VALUE for the operator's ServiceAccount, such as its cloud role")
	cmd.Flags().BoolVar(&values.Dashboard, "dashboard", false, "add a Grafana dashboard, as a ConfigMap")
	cmd.Flags().IntVar(&values.Replicas, "replicas", values.Replicas, "the operator's pods, of which one acts")
	cmd.Flags().BoolVar(&values.Alerts, "alerts", false,
		"add alert rules and a PodMonitor, for the Prometheus operator")
	wait := cmd.Flags().Bool("wait", true, "wait until the operator is ready")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		err := f.run(cmd, values, func(ctx context.Context, installer *install.Installer) error {
			return installer.Install(ctx, *wait)
		})
		if err == nil && !f.dryRun {
			fmt.Fprintln(cmd.OutOrStdout(), "The operator is installed, with the components",
				strings.Join(values.Components, ", ")+".")
		}
		return err
	}
	return cmd
}

func newUninstall() *cobra.Command {
	cmd := &cobra.Command{
		Use: "uninstall", Short: "Remove the operator and its CRDs, unless control planes or NodeDrains exist",
	}
	f, values := addInstallFlags(cmd), install.Defaults()
	values.Image = buildinfo.Image()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		err := f.run(cmd, values, func(ctx context.Context, installer *install.Installer) error {
			return installer.Uninstall(ctx)
		})
		if err == nil && !f.dryRun {
			fmt.Fprintln(cmd.OutOrStdout(), "The operator is not installed now. "+
				"Planes that are down keep their data until you run `garboard delete NAME --hosted`.")
		}
		return err
	}
	return cmd
}
