package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	etcdversion "go.etcd.io/etcd/api/v3/version"

	"github.com/garboard/garboard/internal/buildinfo"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
)

func newVersion() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v := struct {
			Version           string `json:"version"`
			Etcd              string `json:"etcd"`
			DefaultKubernetes string `json:"defaultKubernetes"`
			Go                string `json:"go"`
			Platform          string `json:"platform"`
		}{
			buildinfo.Release(), etcdversion.Version, kubeversion.Default, runtime.Version(),
			runtime.GOOS + "/" + runtime.GOARCH,
		}
		if info, found := debug.ReadBuildInfo(); found && v.Version == "" {
			v.Version = info.Main.Version
		}
		if *output == outputJSON {
			return printJSON(cmd.OutOrStdout(), v)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "garboard %s (etcd %s, Kubernetes %s by default, %s, %s)\n",
			v.Version, v.Etcd, v.DefaultKubernetes, v.Go, v.Platform)
		return nil
	}
	return cmd
}
