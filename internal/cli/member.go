package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/member"
	"github.com/garboard/garboard/internal/member/control"
)

func newMember() *cobra.Command {
	cmd := &cobra.Command{Use: "member", Short: "Run one etcd member", Hidden: true, Args: cobra.NoArgs}
	var config member.Config
	flags := cmd.Flags()
	flags.StringVar(&config.Name, "name", "", "the member's name")
	flags.StringVar(&config.DataDir, "data-dir", "", "its data folder")
	flags.StringVar(&config.Bind, "bind", "127.0.0.1", "the IP address to listen on")
	advertise := flags.String("advertise", "",
		"HOST:PORT for clients; peers use the next port, and control the one after")
	flags.StringVar(&config.ClusterID, "cluster-id", "",
		"the cluster that it belongs to; without one it founds a cluster")
	flags.StringVar(&config.Join, "join", "", "all members as NAME=PEER-URL, for its first start")
	flags.StringVar((*string)(&config.Seed), "seed", "", "where a founder's data comes from")
	flags.Int64Var(&config.Quota, "quota", 2<<30, "the size of database, in bytes, at which writes are refused")
	flags.DurationVar(&config.Timing.Heartbeat, "heartbeat-interval", 50*time.Millisecond,
		"the time between heartbeats")
	flags.DurationVar(&config.Timing.Election, "election-timeout", 500*time.Millisecond,
		"how long it waits for a heartbeat before an election")
	flags.StringVar(&config.CAFile, "ca-file", "", "the certificate of etcd's CA")
	flags.StringVar(&config.CertFile, "cert-file", "", "its certificate")
	flags.StringVar(&config.KeyFile, "key-file", "", "its key")
	requireFlags(cmd, "name", "data-dir", "advertise", "ca-file", "cert-file", "key-file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.Advertise, err = control.ParseAddress(*advertise); err != nil {
			return err
		}
		return member.Run(cmd.Context(), config)
	}
	return cmd
}

func requireFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}
