package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client/local"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/plaintext"
)

func newList() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the control planes", GroupID: groupRun, Args: cobra.NoArgs,
	}
	output, place := addOutputFlag(cmd), addPlaceFlags(cmd)
	everywhere := cmd.Flags().BoolP("all-namespaces", "A", false, "with --hosted, list those of every namespace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		namespace, err := place.namespace(cmd)
		var planes []v1alpha1.ControlPlane
		var unreadable []string
		switch {
		case err != nil:
		case namespace != nil:
			planes, err = namespace.Planes(cmd.Context(), *everywhere)
		case *everywhere:
			err = errors.New("--all-namespaces needs --hosted")
		default:
			planes, unreadable, err = listLocal(cmd.Context())
		}
		switch {
		case err != nil && len(unreadable) == 0:
			return err
		case *output == outputJSON:
			return errors.Join(err, printJSON(cmd.OutOrStdout(), v1alpha1.ControlPlaneList{
				TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "ControlPlaneList"},
				Items:    append([]v1alpha1.ControlPlane{}, planes...),
			}))
		case len(planes) == 0 && namespace != nil && !*everywhere:
			fmt.Fprintf(cmd.ErrOrStderr(), "There is no control plane in the namespace %s; -A lists all.\n",
				namespace.Name)
			return nil
		case len(planes) == 0 && namespace != nil:
			fmt.Fprintln(cmd.ErrOrStderr(), "There is no control plane yet; `garboard up --hosted` creates one.")
			return nil
		case len(planes)+len(unreadable) == 0:
			fmt.Fprintln(cmd.ErrOrStderr(), "There is no control plane yet; `garboard up` creates one.")
			return nil
		}
		rows := [][]string{{"NAME", "STATE", "POLICY", "VERSION", "ENDPOINT", "LAST-BACKUP"}}
		for _, plane := range planes {
			if *everywhere {
				plane.Name = plane.Namespace + "/" + plane.Name
			}
			rows = append(rows, []string{
				plane.Name, stateWord(plane.Status), string(plane.Spec.AvailabilityPolicy), releases(plane),
				cmp.Or(plane.Status.Endpoint, "-"), backupAge(plane.Status),
			})
		}
		for _, name := range unreadable {
			rows = append(rows, []string{name, "Unreadable"})
		}
		warnIfStale(cmd, planes)
		return errors.Join(err, printTable(cmd.OutOrStdout(), rows))
	}
	return cmd
}

func backupAge(status v1alpha1.ControlPlaneStatus) string {
	if status.LastBackup == nil {
		return "-"
	}
	return duration.HumanDuration(max(0, time.Since(status.LastBackup.Time.Time)))
}

// warnIfStale says once how old the states in a list are.
func warnIfStale(cmd *cobra.Command, planes []v1alpha1.ControlPlane) {
	for _, plane := range planes {
		if hasNoOperator(plane.Status) {
			_, message := engine.OutcomeOf(plane)
			fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", plaintext.Line(message))
			return
		}
	}
}

// listLocal goes on past a plane that cannot be read, which must not hide the others.
func listLocal(ctx context.Context) (planes []v1alpha1.ControlPlane, unreadable []string, _ error) {
	folders, failures := localFolders()
	for _, folder := range folders {
		if report, err := local.Open(folder, local.Options{}).Status(ctx); err != nil {
			unreadable, failures = append(unreadable, folder.Name), errors.Join(failures, err)
		} else {
			planes = append(planes, report.Plane)
		}
	}
	return planes, unreadable, failures
}

func stateWord(status v1alpha1.ControlPlaneStatus) string {
	switch available := meta.FindStatusCondition(status.Conditions, v1alpha1.Available); {
	case engine.Sleeps(status):
		return "Sleeping"
	case available != nil && available.Reason == engine.ReasonDown:
		return "Down"
	case available == nil || available.Status == metav1.ConditionFalse:
		return "Unavailable"
	case hasNoOperator(status):
		return engine.ReasonNoOperator
	case available.Status != metav1.ConditionTrue:
		return "Unavailable"
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.Degraded):
		return v1alpha1.Degraded
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.Progressing):
		return v1alpha1.Progressing
	}
	return v1alpha1.Available
}
