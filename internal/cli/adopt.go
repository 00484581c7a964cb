package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/adopt"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
)

func newAdopt() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt [NAME] --snapshot FILE --pki DIR",
		Short: "Create a control plane from another cluster's etcd snapshot and keys",
		Long: `Create a control plane from the etcd snapshot and the keys of a cluster from kubeadm or Kamaji.
Everything is checked first, and the files are not changed.

Stop the old control plane before you take the snapshot. Nodes, kubeconfigs and tokens keep
working once the old address leads to the new plane.`,
		Example: "  garboard adopt --snapshot etcd.db --pki /etc/kubernetes/pki --listen 192.0.2.10:6443",
		GroupID: groupRun, Args: cobra.MaximumNArgs(1),
	}
	f, source := addUpFlags(cmd), &adopt.Source{}
	flags := cmd.Flags()
	flags.StringVar(&source.Snapshot, "snapshot", "", "from etcdctl snapshot save, or the db file of a stopped member")
	flags.StringVar(&source.PKI, "pki", "",
		"a folder with ca.crt, ca.key, front-proxy-ca.crt, front-proxy-ca.key and sa.key")
	flags.StringVar(&source.EncryptionConfig, "encryption-config", "", "the old API server's EncryptionConfiguration")
	flags.StringVar(&source.Prefix, "prefix", adopt.DefaultPrefix, "the old API server's --etcd-prefix")
	flags.StringVar(&f.version, "version", "",
		"Kubernetes version, of the cluster's own minor version; the default is its own")
	requireFlags(cmd, "snapshot", "pki")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return runAdopt(cmd, args, f, source) }
	return cmd
}

func runAdopt(cmd *cobra.Command, args []string, f *upFlags, source *adopt.Source) error {
	name, edit, err := f.choose(cmd, args)
	if err != nil {
		return err
	}
	plane, err := f.place.plane(cmd, name)
	if err != nil {
		return err
	}
	if exists, err := plane.HasData(cmd.Context()); err != nil || exists {
		return cmp.Or(err, fmt.Errorf("the plane %s exists; give another NAME, or delete it", name))
	}
	edit(&source.Given)
	source.Given.Version = spec.NormalVersion(source.Given.Version)
	cluster, err := source.Read(time.Now())
	if err != nil {
		return fmt.Errorf("%w; nothing was changed", err)
	}
	defer cluster.Close()
	if !f.place.hosted && cluster.Nodes > 0 && source.Given.Endpoint.Listen == "" {
		return fmt.Errorf("the cluster has %s, and the plane's address is fixed at creation; give --listen with an "+
			"address to which you can redirect %s, or 127.0.0.1 for a trial; nothing was changed",
			plaintext.Count(cluster.Nodes, "Node"), cmp.Or(cluster.Endpoint.URL, "the old endpoint"))
	}
	fmt.Fprintln(cmd.ErrOrStderr(), plaintext.Line(fmt.Sprintf("Verified the snapshot: Kubernetes %s, revision %d, %s",
		cluster.Spec.Version, cluster.Revision, plaintext.Count(cluster.Objects, "object"))))
	for _, warning := range cluster.Warnings {
		warn(cmd, warning)
	}
	_, err = f.restore(cmd, plane, cluster.Verified, func(s *v1alpha1.ControlPlaneSpec) {
		edit(s)
		cluster.Keep(s)
	})
	if err != nil {
		return err
	}
	return f.finish(cmd, plane, change{describe: func(document v1alpha1.ControlPlane) string {
		return fmt.Sprintf("Control plane %s has adopted the cluster, at %s.\n", name, document.Status.Endpoint) +
			describeMove(plane, cluster.Endpoint.URL, document) +
			"It leaves the cluster's own kube-proxy and CoreDNS alone, until you enable them in spec.addons.\n"
	}})
}
