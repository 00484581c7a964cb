package cli

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/footprint"
	"github.com/garboard/garboard/internal/operator"
)

func newOperator() *cobra.Command {
	cmd := &cobra.Command{
		Use: "operator --image IMAGE", Short: "Run the controllers; garboard install does this in a cluster",
		GroupID: groupParts, Args: cobra.NoArgs,
	}
	var options operator.Options
	flags, cluster := cmd.Flags(), addClusterFlags(cmd)
	addComponentsFlag(cmd, &options.Components)
	flags.StringVar(&options.Image, "image", "", "Garboard's image, for the pods that it creates")
	addBackupFlags(cmd, (*[]string)(&options.BackupEndpoints), &options.BackupIdentity)
	flags.BoolVar(&options.RefusePodExtensions, "refuse-pod-extensions", false,
		"refuse sidecars, volumes, env, labels and annotations for planes' pods; for a host with no admission policy")
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "act only while holding a Lease in the namespace")
	flags.StringVar(&options.MetricsListen, "metrics-listen", "127.0.0.1:8080",
		"HOST:PORT for /metrics in plain HTTP; 0 is none")
	flags.StringVar(&options.HealthListen, "health-listen", "0", "HOST:PORT for /healthz and /readyz; 0 is none")
	requireFlags(cmd, "image")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, namespace, err := cluster.load()
		if err != nil {
			return err
		}
		options.Namespace = namespace
		footprint.ShrinkAfterStart()
		return operator.Run(cmd.Context(), config, options, slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	}
	return cmd
}

func addComponentsFlag(cmd *cobra.Command, chosen *[]string) {
	cmd.Flags().StringSliceVar(chosen, "components", operator.DefaultComponents,
		"the controllers, of: "+strings.Join(operator.Components, ", "))
	completeFlag(cmd, "components", operator.Components...)
}

func addBackupFlags(cmd *cobra.Command, allowed *[]string, identity *bool) {
	cmd.Flags().BoolVar(identity, "backup-identity", false,
		"let every hosted plane back up to S3 with the operator's own cloud identity")
	cmd.Flags().StringSliceVar(allowed, "backup-endpoints", nil,
		"URLs of the S3 services, besides Amazon's, to which hosted planes may back up; * allows all")
}
