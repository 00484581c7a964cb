package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/client"
)

func newDown() *cobra.Command {
	cmd := &cobra.Command{
		Use: "down [NAME]", SuggestFor: []string{"stop"}, Short: "Stop a control plane and keep its data",
	}
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		if err := plane.Down(cmd.Context()); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Control plane %s is down. Its data is kept, and `%s` starts it again.\n",
			plane.Ref().Name, plane.Ref().Command("up"))
		return nil
	})
}
