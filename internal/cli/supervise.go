package cli

import (
	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/controlplane/supervisor"
	"github.com/garboard/garboard/internal/footprint"
)

func newSupervise() *cobra.Command {
	return &cobra.Command{
		Use: "supervise DIR", Short: "Look after the control plane in a state folder",
		Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := process.FolderAt(args[0])
			if err != nil {
				return err
			}
			handle := supervisor.Of(folder)
			release, err := handle.Become()
			if err != nil {
				return err
			}
			defer release()
			footprint.ShrinkAfterStart()
			return handle.Supervise(cmd.Context())
		},
	}
}
