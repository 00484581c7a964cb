package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/publish"
)

func newJoinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "join-command [NAME]", Short: "Create a bootstrap token, and print the kubeadm command that joins a node",
	}
	validity := cmd.Flags().Duration("ttl", 24*time.Hour, "how long the token lasts")
	update := cmd.Flags().Bool("update", false,
		"print the command that moves a node which has joined to the new CA, after rotate-keys")
	output := addOutputFlag(cmd)
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		if *validity <= 0 {
			return errors.New("--ttl must be above zero")
		}
		kubeconfig, err := plane.Kubeconfig(cmd.Context())
		if err != nil {
			return err
		}
		var authorities []byte
		if *update {
			if authorities, err = authoritiesForNodes(cmd.Context(), plane); err != nil {
				return err
			}
		}
		invitation, err := publish.Invite(cmd.Context(), kubeconfig, *validity)
		if err != nil {
			return err
		}
		if *update {
			invitation = invitation.ForUpdate(authorities)
		}
		if *output == outputJSON {
			return printJSON(cmd.OutOrStdout(), invitation)
		}
		fmt.Fprintln(cmd.OutOrStdout(), invitation.Command)
		return nil
	})
}

// authoritiesForNodes refuses while some API server has a certificate that the new CA alone does not verify.
func authoritiesForNodes(ctx context.Context, plane client.Plane) ([]byte, error) {
	report, err := plane.Status(ctx)
	if err != nil {
		return nil, err
	}
	if status := report.Plane.Status.Keys; isRotating(status) && status.Phase != v1alpha1.RotationAwaitingFinish {
		return nil, fmt.Errorf("the keys are being rotated; try again when `%s` shows that this is done",
			plane.Ref().Command("status"))
	}
	keys, err := plane.Keys(ctx)
	if err != nil {
		return nil, err
	}
	return keys.Cluster.ForNodes(), nil
}
