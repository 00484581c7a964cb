package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
)

func newSet() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set [NAME] [--availability POLICY] [--version V] [--emulate MINOR|none] " +
			"[--tunnel[=false]] [--sleeping[=false]]",
		Short: "Change a control plane while it serves",
		Long: `Change a control plane's size, its version of Kubernetes or its tunnel while it serves.

A backup is taken before a change of version. A minor upgrade can be rolled back
while it emulates the old version. To finish the upgrade, which cannot be undone, give
--emulate none, or --version without --emulate.`,
		Example: `  garboard set --availability ha --dry-run
  garboard set --version 1.37.2 --emulate 1.36
  garboard set --emulate none
  garboard set --sleeping`,
	}
	policy, tunnel := addPolicyFlag(cmd), addTunnelFlag(cmd)
	version := cmd.Flags().String("version", "", "Kubernetes version, such as "+kubeversion.Default)
	emulate := cmd.Flags().String("emulate", "", "run as this earlier minor version, such as 1.36, or none")
	sleeping := cmd.Flags().Bool("sleeping", false, "stop every process or pod; --sleeping=false starts them again")
	var untested bool
	addUntestedFlag(cmd, &untested)
	place := addPlaceFlags(cmd)
	place.addBinariesFlag(cmd)
	waiting := addWaitFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "print the steps and change nothing")
	return place.command(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		setsSleep := cmd.Flags().Changed("sleeping")
		if *policy == "" && *version == "" && *emulate == "" && !tunnel.given() && !setsSleep {
			return errors.New("nothing to set: give --availability, --version, --emulate, --tunnel or --sleeping")
		}
		edit, err := releaseEdit(cmd.Context(), plane, *version, *emulate)
		if err != nil {
			return err
		}
		both := func(s *v1alpha1.ControlPlaneSpec) {
			policy.edit(s)
			tunnel.edit(s)
			edit(s)
			s.AllowUntestedVersion = s.AllowUntestedVersion || untested
			if setsSleep {
				s.Sleeping = *sleeping
			}
		}
		if *dryRun {
			steps, err := plane.Forecast(cmd.Context(), both)
			if err != nil {
				return err
			}
			return printForecast(cmd, *waiting.output, steps)
		}
		generation, err := plane.Change(cmd.Context(), both)
		if err != nil {
			return err
		}
		return waiting.finish(cmd, plane, change{edit: both, generation: generation, describe: describePlane})
	})
}

func describePlane(document v1alpha1.ControlPlane) string {
	if document.Spec.Sleeping {
		ref := plan.Ref{Namespace: document.Namespace, Name: document.Name}
		return fmt.Sprintf("Control plane %s is sleeping. `%s` wakes it, and carries out any other change.\n",
			document.Name, ref.Command("up"))
	}
	return fmt.Sprintf("Control plane %s is %s, with Kubernetes %s.\n%s",
		document.Name, document.Spec.AvailabilityPolicy, releases(document), describeTunnel(document.Status.Tunnel))
}

// releaseEdit always names the version, since a spec that names neither keeps its emulation.
func releaseEdit(ctx context.Context, plane client.Plane, version, emulate string) (client.Edit, error) {
	if version == "" && emulate == "" {
		return func(*v1alpha1.ControlPlaneSpec) {}, nil
	}
	if version == "" {
		report, err := plane.Status(ctx)
		if err != nil {
			return nil, err
		}
		version = report.Plane.Spec.Version
	}
	if strings.EqualFold(emulate, "none") {
		emulate = ""
	}
	return func(s *v1alpha1.ControlPlaneSpec) {
		s.Version, s.EmulatedVersion = spec.NormalVersion(version), spec.NormalVersion(emulate)
	}, nil
}

type forecastStep struct {
	Action  plan.Action `json:"action"`
	Part    plan.Part   `json:"part,omitempty"`
	Name    string      `json:"name,omitempty"`
	Reason  plan.Reason `json:"reason"`
	Message string      `json:"message"`
}

func printForecast(cmd *cobra.Command, format outputFormat, forecast []plan.Step) error {
	steps, end := forecast[:len(forecast)-1], forecast[len(forecast)-1]
	var halted error
	if end.Action != plan.Done {
		halted = badAnswer{fmt.Errorf("the change would halt: %s", end)}
	}
	if format == outputJSON {
		document := struct {
			Steps []forecastStep `json:"steps"`
		}{Steps: []forecastStep{}}
		for _, step := range steps {
			document.Steps = append(document.Steps, forecastStep{
				Action: step.Action, Part: step.Part, Name: step.Name, Reason: step.Reason, Message: step.Message,
			})
		}
		return errors.Join(halted, printJSON(cmd.OutOrStdout(), document))
	}
	for at, step := range steps {
		fmt.Fprintf(cmd.OutOrStdout(), "%2d. %s\n", at+1, plaintext.Line(step.String()))
	}
	if len(steps) == 0 && end.Reason == plan.Sleeping {
		fmt.Fprintln(cmd.OutOrStdout(), "Nothing to do until the plane wakes.")
	} else if len(steps) == 0 && halted == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "Nothing to do:", end)
	}
	return halted
}
