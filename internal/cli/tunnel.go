package cli

import (
	"errors"
	"log/slog"
	"net/netip"
	"os"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/footprint"
	"github.com/garboard/garboard/internal/member/control"
	"github.com/garboard/garboard/internal/tunnel"
	"github.com/garboard/garboard/internal/tunnel/agent"
	"github.com/garboard/garboard/internal/tunnel/server"
)

func newTunnelServer() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tunnel-server", Short: "Carry one API server's connections to the agents on the workers",
		Hidden: true, Args: cobra.NoArgs,
	}
	var options server.Options
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "name", "", "the API server's name")
	apiServer := flags.String("api-server", "", "HOST:PORT of the API server; the next two ports are this server's")
	flags.StringVar(&options.Listen, "listen", "", "HOST:PORT for agents")
	flags.StringVar(&options.Socket, "socket", "", "the Unix socket at which the API server connects")
	flags.BoolVar(&options.ForwardsAPI, "forward-api", false, "pass the connections of pods on to the API server")
	flags.StringVar(&options.Kubeconfig, "kubeconfig", "", "for reading Nodes and the agents' pods")
	flags.StringVar(&options.TokenKeysFile, "token-keys-file", "", "the keys that verify service account tokens")
	flags.StringVar(&options.CertFile, "cert-file", "", "the certificate for agents")
	flags.StringVar(&options.KeyFile, "key-file", "", "its key")
	flags.StringVar(&options.ControlCertFile, "control-cert-file", "", "the certificate for the control port")
	flags.StringVar(&options.ControlKeyFile, "control-key-file", "", "its key")
	flags.StringVar(&options.ControlCAFile, "control-ca-file", "", "the CA of that port's clients")
	requireFlags(cmd, "name", "api-server", "listen", "socket", "kubeconfig")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		address, err := control.ParseAddress(*apiServer)
		if err != nil {
			return err
		}
		options.APIServer = tunnel.Address(address)
		footprint.ShrinkAfterStart()
		return server.Run(cmd.Context(), options, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
	}
	return cmd
}

func newAgent() *cobra.Command {
	cmd := &cobra.Command{
		Use: "agent", Short: "Connect a worker to the tunnel of its control plane", Hidden: true, Args: cobra.NoArgs,
	}
	var options agent.Options
	flags := cmd.Flags()
	flags.StringVar(&options.Server, "server", "", "HOST:PORT of the plane's tunnel")
	flags.StringVar(&options.ServerName, "server-name", tunnel.Name, "the name to ask for there")
	flags.StringVar(&options.CAFile, "ca-file", "", "the plane's CA")
	flags.StringVar(&options.TokenFile, "token-file", "", "the pod's token for the audience "+tunnel.Name)
	flags.StringVar(&options.APIListen, "api-listen", "", "HOST:PORT at which pods reach the API through a router")
	flags.StringVar(&options.HandOver, "hand-over", "", "the name by which the agents on one node find each other")
	flags.StringVar(&options.ReadyFile, "ready-file", "", "a file that exists while the agent is connected")
	requireFlags(cmd, "server", "ca-file", "token-file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		footprint.ShrinkAfterStart()
		return agent.Run(cmd.Context(), options, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
	}
	cmd.AddCommand(&cobra.Command{
		Use: "is-ready FILE", Short: "Fail unless the agent's ready file exists", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if _, err := os.Stat(args[0]); err != nil {
				return badAnswer{errors.New("the agent is not connected to the plane's tunnel; its log says why")}
			}
			return nil
		},
	}, &cobra.Command{
		Use: "hold-address IP", Short: "Add an address to the node's loopback interface", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			address, err := netip.ParseAddr(args[0])
			if err != nil {
				return err
			}
			return agent.HoldAddress(address)
		},
	})
	return cmd
}
