package cli

import (
	"errors"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/garboard/garboard/internal/cluster"
)

// clusterFlags are kubectl's connection flags.
type clusterFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	flags     *pflag.FlagSet
}

func addClusterFlags(cmd *cobra.Command) *clusterFlags {
	flags := &clusterFlags{
		rules: clientcmd.NewDefaultClientConfigLoadingRules(),
		flags: pflag.NewFlagSet("cluster", pflag.ContinueOnError),
	}
	// Reading a kubeconfig must not move the user's files about.
	flags.rules.MigrationRules = nil
	flags.flags.StringVar(&flags.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "",
		"Path to the kubeconfig file")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&flags.overrides, flags.flags, names)
	cmd.Flags().AddFlagSet(flags.flags)
	return flags
}

// load returns the connection and the namespace that kubectl would use.
func (f *clusterFlags) load() (config *rest.Config, namespace string, err error) {
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.rules, &f.overrides)
	config, err = loader.ClientConfig()
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, "", errors.New("no cluster is configured: pass --kubeconfig or --server, or set KUBECONFIG")
	case err != nil:
		return nil, "", fmt.Errorf("cannot load the kubeconfig: %w", err)
	}
	return config, namespace, nil
}

// silenceClientGo keeps client-go from logging the failures that it also returns. klog's logger may
// be set only while nothing logs.
var silenceClientGo = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

func (f *clusterFlags) connect() (*cluster.Client, error) {
	config, _, err := f.load()
	if err != nil {
		return nil, err
	}
	silenceClientGo()
	return cluster.Connect(config)
}
