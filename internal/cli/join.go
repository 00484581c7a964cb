package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/publish"
)

func newJoinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "join-command [NAME]", Short: "Create a bootstrap token, and print the kubeadm command that joins a node",
	}
	validity := cmd.Flags().Duration("ttl", 24*time.Hour, "how long the token lasts")
	output := addOutputFlag(cmd)
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		if *validity <= 0 {
			return errors.New("--ttl must be above zero")
		}
		kubeconfig, err := plane.Kubeconfig(cmd.Context())
		if err != nil {
			return err
		}
		invitation, err := publish.Invite(cmd.Context(), kubeconfig, *validity)
		if err != nil {
			return err
		}
		if *output == outputJSON {
			return printJSON(cmd.OutOrStdout(), invitation)
		}
		fmt.Fprintln(cmd.OutOrStdout(), invitation.Command)
		return nil
	})
}
