package cli

import "github.com/spf13/cobra"

func newPlaceholder() *cobra.Command {
	return &cobra.Command{
		Use: "placeholder", Short: "Do nothing, in a pod that holds a node for an etcd member",
		Hidden: true, Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { <-cmd.Context().Done() },
	}
}
