package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/pki"
)

func newKubeconfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig [NAME]",
		Short: "Print a self-contained kubeconfig, for the admin or another user",
		Long: `Print a self-contained kubeconfig. By default it is the admin's, and lasts up to a year.

Another user has only the rights that RBAC gives to its name and groups. A kubeconfig cannot be
revoked, so prefer a short --ttl. For a hosted plane, these flags need the right to read its keys.`,
		Example: `  (umask 077; garboard kubeconfig > admin.kubeconfig)
  garboard kubeconfig --for-user jane --group developers --ttl 8h`,
	}
	flags := cmd.Flags()
	ttl := flags.Duration("ttl", 0, "how long its certificate lasts, from 1m to a year")
	user := flags.String("for-user", "", "the user that it authenticates as, in place of the admin")
	groups := flags.StringArray("group", nil, "a group of that user; repeat the flag for more")
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		identity := pki.Admin
		if *user != "" {
			identity = pki.Client(*user, *groups...)
		}
		identity.Lifetime = *ttl
		var content []byte
		var err error
		switch {
		case flags.Changed("ttl") && (*ttl < time.Minute || *ttl > pki.Validity):
			return errors.New("--ttl must be from 1m to 8760h")
		case *user == "" && flags.Changed("for-user"):
			return errors.New("--for-user needs a name")
		case *user == "" && len(*groups) > 0:
			return errors.New("--group needs --for-user")
		case *user == "" && *ttl == 0:
			content, err = plane.Kubeconfig(cmd.Context())
		default:
			content, err = plane.IssueKubeconfig(cmd.Context(), identity)
		}
		if err == nil {
			_, err = cmd.OutOrStdout().Write(content)
		}
		return err
	})
}
