package cli

import (
	"log/slog"
	"net"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/footprint"
	"github.com/garboard/garboard/internal/guard"
)

func newGuard() *cobra.Command {
	cmd := &cobra.Command{
		Use: "guard", Short: "Answer /readyz for the quorum member on this node", Hidden: true, Args: cobra.NoArgs,
	}
	member := cmd.Flags().String("member", "http://127.0.0.1:2381", "where the member answers")
	bind := cmd.Flags().String("bind", "127.0.0.1", "the IP address to listen on")
	port := cmd.Flags().String("port", "2391", "the port to listen on")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		listener, err := net.Listen("tcp", net.JoinHostPort(*bind, *port))
		if err != nil {
			return err
		}
		defer listener.Close()
		footprint.ShrinkAfterStart()
		return guard.Serve(cmd.Context(), listener, *member, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
	}
	return cmd
}
