package cli

import (
	"github.com/spf13/cobra"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
)

// policyFlag is the value of --availability. It is empty unless the flag was given.
type policyFlag v1alpha1.AvailabilityPolicy

func addPolicyFlag(cmd *cobra.Command) *policyFlag {
	policy := new(policyFlag)
	cmd.Flags().Var(policy, "availability", "SingleReplica (single) or HighlyAvailable (ha)")
	completeFlag(cmd, "availability", "single", "ha", string(v1alpha1.SingleReplica), string(v1alpha1.HighlyAvailable))
	return policy
}

func (f *policyFlag) String() string { return string(*f) }
func (f *policyFlag) Type() string   { return "policy" }

func (f *policyFlag) Set(value string) error {
	policy, err := spec.ParsePolicy(value)
	*f = policyFlag(policy)
	return err
}

func (f *policyFlag) edit(s *v1alpha1.ControlPlaneSpec) {
	if *f != "" {
		s.AvailabilityPolicy = v1alpha1.AvailabilityPolicy(*f)
	}
}

func addUntestedFlag(cmd *cobra.Command, allow *bool) {
	cmd.Flags().BoolVar(allow, "allow-untested-version", false,
		"accept a minor version of Kubernetes that is newer than this Garboard knows")
}

// tunnelFlag is --tunnel, which changes nothing unless it is given.
type tunnelFlag struct {
	cmd     *cobra.Command
	enabled *bool
}

func addTunnelFlag(cmd *cobra.Command) tunnelFlag {
	return tunnelFlag{cmd, cmd.Flags().Bool("tunnel", false,
		"reach nodes and pods through agents on the workers; --tunnel=false switches that off")}
}

func (f tunnelFlag) given() bool { return f.cmd.Flags().Changed("tunnel") }

func (f tunnelFlag) edit(s *v1alpha1.ControlPlaneSpec) {
	if f.given() {
		s.Tunnel.Enabled = *f.enabled
	}
}
