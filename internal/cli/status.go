package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/kubeversion"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/plaintext"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show the health of a control plane",
		Long:  "Show the health of a control plane and of each instance. The exit code is 1 if it is not Available.",
	}
	output := addOutputFlag(cmd)
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		report, err := plane.Status(cmd.Context())
		if err != nil {
			return err
		}
		if *output == outputJSON {
			err = printJSON(cmd.OutOrStdout(), report.Plane)
		} else {
			err = printStatus(cmd.OutOrStdout(), report.Plane)
		}
		if err == nil && !meta.IsStatusConditionTrue(report.Plane.Status.Conditions, v1alpha1.Available) {
			return badAnswer{errors.New(plane.Ref().Name + " is not available")}
		}
		return err
	})
}

func printStatus(out io.Writer, plane v1alpha1.ControlPlane) error {
	status := plane.Status
	fmt.Fprintf(out, "%s: %s, Kubernetes %s, at %s\n",
		plane.Name, plane.Spec.AvailabilityPolicy, releases(plane), cmp.Or(status.Endpoint, "no address yet"))
	if status.EmulatedVersion != "" {
		fmt.Fprintf(out, "It can be rolled back as far as %s\n", plaintext.Line(status.HighestVersion))
	}
	if status.CertificatesExpire != nil {
		renewal := "and are renewed automatically"
		if status.Keys != nil && !status.CertificatesExpire.Before(&status.Keys.CAExpires) {
			renewal = "together with their CA, so replace that before"
		}
		fmt.Fprintf(out, "Certificates expire: %s, %s\n", moment(status.CertificatesExpire), renewal)
	}
	if last := status.LastBackup; last != nil {
		fmt.Fprintf(out, "Last backup: %s, in %s\n", moment(&last.Time), plaintext.Line(last.Location))
	}
	if continuous := status.ContinuousBackup; continuous != nil {
		fmt.Fprintf(out, "Continuous backup: at most the last %s of writes are at risk\n",
			time.Duration(continuous.AtRiskSeconds)*time.Second)
		if continuous.LastGap != "" {
			fmt.Fprintln(out, "Its last gap:", plaintext.Line(continuous.LastGap))
		}
	}
	fmt.Fprint(out, describeKeys(plan.Ref{Namespace: plane.Namespace, Name: plane.Name}, status.Keys))
	fmt.Fprint(out, describeTunnel(status.Tunnel))
	if status.LastRecovery != "" {
		fmt.Fprintln(out, plaintext.Line(lastRecovery(status)))
	}
	for _, warning := range status.Warnings {
		fmt.Fprintln(out, "Warning:", plaintext.Line(warning))
	}
	fmt.Fprintln(out)

	conditions := [][]string{{"CONDITION", "STATUS", "REASON", "MESSAGE"}}
	own := engine.OwnConditions(status)
	for at, c := range own {
		if at > 0 && c.Message == own[at-1].Message {
			c.Message = "as above"
		}
		conditions = append(conditions, []string{c.Type, string(c.Status), c.Reason, c.Message})
	}
	where := "PID"
	if plane.Namespace != "" {
		where = "NODE"
	}
	instances := [][]string{{"INSTANCE", "READY", "ROLE", where, "ADDRESS", "MESSAGE"}}
	add := func(i v1alpha1.InstanceStatus, role v1alpha1.MemberRole) {
		place := i.Node
		if i.Zone != "" {
			place += " (" + i.Zone + ")"
		}
		if i.PID != 0 {
			place = strconv.Itoa(i.PID)
		}
		instances = append(instances, []string{i.Name, yesOrNo(i.Ready), string(role), place, i.Address, i.Message})
	}
	for _, m := range status.Members {
		add(m.InstanceStatus, m.Role)
	}
	for _, i := range slices.Concat(status.APIServers, status.ControllerManagers, status.Schedulers, status.Gateways) {
		add(i, "")
	}
	if status.Supervisor != nil {
		add(*status.Supervisor, "")
	}
	if err := printTable(out, conditions); err != nil {
		return err
	}
	fmt.Fprintln(out)
	return printTable(out, instances)
}

// describeTunnel is one line, or empty for a plane with no agents.
func describeTunnel(tunnel *v1alpha1.TunnelStatus) string {
	if tunnel == nil {
		return ""
	}
	line := fmt.Sprintf("Tunnel: %d of %s with an agent", tunnel.Agents,
		plaintext.Count(tunnel.ReadyNodes, "Ready node"))
	if tunnel.Address != "" {
		line += "; agents connect to " + plaintext.Line(tunnel.Address)
	}
	if !tunnel.InUse {
		line += "; the API servers do not use it"
	}
	return line + "\n"
}

// releases gives the one that has been rolled out, and the one that is wanted if that is another.
func releases(plane v1alpha1.ControlPlane) string {
	running := kubeversion.Release{Version: plane.Status.Version, Emulated: plane.Status.EmulatedVersion}
	wanted := kubeversion.Of(plane.Spec)
	if running.Version == "" || running == wanted {
		return plaintext.Line(wanted.String())
	}
	return plaintext.Line(fmt.Sprintf("%s (set to %s)", running, wanted))
}

func moment(at *metav1.Time) string {
	if at == nil {
		return "an unknown time"
	}
	return at.UTC().Format(time.RFC3339)
}

func printTable(out io.Writer, rows [][]string) error {
	var aligned strings.Builder
	table := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(table, plaintext.Line(cell), "\t")
		}
		fmt.Fprintln(table)
	}
	err := table.Flush()
	for line := range strings.Lines(aligned.String()) {
		fmt.Fprintln(out, strings.TrimRight(line, " \n"))
	}
	return err
}

func yesOrNo(holds bool) string {
	if holds {
		return "yes"
	}
	return "no"
}
