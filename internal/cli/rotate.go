package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/api/v1alpha1"
)

func newRotateCerts() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate-certs [NAME]",
		Short: "Give every component new certificates with no failed request",
		Long: `Give every component, and the admin's kubeconfig, new certificates with no failed request.
The CAs stay, so certificates that were issued before work until they expire. rotate-keys replaces the CAs.`,
	}
	request := func(r *v1alpha1.Requests) *string { return &r.RotateCertificates }
	return requestCommand(cmd, request, func(document v1alpha1.ControlPlane) string {
		return fmt.Sprintf("Control plane %s has new certificates, until %s.\n",
			document.Name, moment(document.Status.CertificatesExpire))
	})
}
