package cli

import (
	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/backup"
)

func newVault() *cobra.Command {
	cmd := &cobra.Command{Use: "vault", Short: "Serve a folder of backups", Hidden: true, Args: cobra.NoArgs}
	flags := cmd.Flags()
	dir, listen := flags.String("dir", "", "the folder"), flags.String("listen", "", "HOST:PORT to listen on")
	authority := flags.String("ca-file", "", "the CA of the clients' certificates")
	certificate, key := flags.String("cert-file", "", "its certificate"), flags.String("key-file", "", "its key")
	requireFlags(cmd, "dir", "listen", "ca-file", "cert-file", "key-file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return backup.Folder(*dir).Serve(cmd.Context(), *listen, *authority, *certificate, *key)
	}
	return cmd
}
