package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/plaintext"
)

func newLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs [NAME]",
		Short:   "Print the log of a control plane's supervisor or of its parts",
		Example: "  garboard logs\n  garboard logs -c apiserver --tail 50\n  garboard logs -c etcd-2 -f",
	}
	var query client.LogQuery
	cmd.Flags().StringVarP(&query.Of, "component", "c", "supervisor",
		"an instance, or supervisor, etcd, apiserver, controller-manager, scheduler, gateway or all")
	cmd.Flags().IntVar(&query.Tail, "tail", -1, "begin with this many of each log's last lines; -1 is all")
	cmd.Flags().BoolVarP(&query.Follow, "follow", "f", false, "go on printing new lines")
	completeFlag(cmd, "component", "supervisor", "etcd", "apiserver", "controller-manager", "scheduler", "gateway",
		client.AllLogs)
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		return plane.Logs(cmd.Context(), query, func(instance, line string) {
			if instance != query.Of {
				line = instance + ": " + line
			}
			fmt.Fprintln(cmd.OutOrStdout(), plaintext.Printable(line))
		})
	})
}
