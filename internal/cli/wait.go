package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/sleep"
)

const (
	// failingPatience outlasts an error that passes by itself, and the replacement of a supervisor.
	failingPatience = 15 * time.Second
	// operatorPatience outlasts the replacement of the operator's pods.
	operatorPatience = time.Minute
)

// waitFlags are those of the commands that change a plane.
type waitFlags struct {
	wait    bool
	timeout time.Duration
	output  *outputFormat
	began   time.Time
}

func addWaitFlags(cmd *cobra.Command) *waitFlags {
	flags := &waitFlags{output: addOutputFlag(cmd), began: time.Now()}
	cmd.Flags().BoolVar(&flags.wait, "wait", true, "wait until the change is complete")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 10*time.Minute, "how long to wait; 0 waits without limit")
	return flags
}

// change is one that a command has submitted.
type change struct {
	// edit led to the spec's generation. It is nil for a request, which a later one fulfils as well.
	edit       client.Edit
	generation int64
	// describe says what the plane is when the change is complete.
	describe func(v1alpha1.ControlPlane) string
}

// overtaken says whether a later change has undone part of this one.
func (c change) overtaken(document v1alpha1.ControlPlane) bool {
	if c.edit == nil || document.Generation == c.generation {
		return false
	}
	again := *document.Spec.DeepCopy()
	c.edit(&again)
	// An address to listen on is stored in another form than it is given in, and never changes.
	again.Endpoint.Listen = document.Spec.Endpoint.Listen
	return !spec.Equal(spec.Inherit(again, document.Spec), spec.Inherit(document.Spec, document.Spec))
}

// finish waits for a change, then prints the plane as JSON or describes it.
func (f *waitFlags) finish(cmd *cobra.Command, plane client.Plane, c change) error {
	var report client.StatusReport
	var err error
	if f.wait {
		report, err = f.follow(cmd, plane, c)
	} else {
		report, err = plane.Status(cmd.Context())
		c.describe = func(v1alpha1.ControlPlane) string {
			return fmt.Sprintf("The change has begun. `%s` shows its progress.\n", plane.Ref().Command("status"))
		}
	}
	if err == nil {
		for _, warning := range warningsOf(report.Plane.Status) {
			fmt.Fprintln(cmd.ErrOrStderr(), "Warning:", plaintext.Line(warning))
		}
	}
	switch {
	case *f.output == outputJSON && report.Plane.Name != "":
		return errors.Join(err, printJSON(cmd.OutOrStdout(), report.Plane))
	case err == nil:
		fmt.Fprint(cmd.OutOrStdout(), c.describe(report.Plane))
	}
	return err
}

// warningsOf adds a failed backup, which does not keep a change from completing.
func warningsOf(status v1alpha1.ControlPlaneStatus) []string {
	degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.Degraded)
	if degraded != nil && degraded.Reason == string(plan.BackupFailed) {
		return append([]string{degraded.Message}, status.Warnings...)
	}
	return status.Warnings
}

func (f *waitFlags) follow(cmd *cobra.Command, plane client.Plane, c change) (client.StatusReport, error) {
	shown := newProgress(cmd.ErrOrStderr())
	defer shown.clear()
	seen, lastHealthy, statusCommand := f.began, time.Now(), plane.Ref().Command("status")
	var report client.StatusReport
	for {
		latest, err := plane.Status(context.WithoutCancel(cmd.Context()))
		// The cluster that hosts a plane may be away for a moment.
		if err == nil {
			report = latest
		} else if report.Plane.Namespace == "" || time.Since(lastHealthy) > failingPatience {
			return latest, err
		}
		for _, event := range report.Events {
			if event.At.After(seen) {
				seen = event.At
				shown.step(event.Text)
			}
		}
		outcome, message := engine.OutcomeOf(report.Plane)
		if outcome != engine.Failing && err == nil {
			lastHealthy = time.Now()
		}
		switch {
		case c.overtaken(report.Plane):
			return report, badAnswer{
				fmt.Errorf("another change has replaced this one; `%s` shows the spec", statusCommand),
			}
		case outcome == engine.Complete:
			return report, nil
		case outcome == engine.Halted || time.Since(lastHealthy) > patienceWith(report.Plane):
			return report, badAnswer{errors.New(message + stillServing(report.Plane))}
		case f.timeout > 0 && time.Since(shown.began) > f.timeout:
			return report, badAnswer{fmt.Errorf("timed out after %s, and the change goes on: %s", f.timeout, message)}
		}
		shown.waiting(message)
		if !sleep.For(cmd.Context(), pollPause(report.Plane)) {
			return report, badAnswer{
				fmt.Errorf("stopped waiting, and the change goes on; `%s` shows its progress", statusCommand),
			}
		}
	}
}

func hasNoOperator(status v1alpha1.ControlPlaneStatus) bool {
	progress := meta.FindStatusCondition(status.Conditions, v1alpha1.Progressing)
	return progress != nil && progress.Reason == engine.ReasonNoOperator
}

func patienceWith(plane v1alpha1.ControlPlane) time.Duration {
	if hasNoOperator(plane.Status) {
		return operatorPatience
	}
	return failingPatience
}

func stillServing(plane v1alpha1.ControlPlane) string {
	if meta.IsStatusConditionTrue(plane.Status.Conditions, v1alpha1.Available) {
		return " (the plane still serves)"
	}
	return ""
}

// pollPause spares the API server of a cluster that hosts the plane.
func pollPause(plane v1alpha1.ControlPlane) time.Duration {
	if plane.Namespace != "" {
		return 500 * time.Millisecond
	}
	return 40 * time.Millisecond
}
