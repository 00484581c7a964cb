package cli

import (
	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/client"
)

func newKubeconfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "kubeconfig [NAME]",
		Short:   "Print a self-contained admin kubeconfig",
		Example: "  (umask 077; garboard kubeconfig > admin.kubeconfig)",
	}
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		content, err := plane.Kubeconfig(cmd.Context())
		if err == nil {
			_, err = cmd.OutOrStdout().Write(content)
		}
		return err
	})
}
