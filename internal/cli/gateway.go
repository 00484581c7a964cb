package cli

import (
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/controlplane/supervisor"
	"github.com/garboard/garboard/internal/footprint"
	"github.com/garboard/garboard/internal/gateway"
)

func newGateway() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gateway --listen ADDR --backend HOST:PORT...",
		Short: "Balance TCP connections over the API servers that are ready",
		Long: `Balance TCP connections over the API servers whose /readyz passes.

TLS passes through unopened. Give each API server a --shutdown-delay-duration of
2s or more, so that the gateway sees it leave before its port closes. Give the
gateway the same time as --shutdown-delay, so that clients that reuse their
connections lose no request when it does close.`,
		Example: "  garboard gateway --listen 127.0.0.1:6443 --backend cp1:6443 --backend cp2:6443 --backend cp3:6443",
		GroupID: groupParts,
	}
	options := gateway.Options{Timing: gateway.DefaultTiming}
	flags := cmd.Flags()
	flags.StringVar(&options.Listen, "listen", "",
		"HOST:PORT to listen on; a bare PORT is on 127.0.0.1, and :PORT on all interfaces")
	backends := flags.StringSlice("backend", nil, "an API server's HOST:PORT; repeat it, or list several")
	flags.StringVar(&options.MetricsListen, "metrics-listen", "",
		"HOST:PORT for /metrics, /livez and /readyz in plain HTTP (default none)")
	flags.StringVar(&options.CAFile, "ca-file", "", "check the backends' certificates in probes against this CA")
	flags.StringVar(&options.CertFile, "cert-file", "",
		"client certificate for probes, where anonymous ones are refused")
	flags.StringVar(&options.KeyFile, "key-file", "", "that certificate's key")
	flags.DurationVar(&options.Timing.Interval, "probe-interval", options.Timing.Interval, "pause between probes")
	flags.DurationVar(&options.Timing.Timeout, "probe-timeout", options.Timing.Timeout,
		"how long a probe or a dial may take")
	flags.DurationVar(&options.Timing.ShutdownDelay, "shutdown-delay", 0,
		"the API servers' --shutdown-delay-duration, to keep requests out of the moment at which one closes its port")
	flags.BoolVar(&options.InheritedPort, "inherited-port", false, "accept clients on file descriptor 3")
	flags.StringVar(&options.BackendsFile, "backends-file", "", "follow the backends in this file")
	flags.StringVar(&options.BackendsSeed, "backends-seed", "",
		"follow the backends that the etcd member at this HOST:PORT lists")
	flags.StringVar(&options.HandOver, "hand-over", "",
		"take the ports from the gateway at this Unix socket, and offer them there in turn")
	keep := flags.String("keep-supervisor", "", "start the supervisor of this state folder again when it dies")
	cobra.CheckErr(errors.Join(flags.MarkHidden("backends-file"), flags.MarkHidden("backends-seed"),
		flags.MarkHidden("hand-over"), flags.MarkHidden("keep-supervisor"), flags.MarkHidden("inherited-port")))
	requireFlags(cmd, "listen")
	cmd.MarkFlagsRequiredTogether("cert-file", "key-file")

	cmd.RunE = func(cmd *cobra.Command, more []string) (err error) {
		if options.Backends, err = gateway.ParseTargets(append(*backends, more...)); err != nil {
			return err
		}
		log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		if *keep != "" {
			folder, err := process.FolderAt(*keep)
			if err != nil {
				return err
			}
			go supervisor.Of(folder).Keep(cmd.Context(), log)
		}
		footprint.ShrinkAfterStart()
		return gateway.Run(cmd.Context(), options, log)
	}
	return cmd
}
