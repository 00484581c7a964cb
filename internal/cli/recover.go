package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/plaintext"
	"github.com/garboard/garboard/internal/sleep"
)

func newRecover() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover [NAME]",
		Short: "Rebuild etcd from a surviving member after quorum is lost",
		Long: `Rebuild etcd after quorum is lost, from the surviving member that has the latest data.
A member whose write-ahead log is damaged counts as surviving if its database is whole.
Writes that only the lost members held are missing afterwards. All old data is set aside.`,
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	waiting := addWaitFlags(cmd)
	return planeCommand(cmd, func(cmd *cobra.Command, plane client.Plane) error {
		loss, err := awaitLoss(cmd, plane, waiting.timeout)
		if err != nil {
			return err
		}
		if !*yes {
			if err := confirm(cmd, "The plane reports that "+plaintext.Line(loss)); err != nil {
				return err
			}
		}
		token := newToken()
		ask := func(s *v1alpha1.ControlPlaneSpec) { s.Requests.Recover = token }
		if _, err := plane.Change(cmd.Context(), ask); err != nil {
			return err
		}
		return waiting.finish(cmd, plane, change{describe: func(document v1alpha1.ControlPlane) string {
			return fmt.Sprintf("Control plane %s has a quorum again. %s\n",
				document.Name, plaintext.Line(lastRecovery(document.Status)))
		}})
	})
}

func lastRecovery(status v1alpha1.ControlPlaneStatus) string {
	if status.LastRecovery == "" {
		return "Nothing had to be rebuilt."
	}
	return "Last recovery: " + status.LastRecovery + "."
}

// awaitLoss returns the plane's message on its lost quorum, once that is certain and there is a survivor.
func awaitLoss(cmd *cobra.Command, plane client.Plane, timeout time.Duration) (string, error) {
	shown := newProgress(cmd.ErrOrStderr())
	defer shown.clear()
	// Status can be some seconds behind, and a survivor may be starting.
	const settling = 7 * time.Second
	for {
		report, err := plane.Status(cmd.Context())
		if err != nil {
			return "", err
		}
		status := report.Plane.Status
		available := cmp.Or(meta.FindStatusCondition(status.Conditions, v1alpha1.Available),
			&metav1.Condition{Message: "it has no status yet"})
		survives := slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return m.Revision > 0 })
		switch waited := time.Since(shown.began); {
		case available.Reason == string(plan.QuorumLost) && survives:
			return available.Message, nil
		case available.Reason == engine.ReasonDown:
			return "", fmt.Errorf("%s: %s", plane.Ref().Name, available.Message)
		case waited < settling:
		case available.Reason == string(plan.QuorumLost):
			return "", badAnswer{errors.New(available.Message)}
		case available.Reason != string(plan.NoLeader):
			return "", fmt.Errorf("%s has not lost its quorum, so nothing was changed: %s",
				plane.Ref().Name, available.Message)
		case timeout > 0 && waited > timeout:
			return "", badAnswer{
				fmt.Errorf("nothing was changed, since most voters may yet come back: %s", available.Message),
			}
		}
		shown.waiting("checking whether quorum is lost; the status says: " + available.Message)
		if !sleep.For(cmd.Context(), pollPause(report.Plane)) {
			return "", badAnswer{errors.New("nothing was changed")}
		}
	}
}
